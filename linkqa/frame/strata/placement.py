"""Each pair's stratum, kept beside its hashed pair, for the draw and for any later query."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from linkqa.core.arrays import Mask
from linkqa.core.pairs import Side
from linkqa.frame.engine.disk_columns import Block, DiskColumn, write_column
from linkqa.frame.engine.fingerprints import Fingerprints, Index, at, hash_words
from linkqa.frame.engine.hashed_pairs import KEYS, HashedPairs, provide_column
from linkqa.frame.engine.order import DEEPEST_LEVEL, digests
from linkqa.frame.engine.sql import literals
from linkqa.frame.engine.tally import Rows, tally
from linkqa.frame.inputs.session import Session
from linkqa.frame.strata.classify import Classification
from linkqa.frame.strata.rank_codes import RANK_CODE_BITS, RankCodes, level_of, unpacked

UNSAMPLED = -1
"""The stratum of a row that is in the cut-off, or is a link in the file of non-links."""


@dataclass(frozen=True)
class Placement:
    """The `strata` of one side's hashed pairs. `rank_groups` has each stratum's, by its number."""

    rank_codes: RankCodes
    strata: DiskColumn
    rank_groups: Sequence[str]

    @property
    def side(self) -> Side:
        return self.rank_codes.side

    @property
    def hashed(self) -> HashedPairs:
        return self.rank_codes.hashed

    def with_strata(self, pairs: str) -> str:
        """Add `stratum`, `margin`, `group_code` and `rank_group` to a query for sampled pairs."""
        coded = (
            f"SELECT *, {self.side}_stratum(row) AS stratum, {self.rank_codes.sql()} AS rank_code "
            f"FROM ({pairs})"
        )
        groups = f"[{literals(self.rank_groups)}]::VARCHAR[]"
        return f"SELECT *, ({groups})[stratum + 1] AS rank_group FROM ({unpacked(coded)})"

    def select(self, session: Session, choose: Callable[[int, Block], Mask]) -> pd.DataFrame:
        """The `row`, keys, `stratum` and `rank_code` of some sampled pairs.

        `choose` takes a block's number and its strata.
        """
        columns = {key: self.hashed[key] for key in KEYS} | {"rank_code": self.rank_codes.values}

        def of_block(block: int) -> list[Block]:
            strata = self.strata[block]
            chosen = np.flatnonzero(choose(block, strata) & (strata != UNSAMPLED))
            whole = [self.hashed.rows[block], strata, *(one[block] for one in columns.values())]
            return [values.take(chosen) for values in whole]

        nothing = [np.empty(0, kind) for kind in ("i8", "i2", "u8", "u8", "i4")]
        parts = zip(nothing, *session.workers.map(of_block, self.hashed.blocks), strict=True)
        names = ["row", "stratum", *columns]
        return pd.DataFrame(dict(zip(names, map(np.concatenate, parts), strict=True)))


def digests_of(selected: pd.DataFrame, seed: int, rotation: float) -> Fingerprints:
    """The digests of the pairs that `Placement.select` gave."""
    left, right = (selected[key].to_numpy() for key in KEYS)
    return digests(seed, left, right, rotation)


def place(session: Session, classified: Classification, lookup: pd.DataFrame) -> Placement:
    """Write each pair's stratum, and count the pairs in the table `frame.<side>_counts`.

    Args:
        session: The session.
        classified: One side's pairs.
        lookup: The `stratum` and `rank_group` of each `trait` and `rank_code` that was counted.

    Returns:
        The placement. The counts are by stratum, `level`, `score_bin`, `key_code` and traits.
    """
    side, rank_codes, hashed = classified.side, classified.rank_codes, classified.rank_codes.hashed

    def fingerprints(trait: Block, rank_code: Block) -> Block:
        return hash_words((trait.astype(np.int64) << RANK_CODE_BITS | rank_code).view(np.uint64))

    known = fingerprints(lookup["trait"].to_numpy(), lookup["rank_code"].to_numpy())
    index, found = Index(np.sort(known)), lookup["stratum"].to_numpy()[np.argsort(known)]
    found = np.append(found, UNSAMPLED).astype(np.int16)

    def stratum_of(block: int) -> Block:
        sampled, numbers = classified.read(block)
        return np.where(sampled, at(found, index.find(fingerprints(*numbers))), UNSAMPLED)

    strata = write_column(session.workers.map(stratum_of, hashed.blocks), session.scratch, "i2")
    provide_column(session, f"{side}_stratum", hashed, strata)
    groups = dict(lookup[["stratum", "rank_group"]].drop_duplicates().to_numpy().tolist())
    rank_groups = [groups.get(number, "") for number in range(max(groups, default=0) + 1)]
    placement = Placement(rank_codes, strata, rank_groups)
    _count(session, classified, placement)
    return placement


def _count(session: Session, classified: Classification, placement: Placement) -> None:
    """One small table serves the draw and every domain."""
    hashed, traits, bins = placement.hashed, classified.traits, session.score_bins
    limits = {
        "trait": max(traits.table.num_rows, 1),
        "stratum": len(placement.rank_groups),
        "level": DEEPEST_LEVEL + 1,
        "score_bin": len(bins.edges) + 2,
        "key_code": len(hashed.match_keys) + 1,
    }

    def read(block: int) -> Rows:
        strata, level = placement.strata[block], level_of(placement.rank_codes.values[block])
        scores = bins.of(hashed["weight"][block])
        numbers = traits[block], strata, level, scores, hashed["key_code"][block]
        return strata != UNSAMPLED, numbers

    session.connection.register("tally", tally(session.workers, hashed.blocks, read, limits))
    session.connection.register("traits", traits.table)
    session.store(f"{placement.side}_counts", "FROM tally JOIN traits USING (trait)")
