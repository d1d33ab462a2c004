"""The estimators beside values from outside: a worked example, R's postlink and statsmodels.

LINKQA_TEST_DATA=FOLDER python -m benchmarks.regression_references
"""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf

from linkqa.regression.blocks import BlockMeans
from linkqa.regression.linkage import Linkage
from linkqa.regression.model import Model

Gap = tuple[str, float, float]
"""What is compared, the largest difference, and the most that is allowed."""

# Intercept, slope, their standard errors and the residual variance, by a separate implementation.
WORKED = [
    ("ratio", {}, (0.4372, 3.1265, 4.3545, 0.9083, 8.4515)),
    ("lahiri_larsen", {}, (0.6894, 3.0737, 4.2025, 0.8776, 8.6674)),
    ("best_linear", {}, (1.5697, 2.9917, 3.8961, 0.8035, 8.8156)),
    ("mle", {}, (0.5890, 3.0771, 2.0469, 0.3765, 4.7002)),
    ("robust_best_linear", {"psi": "huber"}, (1.7639, 2.9360, 1.9842, 0.2850, 2.9259)),
]
# postlink's glmELE on brfss.csv, with blocks imonth, rates m.rate and weights ratio, LL and BLUE.
POSTLINK_FORMULA = "Weight ~ Height + Physhlth + Menthlth + Exerany"
POSTLINK = {
    "ratio": (-115.082340, 0.580536, 0.380978, 0.073369, -4.460735),
    "lahiri_larsen": (-112.573335, 0.575123, 0.367430, 0.097446, -4.353844),
    "best_linear": (-118.901809, 0.588020, 0.322271, 0.131507, -4.450703),
}


def worked_example() -> Iterator[Gap]:
    sample = pd.DataFrame(
        {
            "x": [1, 2, 4, 7, 3, 5, 6, 10],
            "y": [5, 6, 20, 21, 12, 9, 20, 30],
            "block": list("aaaabbbb"),
        }
    )
    means = pd.DataFrame({"size": [10, 20], "x": [4, 6], "y": [13, 19]}, index=["a", "b"])
    model = Model(
        "y ~ x",
        sample,
        Linkage(block="block", precision={"a": 0.9, "b": 0.8}, variance={"a": 0.002, "b": 0.004}),
        population=BlockMeans(table=means, covariances={"a": 5, "b": 8}),
    )
    for estimator, options, expected in WORKED:
        fit = model.fit(estimator, **options)
        gap = np.abs(np.r_[fit.params, fit.bse, fit.scale] - expected).max()
        yield f"worked example, {estimator}", gap, 5e-5


def postlink(linkages: Path) -> Iterator[Gap]:
    data = pd.read_csv(linkages / "other" / "brfss.csv")
    linkage = Linkage(block="imonth", precision="precision", variance=0)
    model = Model(POSTLINK_FORMULA, data.assign(precision=1 - data["m.rate"]), linkage)
    for estimator, expected in POSTLINK.items():
        gaps = (model.fit(estimator).params - np.array(expected)).abs()
        if estimator == "best_linear":
            yield "postlink, best_linear (relative)", (gaps / np.abs(expected)).max(), 1e-3
        else:
            yield f"postlink, {estimator}", gaps.max(), 5e-7


def statsmodels_fits() -> Iterator[Gap]:
    """Where every link is right, each correction must be the ordinary fit."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(0, 1, 500), "g": rng.choice(["a", "b", "c"], 500)})
    line = 0.5 + 0.7 * data["x"] + (data["g"] == "b")
    responses = {
        "gaussian": line + rng.standard_t(3, 500),
        "logistic": rng.binomial(1, 1 / (1 + np.exp(-line))),
        "poisson": rng.poisson(np.exp(line)),
    }
    glms = {"logistic": sm.families.Binomial(), "poisson": sm.families.Poisson()}
    norms = {"huber": sm.robust.norms.HuberT(), "biweight": sm.robust.norms.TukeyBiweight()}
    formula = "y ~ x + C(g)"
    for family, y in responses.items():
        table = data.assign(y=y)
        model = Model(formula, table, Linkage(precision=1.0, variance=0), family=family)
        if family == "gaussian":
            name, ordinary = "OLS", smf.ols(formula, table).fit()
            for psi, norm in norms.items():
                theirs = smf.rlm(formula, table, M=norm).fit(conv="coefs", tol=1e-12)
                yield f"statsmodels RLM, {psi}", _gap(model.fit(psi), theirs), 1e-6
        else:
            name, ordinary = (
                f"GLM {family}",
                smf.glm(formula, table, family=glms[family]).fit(tol=1e-13),
            )
        for estimator in ("naive", "ratio", "lahiri_larsen", "best_linear"):
            yield f"statsmodels {name}, {estimator}", _gap(model.fit(estimator), ordinary), 1e-6
        gap = (model.fit("two_lines").params - ordinary.params).abs().max(skipna=False)
        yield f"statsmodels {name}, two_lines (coefficients)", gap, 1e-6


def _gap(ours, theirs) -> float:
    return pd.concat([ours.params - theirs.params, ours.bse - theirs.bse]).abs().max(skipna=False)


def main() -> None:
    linkages = Path(os.environ["LINKQA_TEST_DATA"])
    gaps = [*worked_example(), *postlink(linkages), *statsmodels_fits()]
    print("| Comparison | Largest difference | Allowed |\n|---|---|---|")
    for name, gap, allowed in gaps:
        print(f"| {name} | {gap:.1e} | {allowed:.0e} |")
    if not all(gap <= allowed for _, gap, allowed in gaps):
        raise SystemExit("A difference is larger than allowed.")


if __name__ == "__main__":
    main()
