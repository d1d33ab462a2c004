"""Each pair's stratum, kept beside its hashed pair, for the draw and for any later query."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from linkqa.core.arrays import Mask
from linkqa.core.pairs import Side
from linkqa.frame.engine.bridge import provide_column
from linkqa.frame.engine.disk_columns import Block, DiskColumn, in_blocks, joined
from linkqa.frame.engine.fingerprints import Fingerprints
from linkqa.frame.engine.hashed_pairs import KEYS, ODD_NUMBER, HashedPairs
from linkqa.frame.engine.index import index_of
from linkqa.frame.engine.order import DEEPEST_LEVEL, digests
from linkqa.frame.engine.sql import literals
from linkqa.frame.engine.tally import tally
from linkqa.frame.inputs.session import Session
from linkqa.frame.strata.classify import Classification
from linkqa.frame.strata.domains import domain_traits
from linkqa.frame.strata.rank_codes import RANK_BITS, RankCodes, level_of, unpacked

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
        return self.with_ranks(
            f"SELECT *, {self.side}_stratum(row) AS stratum, {self.rank_codes.sql()} AS rank_code "
            f"FROM ({pairs})"
        )

    def with_ranks(self, coded: str) -> str:
        """The same, for pairs that already have their `stratum` and `rank_code`."""
        groups = f"[{literals(self.rank_groups)}]::VARCHAR[]"
        return f"SELECT *, ({groups})[stratum::INTEGER + 1] AS rank_group FROM ({unpacked(coded)})"

    def select(self, session: Session, choose: Callable[[int, Block], Mask]) -> pd.DataFrame:
        """The `row`, keys, `stratum` and `rank_code` of some sampled pairs.

        `choose` takes a part's number and its strata.
        """
        columns = {key: self.hashed[key] for key in KEYS} | {"rank_code": self.rank_codes.values}

        def of_part(part: int) -> list[Block]:
            strata = self.strata[part]
            chosen = np.flatnonzero(choose(part, strata) & (strata != UNSAMPLED))
            whole = [self.hashed.rows(part), strata, *(one[part] for one in columns.values())]
            return [values.take(chosen) for values in whole]

        found = joined(session.workers.map(of_part, self.hashed.parts))
        return pd.DataFrame(dict(zip(["row", "stratum", *columns], found, strict=True)), copy=False)


def digests_of(selected: pd.DataFrame, seed: int, rotation: float) -> Fingerprints:
    """The digests of the pairs that `Placement.select` gave."""
    left, right = (selected[key].to_numpy() for key in KEYS)
    return digests(seed, left, right, rotation)


def place(session: Session, classified: Classification, lookup: pd.DataFrame) -> Placement:
    """Write each pair's stratum, and count the pairs.

    Args:
        session: The session.
        classified: One side's pairs.
        lookup: The `stratum` and `rank_group` of each `trait` and `rank_code` that was counted.

    Returns:
        The placement. The table `frame.<side>_levels` has the `size` of each stratum and `level`,
        and `frame.<side>_counts` that of each stratum, `score_bin` and `domain_traits`.
    """
    side, rank_codes, hashed = classified.side, classified.rank_codes, classified.rank_codes.hashed

    known = _fingerprints(lookup["trait"].to_numpy(), lookup["rank_code"].to_numpy())
    index, found = index_of(np.sort(known)), lookup["stratum"].to_numpy()[np.argsort(known)]
    found = np.append(found, UNSAMPLED).astype(np.min_scalar_type(-1 - found.max(initial=0)))

    def stratum_of(sampled: Mask, trait: Block, rank_code: Block) -> Block:
        strata: Block = found.take(index.find(_fingerprints(trait, rank_code)))
        strata[~sampled] = UNSAMPLED
        return strata

    strata = hashed.new_column(
        session.workers,
        lambda part: in_blocks(stratum_of, classified.sampled[part], *classified.read(part)),
    )
    provide_column(session, f"{side}_stratum", hashed, strata)
    groups = dict(lookup[["stratum", "rank_group"]].drop_duplicates().to_numpy().tolist())
    rank_groups = [groups.get(number, "") for number in range(max(groups, default=0) + 1)]
    placement = Placement(rank_codes, strata, rank_groups)
    _count(session, placement)
    return placement


def _fingerprints(trait: Block, rank_code: Block) -> Fingerprints:
    fingerprints: Fingerprints = (trait.astype(np.int64) << RANK_BITS | rank_code).view(np.uint64)
    return fingerprints * ODD_NUMBER


def _count(session: Session, placement: Placement) -> None:
    """Two small tables serve the draw and every domain."""
    side, hashed, bins = placement.side, placement.hashed, session.score_bins
    traits, of_strata = domain_traits(session, side), {"stratum": len(placement.rank_groups)}
    of_levels = of_strata | {"level": DEEPEST_LEVEL + 1}
    of_domains = of_strata | {
        "trait": len(traits),
        "score_bin": len(bins.edges) + 2,
    }

    def count(part: int) -> tuple[pa.Table, pa.Table]:
        strata, level = placement.strata[part], level_of(placement.rank_codes.values[part])
        domains = traits[part], in_blocks(bins.of, hashed["weight"][part])
        sampled = strata != UNSAMPLED
        return tally(sampled, (strata, level), of_levels), tally(
            sampled, (strata, *domains), of_domains
        )

    levels, counts = zip(*session.workers.map(count, hashed.parts), strict=True)
    session.connection.register("tally", pa.concat_tables(levels))
    session.store(f"{side}_levels", "FROM tally")
    session.connection.register("tally", pa.concat_tables(counts))
    session.connection.register("traits", traits.table)
    session.store(f"{side}_counts", "FROM tally JOIN traits USING (trait)")
