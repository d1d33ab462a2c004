"""Coverage of a release's fits over the whole chain: link, audit, fit.

    python -m benchmarks.regression_chain [REPLICATES]

A linker chooses between each record's true partner and a rival by a noisy score. The links are
banded by its margin and audited by linkqa's own design, with simulated verdicts.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchmarks.regression_scoring import score, summarise
from benchmarks.sampling_runs import draw_rounds, print_heading, print_row
from linkqa.estimation.accuracy import Accuracy
from linkqa.regression.linkage import Linkage
from linkqa.regression.model import Model
from linkqa.regression.publishing.side_by_side import standard_fits
from linkqa.sampling.bands import band_edges
from linkqa.sampling.goal import Goal
from linkqa.sampling.methods import estimate_accuracy
from linkqa.sampling.strata import Stratum, stratified_sample
from linkqa.study.design import Design

TRUTH = {"Intercept": 1.0, "x": 3.0, "group": -2.0}
FITS = ("naive", "corrected", "robust")
FORMULA = "y ~ x + group"


@dataclass(frozen=True)
class Scenario:
    """`resemblance` is the correlation between a rival's x and the true partner's.

    `stray` is the share of links that are false whatever their score, as under an exact rule.
    """

    name: str
    resemblance: float = 0.0
    outliers: float = 0.0
    separation: float = 1.8
    stray: float = 0.0
    noise: float = 4.0
    links: int = 4000
    reviews: int = 250


SCENARIOS = (
    Scenario("random"),
    Scenario("resembling", resemblance=0.8),
    Scenario("random, outliers", outliers=0.05),
    Scenario("resembling, outliers", resemblance=0.8, outliers=0.05),
    Scenario("random, few false", separation=3.3),
    Scenario("resembling, few false", resemblance=0.8, separation=3.3),
    Scenario("random, many false", separation=0.9),
    Scenario("resembling, many false", resemblance=0.8, separation=0.9),
    Scenario("random, 2% in every stratum", separation=3.3, stray=0.02),
    Scenario("resembling, 2% in every stratum", resemblance=0.8, separation=3.3, stray=0.02),
    Scenario("random, tight line", noise=0.5),
    Scenario("resembling, tight line", resemblance=0.8, noise=0.5),
    Scenario("random, 60 reviews", reviews=60),
    Scenario("resembling, 60 reviews", resemblance=0.8, reviews=60),
    Scenario("random, 20,000 links", links=20_000),
    Scenario("resembling, 20,000 links", resemblance=0.8, links=20_000),
)


def link(scenario: Scenario, rng: np.random.Generator) -> pd.DataFrame:
    """The links, riskiest first. Records with a small x are harder to link."""
    size, alike = scenario.links, scenario.resemblance
    z, group = rng.standard_normal(size), rng.random(size) < 0.4
    rival_z = alike * z + np.sqrt(1 - alike**2) * rng.standard_normal(size)
    rival_group = np.where(rng.random(size) < alike, group, rng.random(size) < 0.4)
    lead = rng.normal(scenario.separation + 0.2 * z, np.sqrt(2))
    false = (lead < 0) | (rng.random(size) < scenario.stray)
    x = 10 + 4 * np.where(false, rival_z, z)
    y = TRUTH["Intercept"] + TRUTH["x"] * x + TRUTH["group"] * np.where(false, rival_group, group)
    outlying = rng.random(size) < scenario.outliers
    y += np.where(outlying, rng.normal(50, 6, size), rng.normal(0, scenario.noise, size))
    links = pd.DataFrame({"y": y, "x": 10 + 4 * z, "group": group * 1.0, "error": false})
    links = links.iloc[np.argsort(np.abs(lead))].reset_index(drop=True)
    return links.assign(stratum=np.searchsorted(band_edges(size), links.index, side="right"))


def audit(
    pairs: pd.DataFrame, strata: Sequence[Stratum], design: Design, rng: np.random.Generator
) -> tuple[np.ndarray, Accuracy]:
    """Which pairs a study with regressions would review, and what it would estimate."""
    drawn = draw_rounds(Goal(design, link_share=0.5), strata, pairs, rng)
    outcomes = [pairs["error"].to_numpy(np.int8)[rows] for rows in drawn]
    reviewed = np.zeros(len(pairs), dtype=bool)
    reviewed[np.concatenate(drawn)] = True
    return reviewed, estimate_accuracy(design, strata, stratified_sample(strata, outcomes))


def replicate(scenario: Scenario, rng: np.random.Generator) -> list:
    links = link(scenario, rng)
    sizes = np.bincount(links["stratum"])
    strata = [Stratum("link", f"band {band}", int(size)) for band, size in enumerate(sizes)]
    reviewed, _ = audit(links, strata, Design(budget=scenario.reviews, target_cv=None), rng)
    links["verdict"] = (1.0 - links["error"]).where(reviewed)
    model = Model(FORMULA, links, Linkage(stratum="stratum", verdict="verdict"))
    return [
        row
        for name, estimator in standard_fits(model).items()
        for row in score(name, model.fit(estimator).coefficients(), TRUTH)
    ]


def simulate(scenario: Scenario, replicates: int, rng: np.random.Generator) -> pd.DataFrame:
    return summarise([row for _ in range(replicates) for row in replicate(scenario, rng)])


def table_row(scenario: Scenario, runs: int) -> list[str]:
    rng = np.random.default_rng(SCENARIOS.index(scenario))
    precision = 1 - np.mean([link(scenario, rng)["error"].mean() for _ in range(20)])
    found = simulate(scenario, runs, rng)
    return [scenario.name, f"{precision:.2f}", str(runs)] + [
        f"{found.bias[fit, 'x']:+.3f} / {found.rmse[fit, 'x']:.3f}; "
        + ", ".join(f"{100 * share:.1f}" for share in found.coverage[fit])
        for fit in FITS
    ]


def main(replicates: int = 1000) -> None:
    """The first four scenarios get all the replicates, and the variations on them a quarter."""
    print("Slope of x: bias / RMSE. Then coverage (%) of the intercept, x and group.")
    print_heading("False links", "Precision", "Runs", *FITS)
    for number, scenario in enumerate(SCENARIOS):
        print_row(*table_row(scenario, replicates if number < 4 else replicates // 4))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
