"""The clusters after review: settled persons stand alone, and confirmed false links are cut."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from linkqa.estimation.records import Match, Record
from linkqa.frame.engine.regroup import regroup
from linkqa.frame.engine.sql import parquet
from linkqa.frame.inputs.session import Session
from linkqa.frame.members import CLUSTER_PAIRS, CLUSTERS
from linkqa.frame.model import LARGE_CLUSTERS, Frame
from linkqa.results.inputs import CorrectedClusters

CORRECTED_CLUSTERS = "corrected_clusters.parquet"
SEPARATED_LINKS = "separated_links.parquet"

_TOUCHED = """
    SELECT *, row_number() OVER (ORDER BY source, id) - 1 AS number,
        dense_rank() OVER (ORDER BY cluster) - 1 AS cluster_number
    FROM frame.before SEMI JOIN (FROM frame.before SEMI JOIN judged_records USING (source, id))
    USING (cluster)
"""
_NUMBERED = """
    SELECT one.number AS one, other.number AS other FROM {pairs} AS pair
    JOIN frame.touched AS one ON one.id = pair.id_l AND one.source = pair.source_l
    JOIN frame.touched AS other ON other.id = pair.id_r AND other.source = pair.source_r
    ORDER BY pair.weight DESC, one, other
"""
# A group that is just as it was keeps the linker's name for it. Any other gets a new one.
_CHANGED = """
    SELECT source, id, part, is_new, is_joined, settled,
        'corrected-' || dense_rank() OVER (PARTITION BY is_new ORDER BY part) AS name
    FROM (
        SELECT *, min(cluster_number) OVER parts <> max(cluster_number) OVER parts AS is_joined,
            is_joined OR count(*) OVER parts <> size AS is_new
        FROM frame.touched JOIN regrouped USING (number) WINDOW parts AS (PARTITION BY part)
    )
"""
_AFTER = """
    SELECT source, id, file, label, is_joined,
        CASE WHEN is_new THEN name ELSE coalesce(label, 'alone-' || replace(cluster, chr(31), ':'))
        END AS cluster_id,
        CASE WHEN settled THEN 'settled' WHEN is_joined THEN 'joined' WHEN is_new THEN 'cut'
        ELSE 'unchanged' END AS review_status
    FROM frame.before LEFT JOIN frame.changed USING (source, id)
"""
_WRITTEN = """
    SELECT id AS unique_id, source AS source_dataset, cluster_id, label AS linker_cluster_id,
        review_status FROM frame.after ORDER BY source, id
"""
_COUNTS = """
    SELECT count(*), count_if(review_status = 'settled'), count_if(review_status = 'cut'),
        count_if(review_status = 'joined'), (SELECT count(*) FROM frame.separated),
        (SELECT count(*) FROM frame.joining)
    FROM (SELECT DISTINCT cluster_id, review_status FROM frame.after)
"""
# Each member is linked to its cluster's first record or, where no link can join those two, to the
# first record to which one can.
_JOINING = """
    WITH member AS (
        SELECT cluster_id, {kind} AS kind, (file, source, id) AS record FROM frame.after
        WHERE is_joined OR {is_large}
    ),
    first AS (
        SELECT cluster_id, min(record) AS hub, min_by(kind, record) AS hub_kind
        FROM member GROUP BY ALL
    ),
    second AS (
        SELECT cluster_id, min(record) AS other_hub FROM member JOIN first USING (cluster_id)
        WHERE kind <> hub_kind GROUP BY ALL
    ),
    joined AS (
        SELECT record, if(kind = hub_kind, other_hub, hub) AS other
        FROM member JOIN first USING (cluster_id) JOIN second USING (cluster_id)
    )
    SELECT l[3] AS id_l, r[3] AS id_r, l[2] AS source_l, r[2] AS source_r
    FROM (SELECT least(record, other) AS l, greatest(record, other) AS r FROM joined)
    EXCEPT SELECT id_l, id_r, source_l, source_r FROM judged
"""
_SEPARATED = """
    SELECT judged.* FROM judged
    JOIN frame.changed AS one ON one.id = id_l AND one.source = source_l
    JOIN frame.changed AS other ON other.id = id_r AND other.source = source_r
    WHERE one.part <> other.part AND review_status <> 'false'
"""
_MENDED = """
    FROM judged ANTI JOIN frame.separated USING (id_l, id_r, source_l, source_r)
    UNION ALL BY NAME
    SELECT *, 'joining' AS review_status, false AS lost_by_blocking, 0::DOUBLE AS analysis_weight
    FROM frame.joining
"""


@dataclass(frozen=True)
class Verdicts:
    """What the review showed: whole `persons`, and pairs that are matches or are not."""

    persons: Sequence[Collection[Record]]
    matches: Sequence[Match]
    non_matches: Sequence[Match]


def correct_clusters(
    session: Session, frame: Frame, verdicts: Verdicts, out: Path
) -> CorrectedClusters:
    """Write every record with its corrected cluster.

    The view `judged` must hold the links. This defines `frame.mended` as the links whose connected
    components are the corrected clusters. It lacks those that cross a cut, which are written apart,
    and has enough more to hold together a cluster that was joined or is too large to list.
    """
    session.define("before", f"FROM {parquet(frame.folder / CLUSTERS)}")
    judged = {one for group in vars(verdicts).values() for records in group for one in records}
    records = pd.DataFrame(sorted(judged), columns=["source", "id"], dtype="str")
    session.connection.register("judged_records", records)
    session.store("touched", _TOUCHED)
    session.connection.register("regrouped", _regrouped(session, frame, verdicts))
    session.store("changed", _CHANGED)
    session.store("after", _AFTER)
    session.save(_WRITTEN, out / CORRECTED_CLUSTERS)
    linkage, is_large = session.study.linkage, "false"
    if (frame.folder / LARGE_CLUSTERS).exists():
        is_large = (
            f"(source, id) IN (SELECT (source, id) FROM {parquet(frame.folder / LARGE_CLUSTERS)})"
        )
    kind = "source" if linkage.across_sources else "(source, id)" if linkage.one_file else "file"
    session.store("joining", _JOINING.format(kind=kind, is_large=is_large))
    session.store("separated", _SEPARATED)
    session.save("FROM frame.separated ORDER BY ALL", out / SEPARATED_LINKS)
    session.define("mended", _MENDED)
    counts = zip(CorrectedClusters.model_fields, session.rows(_COUNTS)[0], strict=True)
    return CorrectedClusters(**dict(counts))


def _regrouped(session: Session, frame: Frame, verdicts: Verdicts) -> pd.DataFrame:
    """The new `part` of each record in a cluster that a verdict touches."""
    cluster = session.table("SELECT cluster_number FROM frame.touched ORDER BY number")
    scored = session.table(_NUMBERED.format(pairs=parquet(frame.folder / CLUSTER_PAIRS)))
    judged = "SELECT source, id, number FROM frame.touched NATURAL JOIN judged_records"
    number = {(source, id_): n for source, id_, n in session.rows(judged)}
    persons = [sorted(number[one] for one in person) for person in verdicts.persons]
    part = regroup(
        cluster.to_numpy(np.int64).ravel(),
        scored.to_numpy(np.int64),
        persons=persons,
        matches=sorted((number[one], number[other]) for one, other in verdicts.matches),
        non_matches=[(number[one], number[other]) for one, other in verdicts.non_matches],
    )
    settled = np.isin(range(len(part)), [one for person in persons for one in person])
    return pd.DataFrame({"number": range(len(part)), "part": part, "settled": settled})
