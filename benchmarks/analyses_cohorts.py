"""Cohort analyses on shared linkages, beside the same analyses of the true links.

    LINKQA_TEST_DATA=FOLDER python -m benchmarks.analyses_cohorts [AUDITS] [LINKAGE ...]

Every setting is the default, and verdicts are simulated. The first table has misses crowded in one
group. The second has harmless misses: its covariates are drawn afresh for every second audit, with
no regard to the linker, and its errors are from the values that generated them.
"""

import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.special import expit, logit

from benchmarks.analyses_linked_cohort import (
    FOLLOWED,
    HAZARD,
    Auditor,
    true_fit,
    true_rows,
    write_cohort,
)
from benchmarks.analyses_made_up import LOG_RATIO
from benchmarks.regression_scoring import score, summarise
from benchmarks.sampling_runs import print_heading, print_row
from linkqa.regression.publishing.release import fit_release
from linkqa.results.regression import Coefficient
from linkqa.study.regressions import Regression

LINKAGES = ("essnet_census_cis", "transactions", "dblp_acm")
B = "group_l[T.b]"
TARGETS = {"survival": [B], "rate": [B], "deaths": ["group_l[a]", "group_l[b]"]}
_ROWS = {
    "Log hazard ratio": ("survival", B),
    "Log rate ratio": ("rate", B),
    "The same, from exported weights": ("weights", B),
    "Deaths in group a": ("deaths", "group_l[a]"),
    "Deaths in group b": ("deaths", "group_l[b]"),
}
_HARMLESS = {
    "cox": "Log hazard ratio",
    "cox, from true links": "The same, from the true links' fit",
    "line": "Slope on links alone",
}
_SLOPE = 0.5
_LINKS_ALONE = Regression(formula="y_r ~ x_l")


def as_the_manual_shows(rows: pd.DataFrame) -> dict[str, Coefficient]:
    """The rate ratio from exported weights: a weighted Poisson fit, with sandwich errors."""
    x = sm.add_constant((rows["group_l"] == "b").to_numpy(float))
    years, weights = rows["years_r"].fillna(rows["followed_l"]), rows["analysis_weight"]
    model = sm.GLM(rows["linked"], x, sm.families.Poisson(), exposure=years, var_weights=weights)
    fit = model.fit(cov_type="cluster", cov_kwds={"groups": rows["cluster"].to_numpy()})
    estimate, se = fit.params.iloc[1], fit.bse.iloc[1] * rows["variance_factor"].iloc[0] ** 0.5
    return {
        B: Coefficient(
            estimate=estimate, se=se, low=estimate - 1.96 * se, high=estimate + 1.96 * se
        )
    }


def crowded(auditor: Auditor, table, findings, truths: dict[str, dict]) -> list:
    rows, exported = [], []
    for name, truth in truths.items():
        export = (lambda rows: exported.append(rows) or "") if name == "rate" else None
        regression = auditor.study.regressions[name]
        fits = fit_release(regression, table, findings, minimum_cell=10, export=export).fits
        rows += [row for label, fit in fits.items() for row in score(f"{name} {label}", fit, truth)]
    for weighted in exported:
        rows += score("weights corrected", as_the_manual_shows(weighted), truths["rate"])
    return rows


def harmless(auditor: Auditor, table, findings, people: pd.DataFrame, rng) -> list:
    """Each person's group is drawn from its chance given their survival alone."""
    exposure = HAZARD * people["years_r"].fillna(FOLLOWED)
    odds = logit(0.3) + LOG_RATIO * people["linked"] - exposure * np.expm1(LOG_RATIO)
    ids = people["unique_id_l"]
    group = pd.Series(np.where(rng.random(len(people)) < expit(odds), "b", "a"), ids)
    truth = true_fit(people.assign(group_l=group.array), "survival")
    cohort = table.assign(group_l=table["id_l"].map(group))
    fits = fit_release(
        auditor.study.regressions["survival"], cohort, findings, minimum_cell=10
    ).fits
    rows = [
        row for label, fit in fits.items() for row in score(f"cox {label}", fit, {B: LOG_RATIO})
    ]
    rows += [
        row
        for label, fit in fits.items()
        for row in score(f"cox, from true links {label}", fit, dict(truth))
    ]

    links, x = table[table["linked"] == 1], pd.Series(rng.normal(size=len(people)), ids)
    deaths = links["id_r"].unique()
    own = pd.Series(deaths, deaths).map(auditor.truth.set_index("id_r")["id_l"]).map(x)
    y = _SLOPE * own.fillna(pd.Series(rng.normal(size=len(own)), deaths)) + rng.normal(
        size=len(own)
    )
    links = links.assign(x_l=links["id_l"].map(x), y_r=links["id_r"].map(y)).reset_index(drop=True)
    fits = fit_release(_LINKS_ALONE, links, findings, minimum_cell=10).fits
    return rows + [
        r for label, fit in fits.items() for r in score(f"line {label}", fit, {"x_l": _SLOPE})
    ]


def simulate(linkage: Path, audits: int, rng: np.random.Generator, *, seed: int = 0):
    """The figures by fit and term, and the mean number of reviews."""
    with tempfile.TemporaryDirectory() as work:
        auditor = Auditor(write_cohort(linkage, Path(work), seed=seed))
        people = true_rows(Path(work))
        truths = {name: dict(true_fit(people, name)[terms]) for name, terms in TARGETS.items()}
        rows, reviews = [], []
        for number in range(audits):
            table, findings = auditor.audit(rng)
            rows += crowded(auditor, table, findings, truths)
            rows += harmless(auditor, table, findings, people, rng) if number % 2 else []
            reviews.append(auditor.reviews)
    counts, found = Counter(row[:2] for row in rows), summarise(rows)
    return found.assign(audits=[counts[key] for key in found.index]), np.mean(reviews)


def crowded_rows(found: pd.DataFrame) -> list[list[str]]:
    rows = []
    for title, (name, term) in _ROWS.items():
        naive = found.loc[f"{'rate' if name == 'weights' else name} naive", term]
        fit = found.loc[f"{name} corrected", term]
        digits = 1 if name == "deaths" else 3
        rows.append(
            [
                title,
                f"{naive.bias:+.{digits}f}",
                f"{fit.bias:+.{digits}f} / {fit.rmse:.{digits}f}",
                f"{naive.rmse / fit.rmse:.1f}",
                f"{fit.coverage:.1%} of {fit.audits:.0f}",
            ]
        )
    return rows


def harmless_cells(found: pd.DataFrame) -> list[str]:
    errors = found["rmse"].droplevel("term")
    pairs = [(errors[f"{name} naive"], errors[f"{name} corrected"]) for name in _HARMLESS]
    return [f"{naive:.4f} to {fit:.4f} ({fit / naive - 1:+.0%})" for naive, fit in pairs]


def main(audits: str = "500", *linkages: str) -> None:
    print_heading(
        "Linkage", "Figure", "naive", "corrected: mean / RMSE", "Times closer", "Coverage"
    )
    second = []
    for number, name in enumerate(linkages or LINKAGES):
        folder = Path(os.environ["LINKQA_TEST_DATA"]) / name
        found, reviews = simulate(folder, int(audits), np.random.default_rng(number))
        for place, row in enumerate(crowded_rows(found)):
            print_row("" if place else f"{name}, {reviews:,.0f} reviews", *row)
        second.append([name, *harmless_cells(found)])
    print_heading("Linkage", *_HARMLESS.values())
    for row in second:
        print_row(*row)


if __name__ == "__main__":
    main(*sys.argv[1:])
