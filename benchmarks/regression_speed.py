"""Time and memory of the corrected fits beside statsmodels, with ten terms.

    python -m benchmarks.regression_speed [ROWS ...]

linkqa is timed from the formula and the DataFrame to the standard errors. statsmodels is handed a
ready model matrix, which favours it. It runs only at the first size.
"""

import sys
import time
import tracemalloc
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import statsmodels.api as sm

from linkqa.regression.linkage import Linkage
from linkqa.regression.model import Model

TERMS = [f"x{number}" for number in range(1, 10)]
FORMULA = f"y ~ {' + '.join(TERMS)}"
STRATA = 10
LINKAGES = {
    "best_linear": Linkage(block="stratum", precision="precision", audited=100),
    "two_lines": Linkage(stratum="stratum", verdict="verdict"),
}
LINKAGES |= {f"robust_{name}": linkage for name, linkage in LINKAGES.items()}


def draw_links(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    """Precision runs from 0.8 to 1 over the strata, and 2% of responses are outliers."""
    links = pd.DataFrame({term: rng.standard_normal(rows) for term in TERMS}, copy=False)
    stratum = np.arange(rows) % STRATA
    precision = np.linspace(0.8, 1, STRATA)[stratum]
    y = 1 + sum(links[term].to_numpy() for term in TERMS) + rng.normal(0, 2, rows)
    y += 30 * (rng.random(rows) < 0.02)
    right = rng.random(rows) < precision
    return links.assign(
        y=np.where(right, y, rng.permutation(y)),
        stratum=stratum,
        precision=precision,
        verdict=np.where(np.arange(rows) < 100 * STRATA, right, np.nan),
    )


def fit(links: pd.DataFrame, estimator: str) -> pd.Series:
    return Model(FORMULA, links, LINKAGES[estimator]).fit(estimator).bse


def seconds(work: Callable[[], object], repeats: int) -> float:
    """The least CPU time of several runs."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def statsmodels_seconds(links: pd.DataFrame) -> dict[str, float]:
    x, y = sm.add_constant(links[TERMS].to_numpy()), links["y"].to_numpy()
    return {
        "OLS": seconds(lambda: sm.OLS(y, x).fit().bse, 3),
        "RLM": seconds(lambda: sm.RLM(y, x).fit().bse, 1),
    }


def main(*sizes: int) -> None:
    baseline: dict[str, float] = {}
    print("| Rows | Fit | CPU seconds | Peak MB beyond the data | Beside statsmodels |")
    print("|---|---|---|---|---|")
    for rows in sizes or (1_000_000, 10_000_000):
        links, first = draw_links(rows, np.random.default_rng(0)), not baseline
        if first:
            baseline = statsmodels_seconds(links)
            for name, took in baseline.items():
                print(f"| {rows:,} | statsmodels {name} | {took:.2f} | | |", flush=True)
        for estimator in LINKAGES if first else ("best_linear", "robust_two_lines"):
            tracemalloc.start()
            took = seconds(partial(fit, links, estimator), 2 if first else 1)
            peak = tracemalloc.get_traced_memory()[1] / 1e6
            tracemalloc.stop()
            rival = "RLM" if estimator.startswith("robust") else "OLS"
            ratio = f"{took / baseline[rival]:.2f} x {rival}" if first else ""
            print(f"| {rows:,} | {estimator} | {took:.2f} | {peak:,.0f} | {ratio} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
