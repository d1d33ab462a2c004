"""Splink's label format, in which a sample can train or test the next model."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd

from linkqa.core.errors import InputError
from linkqa.core.pairs import IDENTITY, Outcome
from linkqa.review.answers import VERDICT, parse_verdict
from linkqa.review.ledger import MATCH, NON_MATCH, UNSURE
from linkqa.tables.header import fold
from linkqa.tables.label_columns import SCORE, label_columns
from linkqa.tables.numbers import decimal_mark, parse_number
from linkqa.tables.rows import Table, read_rows
from linkqa.tables.totals import find_totals

WEIGHT = "sampling_weight"
_IDENTITY = {
    "source_l": "source_dataset_l",
    "id_l": "unique_id_l",
    "source_r": "source_dataset_r",
    "id_r": "unique_id_r",
}
_WORDS = {MATCH: "1", NON_MATCH: "0", UNSURE: "50%"}


def write_splink_labels(sample: pd.DataFrame, path: Path) -> None:
    """Write the pairs that were judged a match (1.0) or not (0.0), with their sampling weights.

    Unsure pairs are left out, since Splink would count a score of 0.5 as a match.

    Args:
        sample: The reviewed pairs, with their ids, `side`, `outcome` and `sampling_weight`.
        path: The CSV file to write.
    """
    errors = sample["outcome"].isin([Outcome.ERROR, Outcome.PENDING_ERROR])
    decided = errors | sample["outcome"].isin([Outcome.CORRECT, Outcome.PENDING_CORRECT])
    labels = sample[list(_IDENTITY)].rename(columns=_IDENTITY)
    if (sample[["source_l", "source_r"]] == "").all(axis=None):
        labels = labels[["unique_id_l", "unique_id_r"]]
    labels[SCORE] = ((sample["side"] == "link") != errors).astype(float)
    labels[WEIGHT] = sample[WEIGHT]
    # Splink joins on these ids, so they are written exactly as they are.
    labels[decided].to_csv(path, index=False, lineterminator="\n")


def read_splink_labels(path: Path) -> pd.DataFrame:
    """Read labelled pairs in Splink's format.

    Args:
        path: A CSV file, workbook or Parquet file. The ids may be `unique_id_l` and `unique_id_r`,
            or `id_l` and `id_r`. The score may be a label such as `verdict` or `is_match`. A table
            of ids alone lists matches, as it does for Splink.

    Returns:
        A row for each pair, with `id_l`, `id_r`, `source_l`, `source_r`, `clerical_match_score` and
        `sampling_weight`, which is NaN where it is not given.

    Raises:
        InputError: If a row lacks an id or a score from 0 to 1. The message gives the row.
    """
    table = without_totals(_read_table(path))
    names = {ours: table.find(theirs) or ours for ours, theirs in _IDENTITY.items()}
    if not (table.find(names["id_l"]) and table.find(names["id_r"])):
        raise InputError(f"{path.name} needs the columns unique_id_l and unique_id_r.")
    labels = pd.DataFrame({ours: table.column(name) for ours, name in names.items()}, dtype="str")
    rows = [row.number for row in table.rows]
    named = label_columns(table, of_linker=False)
    if score := table.find(SCORE) or table.find(VERDICT) or (named[0] if len(named) == 1 else None):
        cells = [_WORDS.get(parse_verdict(cell) or "", cell) for cell in table.column(score)]
        labels[SCORE] = _numbers(path, score, rows, cells)
    elif set(map(fold, table.columns)) <= {"", WEIGHT, *map(fold, names.values())}:
        labels[SCORE] = 1.0
    else:
        raise InputError(f"{path.name} has no column named {SCORE}. Give its labels that name.")
    labels[WEIGHT] = _numbers(path, WEIGHT, rows, table.column(WEIGHT))
    faults = {
        "lacks an id": (labels[["id_l", "id_r"]] == "").any(axis=1),
        f"has no {score} from 0 to 1": ~labels[SCORE].between(0, 1),
        f"has a {WEIGHT} below 0": labels[WEIGHT] < 0,
    }
    for fault, where in faults.items():
        if where.any():
            row = rows[int(where.to_numpy().argmax())]
            raise InputError(f"{path.name}: row {row:,} {fault}. Mend or remove it.")
    return labels[[*IDENTITY, SCORE, WEIGHT]]


def without_totals(table: Table) -> Table:
    """The table less any rows of totals that a spreadsheet added."""
    columns = range(len(table.columns))
    marks = [decimal_mark(row.cells[index] for row in table.rows) for index in columns]
    totals = find_totals((row.cells for row in table.rows), marks)
    rows = (row for index, row in enumerate(table.rows) if index not in totals)
    return replace(table, rows=tuple(rows))


def _read_table(path: Path) -> Table:
    try:
        return read_rows(path, ["unique_id_l", "unique_id_r"])
    except InputError as fault:
        with suppress(InputError):
            return read_rows(path, ["id_l", "id_r"])
        raise fault from None


def _numbers(path: Path, name: str, rows: list[int], cells: list[str]) -> "pd.Series[float]":
    mark, numbers = decimal_mark(cells), []
    for row, cell in zip(rows, cells, strict=True):
        try:
            numbers.append(parse_number(cell, mark=mark))
        except ValueError as fault:
            raise InputError(f"{path.name}: the {name} in row {row:,} {fault}.") from None
    return pd.Series(numbers, dtype=float)
