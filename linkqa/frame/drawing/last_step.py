"""What the frame keeps so that the linker's last step can be taken again at other thresholds.

Only pairs at or above the lowest threshold are needed, and that is set so as to keep them few.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from linkqa.frame.drawing.resolved_rivals import keep_rivals
from linkqa.frame.engine.disk_columns import BLOCK_ROWS, Block, in_blocks
from linkqa.frame.engine.fingerprints import hash_texts
from linkqa.frame.engine.hashed_pairs import KEYS, HashedPairs
from linkqa.frame.inputs.session import Session
from linkqa.frame.model import CLUSTER_MEMBERS, LAST_STEP, Frame, LastStep
from linkqa.frame.strata.stratify import Stratification
from linkqa.results.breakdowns import StepName

MOST_ADDED_PAIRS = 1_000_000
MOST_ADDED_PER_LINK = 0.5
"""Thresholds are tried downwards until more non-links reach one than the larger limit allows."""

_MEMBER = {"key": "u8", "cluster": "u8", "source": "u8", "is_right": "?"}


def keep_last_step(session: Session, stratified: Stratification, frame: Frame) -> LastStep | None:
    """Find what the linker does after its threshold, and write what it takes to do that again.

    Returns None where it does nothing more, no pair has a score, or the release began without one.
    """
    if session.first_frame and not session.first_frame.last_step:
        return None
    study, pairs = session.study, session.decision.hashed.get("non_link")
    inputs, resolves = study.inputs, any(study.linkage.one_partner)
    by_threshold = (inputs.threshold, inputs.weight_threshold, inputs.score_threshold)
    if pairs is None or not (inputs.clusters or resolves) or set(by_threshold) != {None}:
        return None
    lowest = _lowest_bin(session, pairs)
    if lowest is None:
        return None
    step: StepName | None = "clusters"
    if inputs.clusters and (not resolves or frame.findings.records_linked_twice):
        _keep_clustered(session, pairs, lowest, frame.folder)
    else:
        step = keep_rivals(session, stratified, lowest, frame.folder)
    return LastStep(step=step, lowest=session.score_bins.edges[lowest - 2]) if step else None


def _lowest_bin(session: Session, pairs: HashedPairs) -> int | None:
    """The bin of the lowest threshold that is tried. Bin 2 is the first with a lower edge."""
    bins, size = session.score_bins, len(session.score_bins.edges) + 2

    linked = session.decision.linked

    def count(part: int) -> Block:
        return np.bincount(in_blocks(bins.of, pairs["weight"][part])[~linked[part]], None, size)

    reaching = np.cumsum(np.sum(session.workers.map(count, pairs.parts), axis=0)[::-1])[::-1]
    most = max(MOST_ADDED_PAIRS, MOST_ADDED_PER_LINK * (pairs.size - reaching[0]))
    is_scored = reaching[1] or session.exists("FROM frame.links WHERE weight IS NOT NULL")
    few = np.flatnonzero(reaching[2:] <= most)
    return int(few[0]) + 2 if is_scored and len(few) else None


def _keep_clustered(session: Session, pairs: HashedPairs, lowest: int, out: Path) -> None:
    """The pairs that join clusters, and the present clusters. Each revision clusters again."""

    def edges() -> Iterator[pa.Table]:
        for part in pairs.parts:
            weight, linked = pairs["weight"][part], session.decision.linked[part]
            level = session.score_bins.of(np.where(np.isnan(weight) & linked, np.inf, weight))
            kept = np.flatnonzero(level >= lowest)
            keys = {key: pairs[key][part].take(kept) for key in KEYS}
            yield pa.table(keys | {"level": level.take(kept)})

    def members() -> Iterator[pa.Table]:
        side = "false" if session.study.linkage.one_file else "side = 'right'"
        query = f"SELECT key, cluster::VARCHAR AS cluster, source, {side} AS is_right"
        query += " FROM frame.members"
        if session.study.linkage.across_sources:
            records = f"frame.{'left' if session.study.inputs.left else 'clusters'}_records"
            alone = f"SELECT {session.key()} AS key, source FROM {records}"
            query += f""" UNION ALL SELECT key, key, source, false
                FROM ({alone}) ANTI JOIN frame.members USING (key)"""
        yield pa.table({name: np.empty(0, kind) for name, kind in _MEMBER.items()})
        for batch in session.connection.sql(query).to_arrow_reader(BLOCK_ROWS):
            hashes = {name: hash_texts(batch[name]) for name in ("key", "cluster", "source")}
            yield pa.table(hashes | {"is_right": batch["is_right"]})

    _write(edges(), out / LAST_STEP)
    _write(members(), out / CLUSTER_MEMBERS)


def _write(tables: Iterator[pa.Table], path: Path) -> None:
    first = next(tables)
    with pq.ParquetWriter(path, first.schema, use_dictionary=False) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)
