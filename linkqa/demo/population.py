"""A whole synthetic linkage on disk: two files of records, scored pairs, links and the truth."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from linkqa.demo.linker import decide, score_pairs
from linkqa.demo.persons import census_records, make_persons, register_records, updated

CHANGED = 0.03


def make_linkage(
    folder: Path, *, persons: int, rng: np.random.Generator, covariates_matter: bool = True
) -> None:
    """Write a fictional linkage: pairs.parquet, links.csv, left.csv, right.csv and truth.csv.

    Args:
        folder: Where to write them.
        persons: About how many people the files describe.
        rng: The source of all randomness.
        covariates_matter: Whether false links gather in one `region`, and missed matches in one
            mode of `collection`. Otherwise as many of each fall on persons picked at random.
    """
    everyone = make_persons(persons, rng, covariates_matter=covariates_matter)
    left = census_records(everyone, rng, covariates_matter=covariates_matter)
    right = register_records(everyone, rng)
    _link(folder, left, right, rng)


def make_series(folders: Sequence[Path], *, persons: int, rng: np.random.Generator) -> None:
    """Write successive deliveries of one linkage, each as `make_linkage` does.

    From one to the next, CHANGED of the records of each file gain a new name or address.
    """
    everyone = make_persons(persons, rng, covariates_matter=True)
    left = census_records(everyone, rng, covariates_matter=True)
    right = register_records(everyone, rng)
    for folder in folders:
        _link(folder, left, right, rng)
        left, right = (updated(records, CHANGED, rng) for records in (left, right))


def _link(folder: Path, left: pd.DataFrame, right: pd.DataFrame, rng: np.random.Generator) -> None:
    pairs = score_pairs(left, right, rng)
    truth = left.merge(right, on="person", suffixes=("_l", "_r"))[["unique_id_l", "unique_id_r"]]

    folder.mkdir(parents=True, exist_ok=True)
    pairs.to_parquet(folder / "pairs.parquet", index=False)
    tables = {
        "links": decide(pairs),
        "left": left.drop(columns="person"),
        "right": right.drop(columns="person"),
        "truth": truth.set_axis(["id_l", "id_r"], axis="columns"),
    }
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False, lineterminator="\n")
