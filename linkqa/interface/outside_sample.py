"""Estimates from a sample that was drawn and reviewed elsewhere."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from linkqa.core.errors import InputError
from linkqa.core.pairs import Outcome
from linkqa.estimation.gate import judge
from linkqa.interface.dataframes import FilePath, Tabular
from linkqa.interface.outside_tables import read_reviews, sizes_from_weights, stated_sizes
from linkqa.results.estimates import OutsideEstimates
from linkqa.review.ledger import MATCH, UNSURE
from linkqa.sampling.estimates import sample_estimates
from linkqa.sampling.methods import estimate_accuracy
from linkqa.sampling.strata import Stratum, stratified_sample
from linkqa.study.design import Design, Requirement


def estimate(
    sample: Tabular,
    strata: Tabular | None = None,
    *,
    links: Tabular | None = None,
    require: Requirement | Mapping[str, float] | None = None,
    report: FilePath | None = None,
) -> OutsideEstimates:
    """Estimate precision, recall and F from a random sample of each stratum.

    The estimates, intervals and gate are those that a release gives. docs/estimation.md has the
    formulas. Each table may be a pandas or Polars DataFrame, or a path.

    Args:
        sample: A row for each reviewed pair, with its `stratum`, whether it is a `link`, and the
            `verdict` in any spelling that a sheet takes, or else Splink's `clerical_match_score`.
        strata: A row for each `stratum`, with its number of `pairs`. A stratum holds either links
            or non-links. Left out, the sample needs a `sampling_weight`, and no `stratum`.
        links: The ids of the linker's links, for a sample that has ids in place of `link`.
        require: The least precision, recall or F at which the gate passes.
        report: A folder in which to write report.html and its tables.

    Returns:
        The measures, the totals of errors, each stratum's counts and any gate. Recall and F are
        among the pairs in these strata, and are None if there are no non-links.

    Raises:
        InputError: If a cell cannot be read, or the tables disagree.

    Examples:
        One of 20 reviewed links is false, so 950 of 1,000 are taken to be true. One of 100
        non-links is a match, so 50 of 5,000 are taken to be missed:

        >>> import pandas as pd
        >>> sample = pd.DataFrame({"stratum": ["high"] * 20 + ["low"] * 100})
        >>> sample["link"] = sample["stratum"] == "high"
        >>> sample["verdict"] = ["match"] * 19 + ["non-match"] * 100 + ["match"]
        >>> strata = pd.DataFrame({"stratum": ["high", "low"], "pairs": [1000, 5000]})
        >>> estimate(sample, strata).recall.estimate
        0.95
    """
    required = _requirement(require)
    reviews, sizes = (
        sizes_from_weights(read_reviews(sample, links, weighted=True))
        if strata is None
        else stated_sizes(read_reviews(sample, links, weighted=False), strata)
    )
    linked = set(reviews.loc[reviews["link"] == MATCH, "stratum"])
    if not linked:
        raise InputError("The sample has no links, so precision, recall and F are undefined.")
    found = [
        Stratum("link" if label in linked else "non_link", str(label), int(pairs))
        for label, pairs in sizes.items()
    ]
    found.sort(key=lambda stratum: stratum.side != "link")
    outcomes = np.where(reviews["verdict"] == reviews["link"], Outcome.CORRECT, Outcome.ERROR)
    outcomes[reviews["verdict"] == UNSURE] = Outcome.UNSURE
    rows = reviews.groupby("stratum").indices
    drawn = stratified_sample(found, [outcomes[rows[one.label]] for one in found])
    design = Design(method="neyman", target_cv=None, budget=len(reviews))
    accuracy = estimate_accuracy(design, found, drawn)
    results = OutsideEstimates(
        **dict(sample_estimates(design, found, accuracy)),
        gate=judge(required, accuracy) if required else None,
    )
    if report is not None:
        from linkqa.report.outside_sample import write_outside_report  # Matplotlib is slow to load.

        write_outside_report(results, Path(report).expanduser())
    return results


def _requirement(require: Requirement | Mapping[str, float] | None) -> Requirement | None:
    try:
        return Requirement.model_validate(require) if require else None
    except ValidationError:
        raise InputError(
            "A requirement is a precision, a recall or an f between 0 and 1, such as 0.99."
        ) from None
