"""Small linked tables for the regression tests."""

import numpy as np
import pandas as pd

from linkqa.core.pairs import IDENTITY
from linkqa.regression.linkage import Linkage
from linkqa.regression.publishing.release import RECORDS, AuditFindings, fit_release
from linkqa.regression.signed.from_audit import ERROR_COLUMNS, SampledErrors
from linkqa.results.estimates import Interval
from linkqa.study.regressions import Regression

AUDIT = Linkage(stratum="stratum", verdict="verdict")


def audited_links(seed=0, *, size=1500, false_rates=(0.3, 0.1, 0.01), audited=60):
    """y = 1 + 3 x with random false links, and the first links of each stratum reviewed."""
    rng = np.random.default_rng(seed)
    stratum = np.arange(size) % len(false_rates)
    right = rng.random(size) >= np.array(false_rates)[stratum]
    x = rng.normal(10, 4, size)
    y = 1 + 3 * np.where(right, x, rng.permutation(x)) + rng.normal(0, 3, size)
    verdict = np.where(np.arange(size) < audited * len(false_rates), right, np.nan)
    group = rng.choice(["a", "b", "c"], size)
    columns = {"y": y, "x": x, "group": group, "stratum": stratum, "right": right}
    return pd.DataFrame(columns | {"verdict": verdict})


def as_release(links, regression, *, precision=None, minimum_cell=10):
    """Fit the links as a release would hand them off. A column `found` marks found matches."""
    strata = links.groupby("stratum")["verdict"]
    chance = links["verdict"].fillna(strata.transform("mean"))
    numbers = {name: 2 * np.arange(len(links)) + side for side, name in enumerate(RECORDS)}
    status = links["verdict"].map({0: "false", 1: "confirmed"}).fillna("unreviewed")
    table = links.assign(
        probability_right=chance,
        review_status=status.mask(links["found"], "found") if "found" in links else status,
        **{name: links.get(name, values) for name, values in numbers.items()},
    )
    estimate = chance.mean()
    near = {"estimate": estimate, "low": estimate - 0.04, "high": estimate + 0.03}
    no_errors = SampledErrors(
        pd.DataFrame(columns=ERROR_COLUMNS).astype({"false": bool}), "false_links"
    )
    findings = AuditFindings(strata.count().to_dict(), Interval(**precision or near), no_errors)
    table = table.assign(**dict.fromkeys(IDENTITY, ""))
    settings = Regression.model_validate(regression)
    return fit_release(settings, table, findings, minimum_cell=minimum_cell)
