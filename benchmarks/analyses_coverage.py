"""Coverage on made-up data: of fits under given rates, and of fits to a dedupe's clusters.

python -m benchmarks.analyses_coverage [REPLICATES]
"""

import sys

import numpy as np
import pandas as pd

from benchmarks.analyses_made_up import LOG_RATIO, RATES, SURVIVAL, cohort
from benchmarks.regression_scoring import score, summarise
from benchmarks.sampling_runs import print_heading, print_row
from linkqa.regression.linkage import Linkage
from linkqa.regression.model import Model

GROUP = {"group_l[T.b]": LOG_RATIO}
CLUSTER_ESTIMATORS = ("naive", "huber", "best_linear", "robust_best_linear", "two_lines")


def cohort_under_rates(rng: np.random.Generator) -> dict[str, Model]:
    """Precision comes from 300 links, and each group's recall from 200 of its deaths."""
    people = cohort(rng)
    linked = people["linked"] == 1
    died = people[people["true_years"].notna()]
    recall = (~died["missed"]).groupby(died["group_l"]).mean()
    linkage = Linkage(
        precision=rng.binomial(300, 1 - people["false"][linked].mean()) / 300,
        audited=300,
        recall="seen",
        matches=200,
    )
    seen = pd.Series(rng.binomial(200, recall) / 200, recall.index)
    people = people.assign(seen=people["group_l"].map(seen))
    return {
        "Cohort, Cox": Model(SURVIVAL, people, linkage, family="cox"),
        "Cohort, Poisson": Model(RATES, people, linkage, family="poisson"),
    }


def links_under_rates(rng: np.random.Generator) -> dict[str, Model]:
    """Every row is a link, and one in five has another row's follow-up."""
    b, false = rng.random(2000) < 0.4, np.flatnonzero(rng.random(2000) < 0.2)
    years = rng.exponential(np.exp(1.5 - LOG_RATIO * b))
    years[false] = years[rng.permutation(false)]
    links = pd.DataFrame({"group_l": np.where(b, "b", "a"), "years": years})
    linkage = Linkage(precision=rng.binomial(300, 0.8) / 300, audited=300)
    formula = "Surv(pmin(years, 5), years < 5) ~ group_l"
    return {"Links alone, Cox": Model(formula, links, linkage, family="cox")}


def given_rates(replicates: int, rng: np.random.Generator) -> pd.DataFrame:
    rows = []
    for _ in range(replicates):
        for name, model in (cohort_under_rates(rng) | links_under_rates(rng)).items():
            rows += score(f"{name}, naive", model.fit("naive").coefficients(), GROUP)
            rows += score(f"{name}, corrected", model.fit().coefficients(), GROUP)
    return summarise(rows).droplevel("term")


def dedupe(sizes: np.ndarray, rng: np.random.Generator) -> Model:
    """Every pair within each cluster is a right link, and about 100 are reviewed."""
    starts = np.cumsum(sizes) - sizes
    pairs = [
        start + np.array(np.triu_indices(n, 1)) for start, n in zip(starts, sizes, strict=True)
    ]
    first, second = np.hstack(pairs)
    person, x = np.repeat(np.arange(len(sizes)), sizes), rng.normal(size=len(sizes))
    y = rng.normal(x)[person] + rng.normal(0, 0.1, len(person))
    verdict = np.where(rng.random(len(first)) < 100 / len(first), 1.0, np.nan)
    columns = {"x": x[person[first]], "y": y[second], "a": first, "b": second, "verdict": verdict}
    linkage = Linkage(verdict="verdict", records=("a", "b"), shared_ids=True)
    return Model("y ~ x", pd.DataFrame(columns), linkage)


def clusters(sizes, replicates: int, rng: np.random.Generator, names=CLUSTER_ESTIMATORS):
    rows = []
    for _ in range(replicates):
        model = dedupe(np.asarray(sizes), rng)
        for name in names:
            rows += score(name, model.fit(name).coefficients(), {"x": 1.0})
    return summarise(rows).droplevel("term")["coverage"]


def print_given_rates(replicates: int, rng: np.random.Generator) -> None:
    print_heading("Fit", "Bias", "RMSE", "Coverage")
    for name, row in given_rates(replicates, rng).iterrows():
        print_row(name, f"{row.bias:+.3f}", f"{row.rmse:.3f}", f"{row.coverage:.1%}")


def print_clusters(replicates: int, rng: np.random.Generator) -> None:
    print_heading("60 clusters of", *CLUSTER_ESTIMATORS)
    shapes = {"3": [3] * 60, "8": [8] * 60, "20": [20] * 60, "2 to 21": [*range(2, 22)] * 3}
    for name, sizes in shapes.items():
        print_row(name, *(f"{share:.1%}" for share in clusters(sizes, replicates, rng)))


def main(replicates: int = 500) -> None:
    print_given_rates(replicates, np.random.default_rng(0))
    print_clusters(replicates, np.random.default_rng(0))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
