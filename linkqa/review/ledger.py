"""What was sent for review and what came back, as the release's record holds it.

A *unit* is a sampled pair, or a record whose partners are sought. An *assignment* shows one unit to
a reviewer under its own review id. A *verdict* is an event on an assignment: a later one replaces
it in the outcome, and both stay in the record. A unit that an earlier release has answered gets no
assignment.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from linkqa.release.folder import Folder, numbered
from linkqa.release.log import Log

MATCH, NON_MATCH, UNSURE = "match", "non-match", "unsure"
FOUND, NONE = "found", "none"
"""A search ends with partners found, with none, or unsure."""
WITHDRAWN = "withdrawn"
"""Undo on the page: the assignment is outstanding again."""

UNITS_FILE = "units.parquet"
ASSIGNMENTS_FILE = "assignments.parquet"
VERDICTS_FILE = "verdicts.parquet"
SEEN_FILE = "seen.parquet"
EARLIER_FILE = "earlier.parquet"

UNIT_COLUMNS = {
    "unit": "str",
    "kind": "str",
    "stratum": "int64",
    "position": "int64",
    "side": "str",
    "id_l": "str",
    "id_r": "str",
    "source_l": "str",
    "source_r": "str",
    "check_draw": "float64",
    "linked": "str",
}
ASSIGNMENT_COLUMNS = {
    "review_id": "str",
    "unit": "str",
    "batch": "int64",
    "attempt": "int64",
    "reviewer": "str",
    "sheet": "str",
    "proposals": "int64",
}
VERDICT_COLUMNS = {
    "review_id": "str",
    "verdict": "str",
    "partners": "str",
    "comment": "str",
    "reviewer": "str",
    "file": "str",
    "row": "int64",
    "sha256": "str",
    "simulated": "bool",
}
EARLIER_COLUMNS = {
    "unit": "str",
    "reused": "bool",
    "verdict": "str",
    "partners": "str",
    "reviews": "int64",
    "simulated": "bool",
    "release": "str",
    "time": "str",
    "rotation": "float64",
    "seen": "str",
    "inputs": "str",
}

Partner = tuple[str, str]
"""A record's source and id."""


@dataclass(frozen=True)
class Ledger:
    """Each table is in the order in which its rows were logged."""

    units: pd.DataFrame
    assignments: pd.DataFrame
    verdicts: pd.DataFrame
    earlier: pd.DataFrame
    """Copies of the verdicts that earlier releases held on these units."""

    @property
    def simulated(self) -> bool:
        """Whether a table of true pairs gave any verdict that counts, here or earlier."""
        return bool(self.standing["simulated"].any() or self.reused["simulated"].any())

    @property
    def reused(self) -> pd.DataFrame:
        """Those earlier verdicts that count, each with its unit."""
        return self.earlier[self.earlier["reused"]].merge(self.units, on="unit")

    @cached_property
    def standing(self) -> pd.DataFrame:
        """Each assignment's latest verdict, unless that withdrew the one before."""
        latest = self.verdicts.drop_duplicates("review_id", keep="last")
        return latest[latest["verdict"] != WITHDRAWN]

    @cached_property
    def reviews(self) -> pd.DataFrame:
        """Each assignment with its unit and its standing verdict, which is "" while it has none.

        `reviewer` is who it was assigned to, and `answered_by` who gave the verdict.
        """
        standing = self.standing.rename(columns={"reviewer": "answered_by"})
        text = ["verdict", "partners", "answered_by"]
        reviews = self.assignments.merge(self.units, on="unit").merge(
            standing[["review_id", *text, "simulated"]], on="review_id", how="left"
        )
        reviews[text] = reviews[text].fillna("")
        return reviews.assign(simulated=reviews["simulated"].eq(True))


def read_ledger(folder: Folder, log: Log) -> Ledger:
    """The ledger as it stood at the end of `log`."""
    batches = [folder / batch_name(issued.batch) for issued in log.state.batches]
    returns = [folder / returns_name(n) for n, _ in enumerate(log.state.returns, start=1)]
    copies = [folder / name for name in log.files() if name.endswith(f"/{EARLIER_FILE}")]
    return Ledger(
        units=_stacked((batch / UNITS_FILE for batch in batches), UNIT_COLUMNS),
        assignments=_stacked((batch / ASSIGNMENTS_FILE for batch in batches), ASSIGNMENT_COLUMNS),
        verdicts=_stacked((kept / VERDICTS_FILE for kept in returns), VERDICT_COLUMNS),
        earlier=_stacked((one for one in copies if one.parent in batches), EARLIER_COLUMNS),
    )


def contradicts(reviews: pd.DataFrame) -> pd.Series:
    """Whether each `verdict` says that the linker put its pair on the wrong `side`."""
    verdict, side = reviews["verdict"], reviews["side"]
    return ((side == "link") & (verdict == NON_MATCH)) | ((side == "non_link") & (verdict == MATCH))


def batch_name(number: int) -> str:
    """The folder of a batch, within its release."""
    return numbered("batches", number)


def returns_name(number: int) -> str:
    """The folder of the verdicts that one run took in, within its release."""
    return numbered("returns", number)


def typed(table: pd.DataFrame, columns: Mapping[str, str]) -> pd.DataFrame:
    """These columns alone, with their types, however few rows there are."""
    return table[list(columns)].astype(dict(columns)).reset_index(drop=True)


def encode_partners(partners: Iterable[Partner]) -> str:
    """Partners as a verdict holds them: sorted JSON, so that equal answers are equal text."""
    distinct = sorted(set(partners))
    return json.dumps(distinct, ensure_ascii=False) if distinct else ""


def decode_partners(text: str) -> tuple[Partner, ...]:
    """The partners that `encode_partners` was given."""
    return tuple((source, record_id) for source, record_id in json.loads(text or "[]"))


def _stacked(paths: Iterable[Path], columns: Mapping[str, str]) -> pd.DataFrame:
    # A scheduled run may collect hundreds of times, and pandas is slow to open each small file.
    tables = [parquet.ParquetFile(path).read(use_threads=False) for path in paths]
    if not tables:
        return typed(pd.DataFrame(columns=list(columns)), columns)
    stacked: pd.DataFrame = pa.concat_tables(tables, promote_options="permissive").to_pandas()
    return stacked
