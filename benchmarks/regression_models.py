"""Bias and coverage of the estimators that the other regression benchmarks leave out.

    python -m benchmarks.regression_models [REPLICATES]

Logistic and Poisson fits, donor pools, pseudo-OLS and its diagnostic, and small-area means.
"""

import sys

import numpy as np
import pandas as pd

from benchmarks.regression_exchangeable import mislink
from benchmarks.regression_scoring import score, summarise
from linkqa.regression.area_means import area_means
from linkqa.regression.equations.families import FAMILIES
from linkqa.regression.linkage import Linkage
from linkqa.regression.model import Model

LINES = {
    "gaussian": {"Intercept": 1.0, "x": 3.0},
    "logistic": {"Intercept": -0.5, "x": 1.0},
    "poisson": {"Intercept": 0.5, "x": 0.5},
}


def draw_links(family: str, rng: np.random.Generator, *, resemblance: float = 0.0) -> Model:
    """4,200 links in strata of precision 0.99, 0.9 and 0.7, with 100 audited in each."""
    stratum = np.repeat([0, 1, 2], 1400)
    x, right = rng.standard_normal(4200), rng.random(4200) < np.array([0.99, 0.9, 0.7])[stratum]
    donor = resemblance * x + np.sqrt(1 - resemblance**2) * rng.standard_normal(4200)
    line = LINES[family]
    mean = FAMILIES[family].mean(line["Intercept"] + line["x"] * np.where(right, x, donor))
    draw = {
        "gaussian": rng.normal,
        "logistic": lambda p: rng.binomial(1, p),
        "poisson": rng.poisson,
    }
    verdict = np.where(np.arange(4200) % 1400 < 100, right, np.nan)
    links = pd.DataFrame({"x": x, "y": draw[family](mean), "stratum": stratum, "verdict": verdict})
    return Model("y ~ x", links, Linkage(stratum="stratum", verdict="verdict"), family=family)


def families(family: str, replicates: int, rng: np.random.Generator) -> pd.DataFrame:
    fits = {name: {} for name in ("naive", "best_linear", "two_lines")}
    if family == "gaussian":
        pools = pd.DataFrame({"mean": [1.0], "variance": [10.0]})
        fits |= {"penalised": {}, "pseudo_ols": {}, "free_pool": {}, "donor_pool": {"pools": pools}}
    rows = []
    for _ in range(replicates):
        model = draw_links(family, rng)
        for name, options in fits.items():
            rows += score(name, model.fit(name, **options).coefficients(), LINES[family])
    return summarise(rows)


def rejections(replicates: int, rng: np.random.Generator) -> pd.Series:
    """How often each diagnostic rejects at 5%, by what is true of the false links."""
    rows = []
    for _ in range(replicates):
        for truth, resemblance in (("random", 0.0), ("resembling", 0.8), ("identical", 1.0)):
            fit = draw_links("gaussian", rng, resemblance=resemblance).fit("two_lines")
            rows += [
                (f"two_lines, {test}", truth, fit.diagnostic[test]["p_value"] < 0.05)
                for test in ("unrelated", "harmless")
            ]
        for truth, shift in (("random", 0.0), ("from their own group", 2.0)):
            test = _grouped_links(shift, rng).fit("pseudo_ols").diagnostic["unrelated"]
            rows.append(("pseudo_ols", truth, test["p_value"] < 0.05))
    table = pd.DataFrame(rows, columns=["test", "false links", "rejected"])
    return table.groupby(["test", "false links"])["rejected"].mean()


def _grouped_links(shift: float, rng: np.random.Generator) -> Model:
    """False links stay in one of five groups, whose means of x are `shift` apart."""
    stratum, group = np.repeat([0, 1, 2], 1400), rng.integers(5, size=4200)
    right = rng.random(4200) < np.array([0.99, 0.9, 0.7])[stratum]
    x, donor = rng.normal(shift * group, 4, (2, 4200))
    y = rng.normal(1 + 3 * np.where(right, x, donor), 8)
    verdict = np.where(np.arange(4200) % 1400 < 100, right, np.nan)
    links = pd.DataFrame({"x": x, "y": y, "stratum": stratum, "group": group, "verdict": verdict})
    return Model("y ~ x", links, Linkage(stratum="stratum", block="group", verdict="verdict"))


def small_areas(replicates: int, rng: np.random.Generator, *, bootstrap: int = 30) -> pd.DataFrame:
    """40 areas of two cells of 100 records, three sampled in each, at precision 0.9 and 0.7."""
    area, block = np.repeat(np.arange(40), 200), np.tile(np.repeat([0, 1], 100), 40)
    rows = []
    for _ in range(replicates):
        x = rng.normal(rng.normal(10, 2, 40)[area], 4)
        y = 1 + 3 * x + rng.normal(0, 3, 40)[area] + rng.normal(0, 5, len(x))
        cells = y.reshape(80, 100)
        linked = [mislink(cell, (0.9, 0.7)[n % 2], rng) for n, cell in enumerate(cells)]
        register = pd.DataFrame({"x": x, "area": area, "block": block})
        sample = register.assign(y=np.ravel(linked))[np.arange(len(x)) % 100 < 3]
        seen = dict(enumerate(rng.binomial(100, [0.9, 0.7]) / 100))
        linkages = {
            "naive": Linkage(block="block", precision=1.0, variance=0),
            "corrected": Linkage(block="block", precision=seen, audited=100),
        }
        for name, kind, robust in (
            ("naive EBLUP", "naive", False),
            ("corrected EBLUP", "corrected", False),
            ("corrected robust EBLUP", "corrected", True),
        ):
            means = area_means(
                "y ~ x",
                sample,
                linkages[kind],
                area="area",
                population=register,
                robust=robust,
                replicates=bootstrap,
                rng=rng,
            ).means
            square = (means["estimate"] - y.reshape(40, 200).mean(axis=1)) ** 2
            rows.append(
                (name, square.mean(), means["mse"].mean(), (square < 3.84 * means.mse).mean())
            )
    found = pd.DataFrame(rows, columns=["fit", "rmse", "root_mse_estimate", "coverage"])
    return found.groupby("fit", sort=False).mean() ** [0.5, 0.5, 1]


def main(replicates: int = 300) -> None:
    rng = np.random.default_rng(0)
    for family in LINES:
        found = families(family, replicates, rng).xs("x", level="term")
        print(f"\n{family} slope\n{found[['bias', 'rmse', 'coverage']].round(3)}", flush=True)
    print(f"\n{rejections(replicates, rng).round(3).to_string()}", flush=True)
    print(f"\nsmall-area means\n{small_areas(replicates // 5, rng).round(3)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
