"""ESSnet on default settings, through real sheets that simulated clerks fill in with 1% slips.

python -m benchmarks.sampling_sheets [AUDITS]
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.sampling_populations import shared_folder
from benchmarks.sampling_runs import print_heading, print_row
from tests.support.clerks import Office
from tests.support.linkage import shared_inputs, write_study


def audit(home: Path, seed: int, reviewers: list[str]) -> dict[str, Any]:
    folder = shared_folder("essnet_census_cis")
    design = {"seed": seed, "budget": 6000, "search_records": 200}
    write_study(home, **shared_inputs(folder), design=design, review={"reviewers": reviewers})
    (home / "truth.csv").symlink_to(folder / "truth.csv")
    office = Office(home)
    office.advance()
    return office.finish(office.slipping(0.01, seed=seed))


def main(audits: int = 6) -> None:
    print_heading("Seed", "Reviewers", "Sittings", "Reviews", "Decisions", "False links")
    for seed in range(1, audits + 1):
        reviewers = ["first", "second", "third"] if seed % 2 else []
        with tempfile.TemporaryDirectory() as home:
            status = audit(Path(home), seed, reviewers)
        counts = (f"{status[key]:,}" for key in ("sittings", "reviewed", "decisions"))
        total = "{estimate:,.0f} ({low:,.0f} to {high:,.0f})".format(
            **status["totals"]["false_links"]
        )
        print_row(seed, len(reviewers) or 1, *counts, total)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
