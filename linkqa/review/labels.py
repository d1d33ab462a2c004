"""Splink's label format, in which a sample can train or test the next model."""

import csv
from pathlib import Path

import pandas as pd

from linkqa.errors import InputError
from linkqa.review.answers import parse_verdict
from linkqa.review.ledger import MATCH, NON_MATCH, UNSURE
from linkqa.sampling.strata import Outcome
from linkqa.tables.numbers import decimal_mark, parse_number
from linkqa.tables.rows import read_rows

SCORE = "clerical_match_score"
WEIGHT = "sampling_weight"
_IDENTITY = {
    "source_l": "source_dataset_l",
    "id_l": "unique_id_l",
    "source_r": "source_dataset_r",
    "id_r": "unique_id_r",
}
_WORDS = {MATCH: 1.0, NON_MATCH: 0.0, UNSURE: 0.5}


def write_splink_labels(sample: pd.DataFrame, path: Path) -> None:
    """Write the pairs that were judged a match (1.0) or not (0.0), with their sampling weights.

    Unsure pairs are left out, since Splink would count a score of 0.5 as a match.
    """
    errors = sample["outcome"].isin([Outcome.ERROR, Outcome.PENDING_ERROR])
    decided = errors | sample["outcome"].isin([Outcome.CORRECT, Outcome.PENDING_CORRECT])
    labels = sample[list(_IDENTITY)].rename(columns=_IDENTITY)
    if (sample[["source_l", "source_r"]] == "").all(axis=None):
        labels = labels[["unique_id_l", "unique_id_r"]]
    labels[SCORE] = ((sample["side"] == "link") != errors).astype(float)
    labels[WEIGHT] = sample[WEIGHT]
    # Splink joins on these ids, so they are written exactly as they are.
    labels[decided].to_csv(path, index=False, lineterminator="\n", quoting=csv.QUOTE_MINIMAL)


def read_splink_labels(path: Path) -> pd.DataFrame:
    """id_l, id_r, source_l, source_r, clerical_match_score and sampling_weight (NaN if not given).

    A table with no score column lists matches, as it does for Splink.
    """
    with path.open("rb") as file:
        is_parquet = file.read(4) == b"PAR1"
    rows, cells = _parquet_cells(path) if is_parquet else _sheet_cells(path)
    blank = [""] * len(rows)
    labels = pd.DataFrame(
        {ours: cells.get(theirs, blank) for ours, theirs in _IDENTITY.items()}, dtype="str"
    )
    scores = [_WORDS.get(parse_verdict(cell) or "", cell) for cell in cells.get(SCORE, [])]
    labels[SCORE] = _numbers(path, SCORE, rows, list(map(str, scores))) if SCORE in cells else 1.0
    labels[WEIGHT] = _numbers(path, WEIGHT, rows, cells.get(WEIGHT, blank))
    faults = {
        "lacks an id": (labels[["id_l", "id_r"]] == "").any(axis=1),
        f"has no {SCORE} from 0 to 1": ~labels[SCORE].between(0, 1),
        f"has a {WEIGHT} that is not above 0": labels[WEIGHT] <= 0,
    }
    for fault, where in faults.items():
        if where.any():
            row = rows[int(where.to_numpy().argmax())]
            raise InputError(f"{path.name}: row {row:,} {fault}. Mend or remove it.")
    return labels[["id_l", "id_r", "source_l", "source_r", SCORE, WEIGHT]]


def _sheet_cells(path: Path) -> tuple[list[int], dict[str, list[str]]]:
    table = read_rows(path, ["unique_id_l", "unique_id_r"])
    present = filter(table.find, [*_IDENTITY.values(), SCORE, WEIGHT])
    return [row.number for row in table.rows], {name: table.column(name) for name in present}


def _parquet_cells(path: Path) -> tuple[list[int], dict[str, list[str]]]:
    try:
        table = pd.read_parquet(path, dtype_backend="pyarrow").rename(columns=str.lower)
    except (OSError, ValueError):
        raise InputError(f"{path.name} is a damaged Parquet file. Write it again.") from None
    if not {"unique_id_l", "unique_id_r"} <= set(table.columns):
        raise InputError(f"{path.name} needs Splink's columns unique_id_l and unique_id_r.")
    present = [name for name in [*_IDENTITY.values(), SCORE, WEIGHT] if name in table]
    cells = {name: table[name].astype("str").fillna("").tolist() for name in present}
    return list(range(1, len(table) + 1)), cells


def _numbers(path: Path, name: str, rows: list[int], cells: list[str]) -> "pd.Series[float]":
    mark, numbers = decimal_mark(cells), []
    for row, cell in zip(rows, cells, strict=True):
        try:
            numbers.append(parse_number(cell, mark=mark))
        except ValueError as fault:
            raise InputError(f"{path.name}: the {name} in row {row:,} {fault}.") from None
    return pd.Series(numbers, dtype=float)
