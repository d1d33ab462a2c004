"""How a linker left each record with one link, and where that rule would decide otherwise."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from linkqa.core.arrays import Codes, Mask
from linkqa.frame.engine.disk_columns import Block, DiskColumn, joined
from linkqa.frame.engine.fingerprints import distinct
from linkqa.frame.engine.hashed_pairs import KEYS, combined, filled
from linkqa.frame.engine.rival_links import Priorities, best_first, best_of_both
from linkqa.frame.engine.shuffle import make_lookup
from linkqa.frame.engine.workers import Workers
from linkqa.frame.inputs.session import Session
from linkqa.frame.model import LAST_STEP
from linkqa.frame.strata.placement import UNSAMPLED, Placement
from linkqa.frame.strata.stratify import Stratification
from linkqa.results.breakdowns import StepName

_SHARES_BELOW = (0, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.4)
"""Guesses at the share of links that lie below the linker's threshold, by some other pass."""
_SIGN = np.uint32(2**31)


@dataclass(frozen=True)
class _Rivals:
    """The links, and then the sampled non-links whose weight is at `least` so much, in parts."""

    parts: Sequence[tuple[Placement, int]]
    least: float
    kept: DiskColumn
    """The positions of each part's rivals among its hashed pairs."""

    def keep(self, number: int) -> int:
        placement, part = self.parts[number]
        is_rival = placement.strata[part] != UNSAMPLED
        if placement.side == "non_link":
            is_rival &= placement.hashed["weight"][part] >= self.least
        self.kept[number] = positions = np.flatnonzero(is_rival).astype(np.int32)
        return len(positions)

    def read(self, number: int, name: str, among: Codes | slice = slice(None)) -> Block:
        placement, part = self.parts[number]
        column = placement.strata if name == "stratum" else placement.hashed[name]
        return column[part].take(self.kept[number][among])

    def weights(self, number: int) -> Block:
        return self.read(number, "weight").astype(np.float32)

    def priorities(self, number: int) -> Priorities:
        """By weight, an unscored link first. A tie goes as the linker settled it, or by lot."""
        bits = (np.nan_to_num(self.weights(number), nan=np.inf) + np.float32(0)).view(np.uint32)
        ordered = np.where(bits & _SIGN, ~bits, bits | _SIGN).astype(np.uint64)
        priority: Priorities = (ordered << 1 | (self.parts[number][0].side == "link")) << 31
        priority |= combined(*(self.read(number, key) for key in KEYS)) >> 33
        return priority


def keep_rivals(
    session: Session, stratified: Stratification, lowest: int, out: Path
) -> StepName | None:
    """Write the exceptions: the links that lose to a rival, and the non-links that win.

    Args:
        session, stratified: Those of a linkage whose records have one partner.
        lowest: The score bin of the lowest threshold that is tried.
        out: The frame's folder.

    Returns:
        The rule that is most like the linker's, or None if that is to keep every pair.
    """
    workers, decision, bins = session.workers, session.decision, session.score_bins
    links = decision.hashed["link"].size
    if links == decision.unscored:
        return None
    parts = [(one, part) for one in stratified.placements for part in one.hashed.parts]
    rivals = _Rivals(parts, bins.reaches[lowest - 2], DiskColumn(session.scratch))
    bounds = np.cumsum([0, *workers.map(rivals.keep, range(len(parts)))])
    keys = [key for key, one in zip(KEYS, session.study.linkage.one_partner, strict=True) if one]
    winners = _winners(workers, rivals, keys, int(bounds[-1]))
    weight = _whole(workers, rivals, rivals.weights)
    is_link = np.repeat([True, False], [links, len(weight) - links])
    step = _likest(winners, weight, is_link)
    if step:
        exceptions = np.flatnonzero(~np.isnan(weight) & (winners[step] != is_link))
        of_parts = np.split(exceptions, exceptions.searchsorted(bounds[1:-1]))
        names = (*KEYS, "stratum", "weight")
        found = workers.map(
            lambda n: [rivals.read(n, name, of_parts[n] - bounds[n]) for name in names],
            range(len(parts)),
        )
        table = pd.DataFrame(dict(zip(names, joined(found), strict=True)))
        table["category"] = pd.array(bins.labels, "str").take(
            bins.of(table.pop("weight").to_numpy())
        )
        order = np.lexsort([table[key] for key in KEYS[::-1]])
        table.astype({"stratum": "i2"}).take(order).to_parquet(out / LAST_STEP, index=False)
    rivals.kept.delete()
    return step


def _winners(
    workers: Workers, rivals: _Rivals, keys: Sequence[str], size: int
) -> dict[StepName | None, Mask]:
    """The pairs that each rule would link."""
    records = [_records(workers, rivals, key, size) for key in keys]
    priority = _whole(workers, rivals, rivals.priorities)
    mutual = best_of_both(records, priority)
    return {
        "best_first": best_first(records, priority, mutual),
        "best_of_both": mutual,
        None: np.ones(size, bool),
    }


def _records(workers: Workers, rivals: _Rivals, key: str, size: int) -> Block:
    """The number of each rival's record."""
    known = make_lookup(
        workers,
        range(len(rivals.parts)),
        lambda number: [rivals.read(number, key)],
        lambda keys: [distinct(keys)],
        rows=size,
    )
    numbers = _whole(workers, rivals, lambda n: known.find(rivals.read(n, key)).astype(np.uint32))
    known.delete()
    return numbers


def _whole(workers: Workers, rivals: _Rivals, of_part: Callable[[int], Block]) -> Block:
    """One array of all parts. They come by way of the disk, so as not to be held twice."""
    numbers = range(len(rivals.parts))
    column = filled(workers, DiskColumn(workers.scratch), numbers, of_part)
    bounds = np.cumsum([0, *(len(column[number]) for number in numbers)])
    whole = np.empty(bounds[-1], column[0].dtype)
    for number in numbers:
        whole[bounds[number] : bounds[number + 1]] = column[number]
    column.delete()
    return whole


def _likest(winners: dict[StepName | None, Mask], weight: Block, is_link: Mask) -> StepName | None:
    """The first of the steps that, at its best threshold, differs least from the present links."""
    of_links = weight[is_link & ~np.isnan(weight)]
    of_links.sort()
    thresholds = of_links[np.floor(np.multiply(_SHARES_BELOW, len(of_links) - 1)).astype(int)]
    below = of_links.searchsorted(thresholds)

    def differences(step: StepName | None) -> int:
        wrong = weight[winners[step] != is_link]
        return int((below + [np.count_nonzero(wrong >= least) for least in thresholds]).min())

    return min(winners, key=differences)
