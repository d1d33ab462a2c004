"""What the frame keeps so that the linker's last step can be taken again at other thresholds.

Only pairs at or above the lowest threshold are needed, and that is set so as to keep them few.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from linkqa.core.arrays import Mask
from linkqa.core.pairs import Side
from linkqa.frame.engine.disk_columns import BLOCK_ROWS, Block, rows_of
from linkqa.frame.engine.fingerprints import Index, distinct, hash_texts
from linkqa.frame.engine.hashed_pairs import KEYS, HashedPairs, combined, rows_among
from linkqa.frame.engine.rival_links import Priorities, best_first, best_of_both
from linkqa.frame.inputs.session import Session
from linkqa.frame.model import CLUSTER_MEMBERS, LAST_STEP, Frame, LastStep
from linkqa.frame.strata.placement import UNSAMPLED, Placement
from linkqa.frame.strata.stratify import Stratification
from linkqa.results.breakdowns import StepName

MOST_ADDED_PAIRS = 1_000_000
MOST_ADDED_PER_LINK = 0.5
"""Thresholds are tried downwards until more non-links reach one than the larger limit allows."""

_SHARES_BELOW = (0, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.4)
"""Guesses at the share of links that lie below the linker's threshold, by some other pass."""
_MEMBER = {"key": "u8", "cluster": "u8", "source": "u8", "is_right": "?"}
_SIGN = np.uint32(2**31)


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
    linked = rows_among(session, pairs, "FROM frame.linked_rows")
    lowest = _lowest_bin(session, pairs, linked)
    if lowest is None:
        return None
    step: StepName | None = "clusters"
    if inputs.clusters and (not resolves or frame.findings.records_linked_twice):
        _keep_clustered(session, pairs, linked, lowest, frame.folder)
    else:
        step = _keep_rivals(session, stratified, lowest, frame.folder)
    return LastStep(step=step, lowest=session.score_bins.edges[lowest - 2]) if step else None


def _lowest_bin(session: Session, pairs: HashedPairs, linked: Mask) -> int | None:
    """The bin of the lowest threshold that is tried. Bin 2 is the first with a lower edge."""
    bins, size = session.score_bins, len(session.score_bins.edges) + 2

    def count(block: int) -> Block:
        return np.bincount(bins.of(pairs["weight"][block])[~linked[rows_of(block)]], None, size)

    reaching = np.cumsum(sum(session.workers.map(count, pairs.blocks), np.zeros(size))[::-1])[::-1]
    most = max(MOST_ADDED_PAIRS, MOST_ADDED_PER_LINK * linked.sum())
    is_scored = reaching[1] or session.exists("FROM frame.links WHERE weight IS NOT NULL")
    few = np.flatnonzero(reaching[2:] <= most)
    return int(few[0]) + 2 if is_scored and len(few) else None


def _keep_clustered(
    session: Session, pairs: HashedPairs, linked: Mask, lowest: int, out: Path
) -> None:
    """The pairs that join clusters, and the present clusters. Each revision clusters again."""

    def edges() -> Iterator[pa.Table]:
        for block in pairs.blocks:
            weight = pairs["weight"][block]
            level = session.score_bins.of(
                np.where(np.isnan(weight) & linked[rows_of(block)], np.inf, weight)
            )
            kept = np.flatnonzero(level >= lowest)
            keys = {key: pairs[key][block].take(kept) for key in KEYS}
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


@dataclass(frozen=True)
class _Rivals:
    """The `kept` rows of the links, and then those of the non-links, as one list of pairs."""

    placements: Sequence[Placement]
    kept: dict[Side, Mask]

    def __getitem__(self, name: str) -> Block:
        return np.concatenate(
            [
                values.compress(self.kept[one.side][rows_of(block)])
                for one in self.placements
                for block, values in enumerate(
                    one.strata if name == "stratum" else one.hashed[name]
                )
            ]
        )

    def records(self, key: str) -> Block:
        keys = self[key]
        index = Index(distinct(keys.copy()))
        blocks = np.array_split(keys, len(keys) // BLOCK_ROWS + 1)
        return np.concatenate([index.find(block).astype(np.int32) for block in blocks])


def _keep_rivals(
    session: Session, stratified: Stratification, lowest: int, out: Path
) -> StepName | None:
    """Write the exceptions: the links that lose to a rival, and the non-links that win."""
    hashed, least = session.decision.hashed, session.score_bins.reaches[lowest - 2]
    pairs, links = hashed["non_link"], len(hashed["link"].rows)
    reaches = np.zeros(len(pairs.rows), bool)
    for placement in stratified.placements[1:]:
        for block in pairs.blocks:
            is_sampled = placement.strata[block] != UNSAMPLED
            reaches[rows_of(block)] = is_sampled & (pairs["weight"][block] >= least)
    rivals = _Rivals(stratified.placements, {"link": np.ones(links, bool), "non_link": reaches})
    weight = rivals["weight"].astype(np.float32)
    is_link, scored = np.arange(len(weight)) < links, ~np.isnan(weight)
    if not (is_link & scored).any():
        return None
    keys = [key for key, one in zip(KEYS, session.study.linkage.one_partner, strict=True) if one]
    records = list(session.workers.map(rivals.records, keys))
    priority = _priorities(weight, is_link, rivals)
    mutual = best_of_both(records, priority)
    winners: dict[StepName | None, Mask] = {
        "best_first": best_first(records, priority, mutual),
        "best_of_both": mutual,
        None: np.ones(len(weight), bool),
    }
    step = _likest(winners, weight, is_link)
    if step:
        exceptions = np.flatnonzero(scored & (winners[step] != is_link))
        columns = {name: rivals[name].take(exceptions) for name in (*KEYS, "stratum", "weight")}
        labels = np.array(session.score_bins.labels, object)
        columns["category"] = labels[session.score_bins.of(columns.pop("weight"))]
        pd.DataFrame(columns).astype({"category": "str"}).sort_values([*KEYS]).to_parquet(
            out / LAST_STEP, index=False
        )
    return step


def _priorities(weight: Block, is_link: Mask, rivals: _Rivals) -> Priorities:
    """By weight, with an unscored link first. A tie goes as the linker settled it, or by lot."""
    bits = (np.nan_to_num(weight, nan=np.inf) + np.float32(0)).view(np.uint32)
    ordered = np.where(bits & _SIGN, ~bits, bits | _SIGN).astype(np.uint64)
    priority: Priorities = (ordered << 1 | is_link) << 31
    priority |= combined(*(rivals[key] for key in KEYS)) >> 33
    return priority


def _likest(winners: dict[StepName | None, Mask], weight: Block, is_link: Mask) -> StepName | None:
    """The first of the steps that, at its best threshold, differs least from the present links."""
    scored = ~np.isnan(weight)
    of_links = np.sort(weight[is_link & scored])
    thresholds = of_links[np.floor(np.multiply(_SHARES_BELOW, len(of_links) - 1)).astype(int)]
    below = of_links.searchsorted(thresholds)

    def differences(step: StepName | None) -> int:
        wrong = weight[winners[step] != is_link]
        return int((below + [np.count_nonzero(wrong >= least) for least in thresholds]).min())

    return min(winners, key=differences)
