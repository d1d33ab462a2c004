"""A study's inputs in an open database, and what ingest and validation have found of them."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import duckdb

from linkqa.core.pairs import Side
from linkqa.frame.engine.database import Database, open_database
from linkqa.frame.engine.disk_columns import DiskColumn
from linkqa.frame.engine.hashed_pairs import HashedPairs
from linkqa.frame.engine.parts import Scan, forget_files
from linkqa.frame.engine.shuffle import Lookup
from linkqa.frame.engine.sql import quote
from linkqa.frame.engine.traits import Traits
from linkqa.frame.inputs.score_bins import LOG_ODDS_BINS, OwnScale, ScoreBins
from linkqa.frame.model import DRAW_VERSION, Frame
from linkqa.frame.reading.input_file import InputFile
from linkqa.frame.reading.labelled import Label
from linkqa.frame.reading.readings import Reading
from linkqa.results.known import KnownInputs
from linkqa.study.model import Study

LINKS_SQL = "SELECT id_l, id_r, source_l, source_r, pass, probability, weight FROM frame.links"
"""Every listed link. It reads no input again."""


@dataclass(frozen=True)
class Attribute:
    """The fields that hold a named column, by "left", "right" or "own".

    `whole` says that the name is one value of the pair, not a field of each record. `readings` are
    known once `settle_readings` has looked at the values.
    """

    fields: Mapping[str, str]
    in_records: bool
    whole: bool = False
    is_source: bool = False
    readings: Mapping[str, Reading] = field(default_factory=dict)

    def cells(self) -> dict[str, str]:
        """SQL for each value as it is written."""
        if self.is_source and not self.in_records:
            return {side: f"source_{side[0]}" for side in self.fields}
        return {side: quote(f"{side}:{name}") for side, name in self.fields.items()}

    def values(self) -> dict[str, str]:
        """SQL for each value as a category, which is NULL where it is missing."""
        return {side: self.readings[side].category(cell) for side, cell in self.cells().items()}

    def differs(self) -> str:
        """SQL for whether the two records' values surely differ."""
        left, right = self.cells().values()
        return self.readings["left"].differs(left, self.readings["right"], right)


@dataclass(frozen=True)
class Carried:
    """The columns that the study needs from its files of pairs.

    A `sided` field becomes "left:<name>" and "right:<name>", and an `own` column "own:<name>".
    """

    sided: tuple[str, ...] = ()
    own: tuple[str, ...] = ()

    def columns(self) -> list[str]:
        sided = [f"{side}:{name}" for name in self.sided for side in ("left", "right")]
        return [*sided, *(f"own:{name}" for name in self.own)]


@dataclass(frozen=True)
class Ingested:
    """The view and the number of rows of each input, and what the pairs carry.

    `stated` has a query for each file of pairs as it stands. `clerk_fields` are kept from the
    pairs, where there are no record files. `labels` are those of the links and the non-links.
    """

    views: Mapping[str, str]
    rows: Mapping[str, int]
    stated: Mapping[str, str]
    several_sources: bool
    has_pass: bool
    attributes: Mapping[str, Attribute]
    carried: Carried
    clerk_fields: tuple[str, ...]
    has_own_scale: bool
    labels: Mapping[str, Label]

    @property
    def sided(self) -> list[str]:
        """The fields that the views of pairs hold for both records."""
        return list(dict.fromkeys([*self.clerk_fields, *self.carried.sided]))


@dataclass(frozen=True)
class Decision:
    """The numbers of links and non-links, and of links that lack something.

    `absent` links are not among the pairs. `unlisted` ones are implied by large clusters.
    In `hashed`, a link is flagged if the file of pairs scores it. Under "non_link" is every row of
    the file that holds the non-links, and `linked` says which of those are links after all.
    """

    links: int
    non_links: int | None
    unscored: int
    absent: int
    unlisted: int
    hashed: Mapping[Side, HashedPairs]
    linked: DiskColumn


@dataclass(eq=False, repr=False)
class Session(Database):
    """The open inputs. Ingest sets `ingested`, validation `decision`, and the cut-off the rest."""

    study: Study
    first_frame: Frame | None
    """For a release that is already drawn, its frame. What that made of the inputs still stands."""
    files: dict[str, InputFile] = field(default_factory=dict)
    sources: tuple[str, str] | None = None
    scans: dict[str, Scan] = field(default_factory=dict)
    """For each file of pairs, what its view holds, as the workers read it."""
    hashed: dict[str, HashedPairs] = field(default_factory=dict)
    listed_links: Lookup | None = None
    """The file of links, while its links are being found among the pairs."""
    adjusted: Counter[str] = field(default_factory=Counter)
    """How many rows were set aside or had their sides exchanged, by the name of the finding."""
    ingested: Ingested = field(init=False)
    decision: Decision = field(init=False)
    own_scale: OwnScale | None = None
    score_bins: ScoreBins = LOG_ODDS_BINS
    cut_off: int = 0
    sampled: dict[Side, DiskColumn] = field(default_factory=dict)
    """Which of each side's hashed pairs are on that side, and outside the cut-off."""
    domains: dict[Side, Traits] = field(default_factory=dict)
    known: KnownInputs | None = None

    def key(self, record: str = "id", source: str = "source") -> str:
        """SQL for one text that identifies a record on its side."""
        return key_sql(record, source, several=self.ingested.several_sources)

    def progress(self) -> float | None:
        """The fraction of the running statement, or pass over hashed pairs, that is done.

        Any thread may ask.
        """
        try:
            percent = self.connection.query_progress()
        except duckdb.ConnectionException:
            return None
        return min(percent / 100, 1.0) if percent >= 0 else self.workers.progress()


@contextmanager
def open_session(
    study: Study, scratch: Path, first: Frame | None = None, draw_version: int = DRAW_VERSION
) -> Iterator[Session]:
    """A release that has a `first` frame keeps that frame's draw rule."""
    version = first.draw_version if first else draw_version
    with open_database(scratch, study.resources, study.inputs.encoding, version) as database:
        try:
            yield Session(**vars(database), study=study, first_frame=first)
        finally:
            forget_files()


def key_sql(record: str, source: str, *, several: bool) -> str:
    return f"({source} || chr(31) || {record})" if several else record
