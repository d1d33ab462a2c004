"""The reviews that a second release needs, with and without what the first one learned.

python -m benchmarks.predictors            the demo's population
python -m benchmarks.predictors --shared   the linkages in LINKQA_TEST_DATA, each cut in two
"""

import argparse
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from benchmarks.predictors_releases import compare, study_of
from benchmarks.sampling_populations import LINKAGES
from benchmarks.sampling_runs import print_heading, print_row
from linkqa.demo.population import make_linkage
from linkqa.study.model import Study

COVARIATES = ["region", "collection", "sex", "age"]

Case = tuple[str, Study, Study]


def synthetic_releases(folder: Path, *, persons: int, covariates_matter: bool) -> list[Study]:
    studies = []
    for number in range(2):
        release, rng = folder / str(number), np.random.default_rng(number)
        make_linkage(release, persons=persons, rng=rng, covariates_matter=covariates_matter)
        studies.append(study_of(release, predictors={"columns": COVARIATES}))
    return studies


def halve(source: Path, folder: Path, *, dedupe: bool) -> list[Path]:
    """Deal the records into two releases, keeping together those that match or are linked."""
    pairs = pd.read_parquet(source / "pairs.parquet")
    links, truth = (pd.read_csv(source / f"{name}.csv", dtype=str) for name in ("links", "truth"))
    tables = {"links.csv": links, "truth.csv": truth, "pairs.parquet": pairs}
    ids = pd.concat([_ids(table) for table in tables.values()])
    records, _ = pd.factorize(pd.concat([ids["l"], ids["r"] if dedupe else "right " + ids["r"]]))
    ends = records.reshape(2, -1)
    joined = ends[:, : len(links) + len(truth)]
    graph = coo_array((np.ones(joined.shape[1]), tuple(joined)), shape=(ends.max() + 1,) * 2)
    count, entity = connected_components(graph, directed=False)
    half_of = np.random.default_rng(0).integers(2, size=count)[entity[ends]]
    halves = [folder / str(half) for half in range(2)]
    for half, release in enumerate(halves):
        shutil.copytree(
            source, release, ignore=lambda _, names: set(names) - {"left.csv", "right.csv"}
        )
        kept = np.split((half_of == half).all(axis=0), np.cumsum([len(links), len(truth)]))
        links[kept[0]].to_csv(release / "links.csv", index=False)
        truth[kept[1]].to_csv(release / "truth.csv", index=False)
        pairs[kept[2]].to_parquet(release / "pairs.parquet")
    return halves


def _ids(table: pd.DataFrame) -> pd.DataFrame:
    return table.filter(regex="^(unique_)?id_[lr]$").astype(str).set_axis(["l", "r"], axis=1)


def synthetic_cases(folder: Path) -> Iterator[Case]:
    for name, matter in (("Covariates drive the errors", True), ("They do not", False)):
        first, second = synthetic_releases(folder / name, persons=10_000, covariates_matter=matter)
        yield name, first, second


def shared_cases(folder: Path) -> Iterator[Case]:
    for name in LINKAGES:
        linkage = "dedupe" if name.endswith("dedupe") else "one_to_one"
        source = Path(os.environ["LINKQA_TEST_DATA"]) / name
        halves = halve(source, folder / name, dedupe=linkage == "dedupe")
        first, second = (study_of(half, linkage=linkage) for half in halves)
        yield name, first, second


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--shared", action="store_true")
    shared = parser.parse_args().shared
    print_heading(
        "Linkage", "Reviews without", "With", "Change", "Strata split", "True cv", "Coverage"
    )
    with tempfile.TemporaryDirectory() as folder:
        for name, first, second in (shared_cases if shared else synthetic_cases)(Path(folder)):
            found = compare(first, second, first_audits=8 if shared else 10, replicates=50)
            before, after = found.without, found.informed
            print_row(
                name,
                f"{before.reviews:,.0f}",
                f"{after.reviews:,.0f}",
                f"{after.reviews / before.reviews - 1:+.0%}",
                f"{found.split:.0%}",
                f"{before.true_cv:.3f}, {after.true_cv:.3f}",
                f"{before.coverage:.1%}, {after.coverage:.1%}",
            )


if __name__ == "__main__":
    main()
