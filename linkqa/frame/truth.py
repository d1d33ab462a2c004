"""Simulated verdicts: a table of true pairs stands in for the clerks.

Give every batch the release's first frame. Its reserve shows which way round the table lists its
pairs, so the table is then read the same way each time.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from linkqa.core.arrays import Mask
from linkqa.core.pairs import IDENTITY
from linkqa.estimation.records import Record
from linkqa.frame.drawing.search import ends_sql
from linkqa.frame.engine.sql import names
from linkqa.frame.inputs.pair_tables import with_keys
from linkqa.frame.inputs.records import record_role, records_view
from linkqa.frame.inputs.session import Session
from linkqa.frame.inputs.sources import first_sources, open_records
from linkqa.frame.known.tables import refuse_altered_ids, refuse_partial_truth
from linkqa.frame.known.truth import store_truth
from linkqa.frame.model import Frame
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


def is_match(study: Study, truth: Path, pairs: pd.DataFrame, frame: Frame, scratch: Path) -> Mask:
    """Say whether each of some pairs is in the truth. The study's pairs are not read.

    Args:
        study: The study, for its kind of linkage and the names of its ids.
        truth: The table of true pairs.
        pairs: The pairs' ids and sources.
        frame: The release's first frame.
        scratch: A folder for temporary files.

    Returns:
        True or False for each row of `pairs`.
    """
    asked = pairs[list(IDENTITY)].astype("str")
    with open_records(study, scratch, frame) as session:
        several = _register_links(session, frame, asked)
        store_truth(session, truth, "FROM drawn_links", ("", ""), several=several)
        session.connection.register("asked", asked.assign(turn=np.arange(len(pairs))))
        keyed = with_keys(session, "FROM asked", several=several)
        on = names(IDENTITY) if several else "id_l, id_r"
        refuse_altered_ids(session, truth, f"({keyed})", "frame.truth")
        refuse_partial_truth(session, truth, "FROM drawn_links", several=several)
        found = session.rows(f"SELECT turn FROM ({keyed}) SEMI JOIN frame.truth USING ({on})")
    return np.isin(np.arange(len(pairs)), [turn for (turn,) in found])


def true_partners(
    study: Study, truth: Path, units: pd.DataFrame, frame: Frame, scratch: Path
) -> dict[str, tuple[Record, ...]]:
    """Find every true partner of some searched records, as a perfect search would.

    Args:
        study: The study, whose record files are read.
        truth: The table of true pairs.
        units: Each record's `unit`, `side`, `id_l` and `source_l`.
        frame: The release's first frame.
        scratch: A folder for temporary files.

    Returns:
        For each unit, the source and id of its partners, in order.
    """
    partners: dict[str, set[Record]] = {unit: set() for unit in units["unit"]}
    if partners:
        with open_records(study, scratch, frame) as session:
            searched = units[["unit", "id_l", "source_l"]].astype("str")
            session.connection.register(
                "searched", searched.set_axis(["unit", "id", "source"], axis=1)
            )
            several = _register_links(session, frame) or _records_have_several_sources(session)
            store_truth(session, truth, "FROM drawn_links", first_sources(session), several=several)
            ends = ends_sql("FROM frame.truth", study.linkage, units["side"].iloc[0])
            queries = [_PARTNERS, _DUPLICATES] if study.linkage.across_sources else [_PARTNERS]
            for unit, source, id_ in session.rows(" UNION ALL ".join(queries).format(ends=ends)):
                partners[unit].add((source, id_))
    return {unit: tuple(sorted(found)) for unit, found in partners.items()}


def _register_links(session: Session, frame: Frame, *asked: pd.DataFrame) -> bool:
    """Make the reserve's links `drawn_links`, and say whether a side has several sources."""
    drawn = frame.reserve([*IDENTITY, "side", "weight"], depth=_DEPTH)
    session.connection.register("drawn_links", drawn[drawn["side"] == "link"])
    sources = pd.concat([drawn, *asked])[["source_l", "source_r"]]
    sides = [sources] if session.study.linkage.one_file else [sources[end] for end in sources]
    return frame.several_sources or any(len(set(side.to_numpy().ravel())) > 1 for side in sides)


def _records_have_several_sources(session: Session) -> bool:
    """A lost partner may be in a source from which no pair was drawn."""
    roles = {record_role(session, "left"), record_role(session, "right")}
    return any(
        session.count(f"SELECT min(source) <> max(source) FROM {records_view(session, role)}")
        for role in roles
    )
