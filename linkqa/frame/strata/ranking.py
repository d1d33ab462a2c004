"""Rank pairs by how likely the linker's decision is to be wrong.

A ranking gives each pair a margin, in log2 odds that it is a match, and a `Group`. A ranking
only steers the reviews: a poor one costs reviews, and biases nothing.

Where a record has at most one partner, a pair's *rivals* say more than its own weight w. They are
the other pairs that share one of its records:

    margin = w - log2(1 + the sum of 2^w over its rivals)

Records are told apart by their fingerprints. Two that shared one would pool their rivals, which
could only blur the ranking.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from linkqa.core.arrays import Floats, Mask
from linkqa.core.pairs import LOOKALIKE_SHARE, RECORD_IS_LINKED, UNLINKED, Side
from linkqa.frame.engine.disk_columns import BLOCK_ROWS, DiskColumn, rows_of, write_column
from linkqa.frame.engine.fingerprints import Fingerprints, Index, KeyRange, at, distinct
from linkqa.frame.engine.hashed_pairs import KEYS, HashedPairs, rows_among
from linkqa.frame.inputs.session import Session
from linkqa.frame.strata.second_opinion import MARGIN_CAP, SecondOpinion, second_opinion

MOST_NEIGHBOURS = 50
MOST_LINKED_TWICE = 0.03
"""With more records linked twice than this share of the links, records have several partners."""
OWNED = "ruled out by a link"

_UNLINKED: dict[tuple[str, ...], str] = {
    KEYS: f"both records {UNLINKED}",
    ("key_l",): f"left record {UNLINKED}",
    ("key_r",): f"right record {UNLINKED}",
}
# Keys are hashed, since joins on the text of millions of records outgrow the memory.
_NEIGHBOURS = f"""
    WITH ends AS NOT MATERIALIZED (
        SELECT hash(key_l) AS key, key_r AS other FROM frame.links
        UNION ALL SELECT hash(key_r), key_l FROM frame.links
    ),
    crowded AS (SELECT key FROM ends GROUP BY key HAVING count(*) > {MOST_NEIGHBOURS})
    SELECT key, hash(other) AS other FROM ends ANTI JOIN crowded USING (key)
    UNION ALL SELECT key, hash(other) FROM ends SEMI JOIN crowded USING (key)
    QUALIFY row_number() OVER (PARTITION BY key ORDER BY other) <= {MOST_NEIGHBOURS}"""
# By joins, since lists of neighbours could not spill to disk.
_WITH_A_NEIGHBOUR_IN_COMMON = """
    SELECT row FROM (
        SELECT row, far, other
        FROM (SELECT row, hash(key_l) AS key, hash(key_r) AS far FROM frame.non_links)
        JOIN frame.neighbours USING (key)
    ) AS step SEMI JOIN frame.neighbours AS r ON r.key = step.far AND r.other = step.other"""


WEIGHT_CAP = 80
FAINTEST_RIVAL = -7
"""A rival with a lower weight would move a margin by about 0.01 at most, and is not counted."""
UNIT = 2**20
"""Odds are whole numbers of 1 / UNIT and are summed exactly, so that row order cannot matter."""
RECORDS_AT_ONCE = 2**23

_BASE = 2.0**34
_DIGITS = 3

_Contenders = tuple[Fingerprints, Floats, bool]
"""A block of the rows that count: their records, their weights, and whether they are links."""


class Group(IntEnum):
    """The groups of non-links, riskiest first. A CONTESTED link is one that its rivals outscore."""

    FREE = 0
    CONTESTED = 1
    OWNED = 2


_Ranks = tuple[Floats, Mask | NDArray[np.int8]]


@dataclass(frozen=True)
class Ranking:
    """`rank` takes the number of a block in a side's hashed pairs, and that block's weights.

    `ruling_keys` are those of the records by which a link owns pairs.
    """

    rank: Callable[[Side, int, Floats], _Ranks]
    non_link_groups: tuple[str, ...] = ("",)
    ruling_keys: tuple[str, ...] = ()
    has_second_opinion: bool = False


def choose_ranking(
    session: Session, hashed: Mapping[Side, HashedPairs], *, rivals: bool
) -> Ranking:
    """Prepare the ranking that suits the linkage, or the one by score alone."""
    study, ranking = session.study, Ranking(_by_score)
    if not rivals:
        return ranking
    one_partner = [key for key, one in zip(KEYS, study.linkage.one_partner, strict=True) if one]
    # The paper's designs stay as published, and a release keeps the rule that began it.
    is_default = study.design.method == "adaptive" and session.draw_version >= 4
    trusted = [key for key in one_partner if is_default and _links_agree(session, key)]
    if one_partner:
        line = _lookalike_line(hashed["link"]) if trusted else -np.inf
        ranking = _by_rivals(session, hashed, trusted or one_partner, line)
    elif study.linkage.one_file and not study.inputs.clusters and session.decision.non_links:
        ranking = _by_neighbours(session)
    if is_default and (opinion := second_opinion(session, trusted)):
        ranking = _with_opinion(ranking, opinion, hashed["link"])
    return replace(ranking, ruling_keys=tuple(trusted))


def _links_agree(session: Session, key: str) -> bool:
    """Whether the links bear out the study's claim that these records have one partner."""
    twice = session.count(f"SELECT count(*) FROM frame.linked_twice_{key[-1]}")
    return twice <= MOST_LINKED_TWICE * session.decision.links


def _lookalike_line(links: HashedPairs) -> float:
    """The weight, in hundredths, that all but LOOKALIKE_SHARE of the scored links reach."""
    counts = np.zeros(200 * WEIGHT_CAP + 1, np.int64)
    for weight in links["weight"]:
        steps = np.floor(100 * (capped(weight[~np.isnan(weight)]) + WEIGHT_CAP)).astype(np.intp)
        counts += np.bincount(steps, minlength=len(counts))
    step = np.argmax(np.cumsum(counts) > LOOKALIKE_SHARE * counts.sum())
    # A little below the step, so that rounding cannot part a non-link from links of its own weight.
    return (step - 0.5) / 100 - WEIGHT_CAP if counts.any() else -np.inf


def _by_score(side: Side, block: int, weight: Floats) -> tuple[Floats, Mask]:
    return capped(weight), np.zeros(len(weight), bool)


def _by_rivals(
    session: Session, hashed: Mapping[Side, HashedPairs], keys: Sequence[str], line: float
) -> Ranking:
    """A link that holds one of these records owns the pairs whose weight is below the `line`."""
    summed = partial(record_sums, hashed=hashed, scratch=session.scratch)
    ends = list(session.workers.map(summed, keys))

    def rank(side: Side, block: int, weight: Floats) -> _Ranks:
        margin, contested = contest(side, weight, *(sums[side][block] for sums in ends))
        owned = contested & (capped(weight) < line) & (side == "non_link")
        return margin, contested.astype(np.int8) + owned

    return Ranking(rank, (_UNLINKED[tuple(keys)], RECORD_IS_LINKED, RECORD_IS_LINKED))


def _with_opinion(ranking: Ranking, opinion: SecondOpinion, links: HashedPairs) -> Ranking:
    """The margin and the second opinion weigh alike: each by its spread over the links."""
    blocks = [ranking.rank("link", block, links["weight"][block])[0] for block in links.blocks]
    margins = np.sort(np.clip(np.concatenate(blocks), -MARGIN_CAP, MARGIN_CAP))
    scored = margins[~np.isnan(margins)]
    spread = max(float(scored.std()), 1) if len(scored) else 1

    def rank(side: Side, block: int, weight: Floats) -> _Ranks:
        margin, group = ranking.rank(side, block, weight)
        shift = spread * opinion.of_block(side, block, len(weight))
        return np.clip(np.clip(margin, -MARGIN_CAP, MARGIN_CAP) + shift, -199, 99), group

    return replace(ranking, rank=rank, has_second_opinion=True)


def _by_neighbours(session: Session) -> Ranking:
    """In a dedupe, two records that are both linked to a third are probably a match."""
    session.store("neighbours", _NEIGHBOURS)
    with session.joins_as_written():
        session.store("close", _WITH_A_NEIGHBOUR_IN_COMMON)
    close = rows_among(session, session.decision.hashed["non_link"], "FROM frame.close")
    session.connection.execute("DROP TABLE frame.neighbours; DROP TABLE frame.close")

    def rank(side: Side, block: int, weight: Floats) -> tuple[Floats, Mask]:
        if side == "link":
            return _by_score(side, block, weight)
        return capped(weight), ~close[rows_of(block)]

    return Ranking(rank, ("a linked neighbour in common", "no linked neighbour in common"))


def capped(weight: Floats) -> Floats:
    return np.clip(weight, -WEIGHT_CAP, WEIGHT_CAP)


def odds(weight: Floats) -> Floats:
    """What a pair adds to the sums of its records."""
    whole = np.floor(np.exp2(np.clip(weight, FAINTEST_RIVAL, WEIGHT_CAP)) * UNIT)
    return np.where(weight >= FAINTEST_RIVAL, whole, 0)


def contest(side: Side, weight: Floats, *sums: Floats) -> tuple[Floats, Mask]:
    """From the sums for its records, each pair's margin and whether it is contested."""
    own = odds(weight)
    rivals = sum(np.abs(of_record) - own for of_record in sums) / UNIT
    margin = capped(weight) - np.log2(1 + rivals)
    if side == "link":
        return margin, rivals > 2 * np.exp2(weight)
    return margin, np.any(np.signbit(sums), axis=0)


@dataclass(frozen=True)
class RecordSums:
    """For each row of a table, the odds of all its record's pairs, negated if that one is linked.

    The last records to be summed are in memory, and the rows of any `earlier` ones are on disk.
    """

    keys: DiskColumn
    index: Index
    sums: Floats
    earlier: DiskColumn | None

    def __getitem__(self, block: int) -> Floats:
        positions = self.index.find(self.keys[block])
        sums = at(self.sums, positions)
        if self.earlier is None:
            return sums
        return np.where(positions == self.index.absent, self.earlier[block], sums)

    def spill(self, scratch: Path) -> DiskColumn:
        spilled = write_column((self[block] for block in self.keys.blocks), scratch, np.float64)
        if self.earlier:
            self.earlier.delete()
        return spilled


def record_sums(
    key: str, hashed: Mapping[Side, HashedPairs], scratch: Path
) -> dict[Side, RecordSums]:
    """The sums for each side's records under `key`."""
    earlier: dict[Side, DiskColumn] = {}
    rest = KeyRange()
    while True:
        key_range, index = _first_records(_contenders(key, hashed, rest), rest)
        sums = _sums(index, _contenders(key, hashed, key_range))
        found = {
            side: RecordSums(pairs[key], index, sums, earlier.get(side))
            for side, pairs in hashed.items()
        }
        if key_range == rest:
            return found
        earlier = {side: each.spill(scratch) for side, each in found.items()}
        rest = KeyRange(key_range.end)
        del index, sums, found


def _contenders(
    key: str, hashed: Mapping[Side, HashedPairs], key_range: KeyRange
) -> Iterator[_Contenders]:
    links = hashed["link"]
    for keys, weight, in_pairs in zip(links[key], links["weight"], links["flag"], strict=True):
        # A link that the pairs score is counted there, which saves setting the links apart.
        kept = key_range.positions(keys)
        yield keys[kept], np.where(in_pairs, np.nan, weight)[kept], True
    if pairs := hashed.get("non_link"):
        for keys, weight in zip(pairs[key], pairs["weight"], strict=True):
            rivals = np.flatnonzero((weight >= FAINTEST_RIVAL) & key_range.holds(keys))
            yield keys.take(rivals), weight.take(rivals), False


def _first_records(
    contenders: Iterable[_Contenders], key_range: KeyRange
) -> tuple[KeyRange, Index]:
    """As much of a range as holds the records that can be summed at once, and their index."""
    held, size = np.empty(3 * RECORDS_AT_ONCE + BLOCK_ROWS, np.uint64), 0

    def thin() -> Fingerprints:
        nonlocal key_range
        records = distinct(held[:size])
        if len(records) > RECORDS_AT_ONCE:
            key_range = KeyRange(key_range.least, int(records[RECORDS_AT_ONCE]))
        return records[:RECORDS_AT_ONCE]

    for keys, _, _ in contenders:
        if size + len(keys) > len(held):
            records = thin()
            held[: len(records)], size = records, len(records)
        kept = keys[key_range.positions(keys)]
        held[size : size + len(kept)] = kept
        size += len(kept)
    index = Index(thin())
    return key_range, index


def _sums(index: Index, contenders: Iterable[_Contenders]) -> Floats:
    """Odds reach 2^100, so each of their three digits in base 2^34 has its own integer sum."""
    digits = np.zeros((_DIGITS, index.absent + 1), np.int64)
    linked = np.zeros(index.absent + 1, bool)
    for keys, weight, are_links in contenders:
        positions, rest = index.find(keys), odds(weight)
        if are_links:
            linked[positions] = True
        for digit in digits:
            carried = np.floor(rest / _BASE)
            np.add.at(digit, positions, (rest - carried * _BASE).astype(np.int64))
            larger = np.flatnonzero(carried > 0)
            positions, rest = positions.take(larger), carried.take(larger)
    sums = np.zeros(len(linked))
    for power, digit in enumerate(digits):
        sums += digit * _BASE**power
    np.negative(sums, out=sums, where=linked)
    sums[index.absent] = 0
    return sums
