"""What trusted ids for 60% of persons save, and whether the intervals hold when some are wrong.

Run as `python -m benchmarks.true_ids LINKAGES [AUDITS]`, with the folder of the real linkages.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.predictors_releases import study_of
from benchmarks.sampling_runs import audits, least_coverage, print_heading, print_row
from linkqa.demo.population import make_linkage
from linkqa.lifecycle.rehearsal import rehearse_population
from tests.support.search import audit, search_everything
from tests.support.true_ids import ID, add_true_ids

LINKAGES = ("essnet_census_cis", "transactions")
CASES = {"None": None, "Right": 0.0, "0.5% wrong": 0.005}


def measure(folder: Path, work: Path, wrong: float | None, replicates: int) -> tuple[float, ...]:
    """The mean decisions, the lowest coverage among candidate pairs, and that of overall recall."""
    kind = "one_to_one" if (folder / "right.csv").exists() else "dedupe"
    study, truth = study_of(folder, linkage=kind, workspace=work), folder / "truth.csv"
    if wrong is not None:
        files = {path.stem: path for path in add_true_ids(folder, work, wrong=wrong).glob("*.csv")}
        columns = study.columns.model_copy(update={"true_id": ID})
        inputs = study.inputs.model_copy(update=files)
        study = study.model_copy(update={"inputs": inputs, "columns": columns})
    population, rng = rehearse_population(study, truth), np.random.default_rng(0)
    census = replace(search_everything(study, truth, work), population=population)
    overall = [audit(census, rng)["recall"] for _ in range(replicates)]
    summary = audits(population, replicates)
    return (
        summary.reviews_mean + study.design.search_records,
        least_coverage(summary),
        float(np.mean([found.low <= census.recall <= found.high for found in overall])),
    )


def main(linkages: Path, replicates: int) -> None:
    print_heading("Linkage", "Ids", "Decisions", "Change", "Coverage", "Of overall recall")
    with tempfile.TemporaryDirectory() as home:
        make_linkage(Path(home, "demo"), persons=10_000, rng=np.random.default_rng(0))
        for folder in (Path(home, "demo"), *(linkages / name for name in LINKAGES)):
            without = None
            for case, wrong in CASES.items():
                work = Path(tempfile.mkdtemp(dir=home))
                decisions, *coverages = measure(folder, work, wrong, replicates)
                without = without or decisions
                saved = f"{decisions / without - 1:+.0%}" if wrong is not None else ""
                shares = (f"{coverage:.1%}" for coverage in coverages)
                print_row(folder.name, case, f"{decisions:,.0f}", saved, *shares)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 200)
