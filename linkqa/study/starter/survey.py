"""What the opening rows of a linker's files show: their columns, and how their ids behave."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from linkqa.errors import InputError
from linkqa.frame import cells
from linkqa.frame.files import InputFile, open_file, read_errors, select_rows
from linkqa.frame.session import Session
from linkqa.frame.sql import quote
from linkqa.study.starter.linkers import USUAL_IDS, Convention, recognise

SAMPLE_ROWS = 200_000
_SAMPLE_IDS = 1000


@dataclass(frozen=True, eq=False)
class Pairs:
    """A file of pairs and its opening `rows`.

    They have `id_l`, `id_r`, `source_l`, `source_r`, `probability` and `weight`, and "yes:<name>"
    for each column that was asked about as a decision.
    """

    file: InputFile
    convention: Convention
    rows: pd.DataFrame

    def is_yes_or_no(self, name: str) -> bool:
        return bool(self.rows[f"yes:{name}"].notna().all())


def open_given(session: Session, path: Path, expected: Sequence[str] = ()) -> InputFile:
    """A file that was named on the command line, so that no study file can be at fault."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    return open_file(session, path, expected)


def open_table(session: Session, path: Path, ids: tuple[str, str] | None = None) -> InputFile:
    """A file's columns, under any title."""
    file = open_given(session, path, ids or ())
    if file.layouts and not recognise(file.columns, ids):
        for usual in USUAL_IDS:
            with suppress(InputError):
                return open_file(session, path, usual)
    return file


def survey_pairs(
    session: Session, file: InputFile, convention: Convention, decisions: Sequence[str] = ()
) -> Pairs:
    by_row = convention.counts_rows
    wanted = {
        "id_l": cells.identifier(file.require(convention.id_l, "--ids"), row_number=by_row),
        "id_r": cells.identifier(file.require(convention.id_r, "--ids"), row_number=by_row),
        "source_l": cells.text(file.column("source_dataset_l")),
        "source_r": cells.text(file.column("source_dataset_r")),
        "probability": cells.number(file.column(convention.probability)),
        "weight": cells.number(file.column(convention.weight)),
    }
    wanted |= {f"yes:{name}": cells.yes_or_no(file.require(name, name)) for name in decisions}
    with read_errors(file.source):
        query = f"{select_rows(session, file, wanted)} LIMIT {SAMPLE_ROWS}"
        rows = session.connection.execute(query).df()
    if rows.empty:
        raise InputError(f"{file.source.name} has a header but no pairs. Export it again.")
    return Pairs(file, convention, rows)


def id_shares(session: Session, file: InputFile, ids: "pd.Series[str]") -> dict[str, float]:
    """For each named column of a file of records, the share of some pairs' ids that it holds.

    Leading zeros are ignored here, so that the run can name their loss as the fault that it is.
    """
    named = {place: name for place, name in enumerate(file.columns) if name}
    wanted = {f"c{place}": cells.loose(cells.text(file.column_at(place))) for place in named}
    distinct = ids.dropna().drop_duplicates()
    sample = distinct.iloc[:: max(1, len(distinct) // _SAMPLE_IDS)]
    session.connection.register("sample", sample.astype("str").to_frame("id"))
    with read_errors(file.source):
        records = select_rows(session, file, wanted)
        held = ", ".join(
            f"avg(({cells.loose('id')} IN (SELECT {quote(key)} FROM records) IS TRUE)::INT)"
            for key in wanted
        )
        shares = session.rows(
            f"WITH records AS NOT MATERIALIZED ({records}) SELECT {held} FROM sample"
        )
    return {name: share or 0.0 for name, share in zip(named.values(), shares[0], strict=True)}


def looks_like_one_file(rows: pd.DataFrame) -> bool:
    """Whether the two ids of a pair come from one file, as in a dedupe.

    A linker that pairs a file with itself lists each pair once, always in the same order, and
    meets many records on both sides. Two files that share ids show no such order.
    """
    if rows["source_l"].notna().any():
        sides = [set(rows[name].dropna()) for name in ("source_l", "source_r")]
        return bool(sides[0] & sides[1]) or len(sides[0] | sides[1]) > 2
    left, right = rows["id_l"].fillna(""), rows["id_r"].fillna("")
    numbers = [pd.to_numeric(side, errors="coerce") for side in (left, right)]
    orders = [left < right, left > right, numbers[0] < numbers[1], numbers[0] > numbers[1]]
    return bool(left.isin(right).any()) and any(order.all() for order in orders)


def links_per_record(links: pd.DataFrame) -> float:
    """The mean number of links of a linked record, on the side where it is larger."""
    return len(links) / max(min(links["id_l"].nunique(), links["id_r"].nunique()), 1)
