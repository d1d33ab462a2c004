"""Rank pairs by how likely the linker's decision is to be wrong.

A ranking gives each pair a margin, in log2 odds that it is a match, and a `Group`. A ranking
only steers the reviews: a poor one costs reviews, and biases nothing.

Where a record has at most one partner, a pair is ranked against its rivals, as `rival_sums` has it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import partial

import numpy as np
from numpy.typing import NDArray

from linkqa.core.arrays import Counts, Floats, Mask
from linkqa.core.pairs import LOOKALIKE_SHARE, RECORD_IS_LINKED, UNLINKED, Side
from linkqa.frame.engine.bridge import rows_among
from linkqa.frame.engine.disk_columns import blocks, joined
from linkqa.frame.engine.hashed_pairs import KEYS, HashedPairs
from linkqa.frame.engine.shuffle import Lookup
from linkqa.frame.inputs.session import Session
from linkqa.frame.strata.rival_sums import WEIGHT_CAP, capped, contest, record_sums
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
        SELECT strong_hash(key_l) AS key, key_r AS other FROM frame.links
        UNION ALL SELECT strong_hash(key_r), key_l FROM frame.links
    ),
    crowded AS (SELECT key FROM ends GROUP BY key HAVING count(*) > {MOST_NEIGHBOURS})
    SELECT key, strong_hash(other) AS other FROM ends ANTI JOIN crowded USING (key)
    UNION ALL SELECT key, strong_hash(other) FROM ends SEMI JOIN crowded USING (key)
    QUALIFY row_number() OVER (PARTITION BY key ORDER BY other) <= {MOST_NEIGHBOURS}"""
# By joins, since lists of neighbours could not spill to disk.
_WITH_A_NEIGHBOUR_IN_COMMON = """
    SELECT row FROM (
        SELECT row, far, other
        FROM (SELECT row, strong_hash(key_l) AS key, strong_hash(key_r) AS far FROM frame.non_links)
        JOIN frame.neighbours USING (key)
    ) AS step SEMI JOIN frame.neighbours AS r ON r.key = step.far AND r.other = step.other"""


class Group(IntEnum):
    """The groups of non-links, riskiest first. A CONTESTED link is one that its rivals outscore."""

    FREE = 0
    CONTESTED = 1
    OWNED = 2


_Ranks = tuple[Floats, Mask | NDArray[np.int8]]


@dataclass(frozen=True)
class Ranking:
    """`rank` gives the margins and groups of one part of a side's hashed pairs.

    `ruling_keys` are those of the records by which a link owns pairs. The `lookups` are
    those that `rank` reads.
    """

    rank: Callable[[Side, int], _Ranks]
    non_link_groups: tuple[str, ...] = ("",)
    ruling_keys: tuple[str, ...] = ()
    has_second_opinion: bool = False
    lookups: Sequence[Lookup] = ()


def choose_ranking(
    session: Session, hashed: Mapping[Side, HashedPairs], *, rivals: bool
) -> Ranking:
    """Prepare the ranking that suits the linkage, or the one by score alone."""
    study, ranking = session.study, Ranking(partial(_by_score, hashed))
    if not rivals:
        return ranking
    one_partner = [key for key, one in zip(KEYS, study.linkage.one_partner, strict=True) if one]
    # The paper's designs stay as published, and a release keeps the rule that began it.
    is_default = study.design.method == "adaptive" and session.draw_version >= 4
    trusted = [key for key in one_partner if is_default and _links_agree(session, key)]
    if one_partner:
        line = _lookalike_line(session, hashed["link"]) if trusted else -np.inf
        ranking = _by_rivals(session, hashed, trusted or one_partner, line)
    elif study.linkage.one_file and not study.inputs.clusters and session.decision.non_links:
        ranking = _by_neighbours(session, hashed)
    if is_default and (opinion := second_opinion(session, trusted)):
        ranking = _with_opinion(ranking, opinion, hashed)
    return replace(ranking, ruling_keys=tuple(trusted))


def _links_agree(session: Session, key: str) -> bool:
    """Whether the links bear out the study's claim that these records have one partner."""
    twice = session.count(f"SELECT count(*) FROM frame.linked_twice_{key[-1]}")
    return twice <= MOST_LINKED_TWICE * session.decision.links


def _lookalike_line(session: Session, links: HashedPairs) -> float:
    """The weight, in hundredths, that all but LOOKALIKE_SHARE of the scored links reach."""

    def count(part: int) -> Counts:
        weight = links["weight"][part]
        steps = np.floor(100 * (capped(weight[~np.isnan(weight)]) + WEIGHT_CAP)).astype(np.intp)
        return np.bincount(steps, minlength=200 * WEIGHT_CAP + 1)

    counts = np.sum(session.workers.map(count, links.parts), axis=0)
    step = np.argmax(np.cumsum(counts) > LOOKALIKE_SHARE * counts.sum())
    # A little below the step, so that rounding cannot part a non-link from links of its own weight.
    return (step - 0.5) / 100 - WEIGHT_CAP if counts.any() else -np.inf


def _by_score(hashed: Mapping[Side, HashedPairs], side: Side, part: int) -> _Ranks:
    weight = hashed[side]["weight"][part]
    return capped(weight), np.zeros(len(weight), bool)


def _by_rivals(
    session: Session, hashed: Mapping[Side, HashedPairs], keys: Sequence[str], line: float
) -> Ranking:
    """A link that holds one of these records owns the pairs whose weight is below the `line`."""
    lookups = {
        key: record_sums(session.workers, hashed, session.decision.linked, key) for key in keys
    }

    def rank_block(side: Side, weight: Floats, *sums: Floats) -> _Ranks:
        margin, contested = contest(side, weight, *sums)
        owned = contested & (capped(weight) < line) & (side == "non_link")
        return margin, contested.astype(np.int8) + owned

    def rank(side: Side, part: int) -> _Ranks:
        pairs = hashed[side]
        sums = (one.find(pairs[key][part], *one.values) for key, one in lookups.items())
        columns = [pairs["weight"][part], *sums]
        margin, group = joined(
            [rank_block(side, *(one[b] for one in columns)) for b in blocks(len(columns[0]))]
        )
        return margin, group

    groups = (_UNLINKED[tuple(keys)], RECORD_IS_LINKED, RECORD_IS_LINKED)
    return Ranking(rank, groups, lookups=[*lookups.values()])


def _with_opinion(
    ranking: Ranking, opinion: SecondOpinion, hashed: Mapping[Side, HashedPairs]
) -> Ranking:
    """The margin and the second opinion weigh alike: each by its spread over the links."""
    parts = [ranking.rank("link", part)[0] for part in hashed["link"].parts]
    margins = np.sort(np.clip(np.concatenate(parts), -MARGIN_CAP, MARGIN_CAP))
    scored = margins[~np.isnan(margins)]
    spread = max(float(scored.std()), 1) if len(scored) else 1

    def rank(side: Side, part: int) -> _Ranks:
        margin, group = ranking.rank(side, part)
        shift = spread * opinion.of_rows(side, hashed[side].rows(part))
        return np.clip(np.clip(margin, -MARGIN_CAP, MARGIN_CAP) + shift, -199, 99), group

    return replace(ranking, rank=rank, has_second_opinion=True)


def _by_neighbours(session: Session, hashed: Mapping[Side, HashedPairs]) -> Ranking:
    """In a dedupe, two records that are both linked to a third are probably a match."""
    session.store("neighbours", _NEIGHBOURS)
    with session.joins_as_written():
        session.store("close", _WITH_A_NEIGHBOUR_IN_COMMON)
    close = rows_among(session, session.decision.hashed["non_link"], "FROM frame.close")
    session.connection.execute("DROP TABLE frame.neighbours; DROP TABLE frame.close")

    def rank(side: Side, part: int) -> _Ranks:
        margin, group = _by_score(hashed, side, part)
        return margin, group if side == "link" else ~close[part]

    return Ranking(rank, ("a linked neighbour in common", "no linked neighbour in common"))
