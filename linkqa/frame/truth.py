"""Simulated verdicts: a table of true pairs stands in for the clerks."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from linkqa.core.arrays import Mask
from linkqa.core.pairs import IDENTITY
from linkqa.estimation.records import Record
from linkqa.frame.drawing.search import ends_sql
from linkqa.frame.engine.database import plain_failures
from linkqa.frame.engine.sql import literals, names, parquet
from linkqa.frame.inputs.pair_tables import with_keys
from linkqa.frame.inputs.records import records_sql
from linkqa.frame.inputs.session import Session
from linkqa.frame.inputs.sources import FILES, first_sources, open_records
from linkqa.frame.known.tables import refuse_altered_ids
from linkqa.frame.known.truth import check_truth, store_truth
from linkqa.frame.model import RESERVE, Frame
from linkqa.study.model import Study

_DEPTH = 2000
"""The pairs of each stratum by which the table is read."""

_PARTNERS = "SELECT unit, other_source, other_id FROM ({ends}) JOIN searched USING (id, source)"
# A truth for a linkage across sources may leave out the pairs within one.
_DUPLICATES = """
    SELECT DISTINCT unit, other_source, other_id FROM ({ends}) AS far JOIN (
        SELECT unit, other_id AS id, other_source AS source, id AS own_id, source AS own_source
        FROM ({ends}) JOIN searched USING (id, source) WHERE other_source <> source
    ) USING (id, source) WHERE other_source = own_source AND other_id <> own_id
"""


class Truth:
    """A table of true pairs that has been read and checked. The study's pairs are not read."""

    def __init__(self, session: Session, path: Path, *, several: bool) -> None:
        self._session, self.path, self._several = session, path, several

    def check(self, links: pd.DataFrame) -> None:
        """Refuse the table unless it could rightly answer for these links, with their `weight`."""
        session = self._session
        session.connection.register("some_links", links)
        with plain_failures(session.scratch):
            check_truth(session, self.path, "FROM some_links", several=self._several)

    def is_match(self, pairs: pd.DataFrame) -> Mask:
        """Whether each row of some pairs' ids and sources is a true pair."""
        session, asked = self._session, pairs[list(IDENTITY)].astype("str")
        session.connection.register("asked", asked.assign(turn=np.arange(len(pairs))))
        keyed = with_keys(session, "FROM asked", several=self._several)
        on = names(IDENTITY) if self._several else "id_l, id_r"
        with plain_failures(session.scratch):
            refuse_altered_ids(session, self.path, f"({keyed})", "frame.truth")
            found = session.rows(f"SELECT turn FROM ({keyed}) SEMI JOIN frame.truth USING ({on})")
        return np.isin(np.arange(len(pairs)), [turn for (turn,) in found])

    def partners(self, units: pd.DataFrame) -> dict[str, tuple[Record, ...]]:
        """Find every true partner of some searched records, as a perfect search would.

        Args:
            units: Each record's `unit`, `side`, `id_l` and `source_l`.

        Returns:
            For each unit, the source and id of its partners, in order.
        """
        session, linkage = self._session, self._session.study.linkage
        partners: dict[str, set[Record]] = {unit: set() for unit in units["unit"]}
        if partners:
            searched = units[["unit", "id_l", "source_l"]].astype("str")
            session.connection.register(
                "searched", searched.set_axis(["unit", "id", "source"], axis=1)
            )
            ends = ends_sql("FROM frame.truth", linkage, units["side"].iloc[0])
            queries = [_PARTNERS, _DUPLICATES] if linkage.across_sources else [_PARTNERS]
            with plain_failures(session.scratch):
                found = session.rows(" UNION ALL ".join(queries).format(ends=ends))
            for unit, source, id_ in found:
                partners[unit].add((source, id_))
        return {unit: tuple(sorted(found)) for unit, found in partners.items()}


@contextmanager
def open_truth(study: Study, path: Path, frame: Frame, scratch: Path) -> Iterator[Truth]:
    """Read a table of true pairs.

    Args:
        study: The study, for its kind of linkage and the names of its ids.
        path: The table.
        frame: The release's first frame. Its reserve shows which way round the table lists its
            pairs, so every run reads the table the same way.
        scratch: A folder for temporary files.

    Yields:
        The truth, which no longer needs the frame's folder.

    Raises:
        InputError: The table could not answer the reviews rightly.
    """
    with open_records(study, scratch, frame) as session:
        reserve = f"FROM {parquet(frame.folder / RESERVE)}"
        several = frame.several_sources or _has_several_sources(session, reserve)
        drawn = f"{reserve} WHERE side = 'link' AND position < {_DEPTH}"
        session.store("drawn_links", f"SELECT {names(IDENTITY)}, weight, stratum, position {drawn}")
        links = "FROM frame.drawn_links"
        store_truth(session, path, links, first_sources(session), several=several)
        check_truth(session, path, links, several=several, evenly=_evenly(frame))
        yield Truth(session, path, several=several)


def _evenly(frame: Frame) -> str:
    """A condition for the same share of each stratum of links, since the reserve favours errors."""
    sizes = [one.population for one in frame.strata if one.side == "link"]
    share = min(frame.depth, _DEPTH) / max([1, *sizes])
    return f"position < [{literals(round(share * size) for size in sizes)}][stratum + 1]"


def _has_several_sources(session: Session, reserve: str) -> bool:
    """A lost partner may be in a source from which no pair was drawn, so records count too."""
    sides = [f"SELECT source_{side[0]} AS source {reserve}" for side in FILES]
    if session.study.linkage.one_file:
        sides = [" UNION ALL ".join(sides)]
    if session.study.inputs.left:
        sides += {records_sql(session, side) for side in FILES}
    return any(session.count(f"SELECT min(source) <> max(source) FROM ({one})") for one in sides)
