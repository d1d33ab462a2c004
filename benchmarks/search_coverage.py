"""Overall recall over repeated audits with a perfect search, and how good the proposals are.

    LINKQA_TEST_DATA=... python -m benchmarks.search_coverage [REPLICATES]

Each replicate reviews pairs and searches records afresh under the default design, with simulated
verdicts. The proposals are checked once, on a random sample of records and on a random sample of
those that have a lost partner.
"""

import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.sampling_runs import print_heading, print_row
from linkqa.frame.proposals import propose
from linkqa.study.load import load_study
from tests.support.linkage import shared_inputs, write_study
from tests.support.search import Census, audit, search_everything

LINKAGES = ("essnet_census_cis", "abt_buy", "dblp_acm", "transactions", "historical_dedupe")
REPLICATES = 1000
PROPOSED_FOR = 1000


def coverage(audits: Sequence[dict], name: str, truth: float) -> str:
    return f"{np.mean([one[name].low <= truth <= one[name].high for one in audits]):.1%}"


def share_proposed(census: Census, *, lost: bool, rng: np.random.Generator) -> str:
    """The share of true partners, or of lost ones, that are among their record's proposals."""
    partners = {a.unit: set(a.lost if lost else a.partners) for a in census.answers}
    units = census.units[[bool(partners[unit]) for unit in census.units["unit"]]]
    units = units.sample(min(len(units), PROPOSED_FOR), random_state=rng)
    proposals = propose(census.study, units, census.frame, census.frame_dir.parent)
    hits = sum((row.source, row.id) in partners[row.unit] for row in proposals.itertuples())
    total = sum(len(partners[unit]) for unit in units["unit"])
    return f"{hits / total:.1%} of {total:,}"


def main(replicates: int) -> None:
    print_heading(
        *("Linkage", "True recall", "Mean estimate", "Coverage", "Mean width", "Greatest width"),
        *("Coverage of F", "Partners proposed", "Lost partners proposed"),
    )
    for name in LINKAGES:
        folder, rng = (
            Path(os.environ["LINKQA_TEST_DATA"]).resolve() / name,
            np.random.default_rng(0),
        )
        with tempfile.TemporaryDirectory() as work:
            defaults = {"budget": 6000, "search_records": 200}
            study = load_study(write_study(Path(work), design=defaults, **shared_inputs(folder)))
            census = search_everything(study, folder / "truth.csv", Path(work))
            audits = [audit(census, rng) for _ in range(replicates)]
            recall = pd.DataFrame([one["recall"].as_interval().as_json() for one in audits])
            width = recall["high"] - recall["low"]
            print_row(
                name,
                f"{census.recall:.4f}",
                f"{recall['estimate'].mean():.4f}",
                coverage(audits, "recall", census.recall),
                f"{width.mean():.4f}",
                f"{width.max():.4f}",
                coverage(audits, "f", census.f),
                *(share_proposed(census, lost=lost, rng=rng) for lost in (False, True)),
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else REPLICATES)
