"""How many lost partners a search finds, and whether overall recall's limits then hold.

    LINKQA_TEST_DATA=... python -m benchmarks.search_coverage [REPLICATES]

Two simulated clerks look for the partners of a random sample of the records that have lost one. The
first uses the page's search, and the second only reads the proposals. Each replicate then reviews
pairs and searches records afresh under the default design, and misses lost partners at random at
that clerk's rate.
"""

import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.sampling_runs import print_heading, print_row
from linkqa.frame.truth import open_truth
from linkqa.review.simulated_search import simulate_searches
from linkqa.study.load import load_study
from tests.support.linkage import shared_inputs, write_study
from tests.support.search import Census, audit, proposed_for, review_pairs, search_everything

LINKAGES = ("essnet_census_cis", "abt_buy", "dblp_acm", "transactions", "historical_dedupe")
REPLICATES = 400
SOUGHT_FOR = 300


def coverage(audits: Sequence[dict], name: str, truth: float) -> str:
    return f"{np.mean([one[name].low <= truth <= one[name].high for one in audits]):.1%}"


def shares_missed(census: Census, truth: Path, rng: np.random.Generator) -> tuple[dict, int]:
    """The share of lost partners that each clerk misses, and how many were sought."""
    lost = {answer.unit: set(answer.lost) for answer in census.answers}
    units = census.units[[bool(lost[unit]) for unit in census.units["unit"]]]
    units = units.sample(min(len(units), SOUGHT_FOR), random_state=rng)
    study, frame, scratch = census.study, census.frame, census.frame_dir.parent
    proposed = proposed_for(study, units, frame, scratch)
    with open_truth(study, truth, frame, scratch) as known:
        found = simulate_searches(study, known, units, proposed, frame, scratch)
    hits = {
        "searches": sum(len(lost[unit] & set(found[unit])) for unit in units["unit"]),
        "proposals only": sum(len(lost[unit] & set(proposed[unit])) for unit in units["unit"]),
    }
    total = sum(len(lost[unit]) for unit in units["unit"])
    return {clerk: 1 - count / total for clerk, count in hits.items()}, total


def main(replicates: int) -> None:
    print_heading(
        *("Linkage", "Clerk", "Lost partners found", "True recall", "Mean estimate", "Coverage"),
        *("Mean width", "Coverage of F"),
    )
    for name in LINKAGES:
        folder = Path(os.environ["LINKQA_TEST_DATA"]).resolve() / name
        rng = np.random.default_rng(0)
        with tempfile.TemporaryDirectory() as work:
            defaults = {"budget": 6000, "search_records": 200}
            study = load_study(write_study(Path(work), design=defaults, **shared_inputs(folder)))
            census = search_everything(study, folder / "truth.csv", Path(work))
            shares, sought = shares_missed(census, folder / "truth.csv", rng)
            reviews = [review_pairs(census, rng) for _ in range(replicates)]
            for clerk, missed in shares.items():
                audits = [audit(census, rng, pairs, missed=missed) for pairs in reviews]
                recall = pd.DataFrame([one["recall"].as_interval().as_json() for one in audits])
                print_row(
                    name,
                    clerk,
                    f"{1 - missed:.1%} of {sought:,}",
                    f"{census.recall:.4f}",
                    f"{recall['estimate'].mean():.4f}",
                    coverage(audits, "recall", census.recall),
                    f"{(recall['high'] - recall['low']).mean():.4f}",
                    coverage(audits, "f", census.f),
                )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else REPLICATES)
