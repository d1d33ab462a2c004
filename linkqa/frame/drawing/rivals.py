"""The pairs that would follow up an error on each of some pairs.

A link's are the pairs that it owns: those in owned strata of which it is the safest link to hold a
record. Any other non-link that a link rules out has that one link.
"""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from linkqa.core.arrays import Codes, Mask
from linkqa.core.pairs import Side
from linkqa.frame.engine.disk_columns import Block
from linkqa.frame.engine.fingerprints import distinct, run_starts, sort_order
from linkqa.frame.engine.hashed_pairs import KEYS
from linkqa.frame.engine.index import index_of
from linkqa.frame.inputs.session import Session
from linkqa.frame.strata.placement import Placement, digests_of
from linkqa.frame.strata.rank_codes import group_of, margin_order
from linkqa.frame.strata.ranking import Group
from linkqa.frame.strata.stratify import Stratification


def find_rivals(
    session: Session, stratified: Stratification, callers: Mapping[Side, pd.DataFrame]
) -> dict[Side, pd.DataFrame]:
    """Find the rivals of some pairs.

    Args:
        session, stratified: Those of a frame that has owned strata.
        callers: Each side's pairs as `Placement.select` gives them, each with a `unit`.

    Returns:
        The rivals on each side in the same form, with the unit that each `follows`, its `rank`, its
        `digest`, and that as a `draw` from 0 to 1.
    """
    links, non_links = stratified.placements
    is_owned = np.array([stratum.owned for stratum in stratified.strata])
    ends, drawn = stratified.ruling_keys, callers["non_link"]

    behind_a_caller = _sharing_a_record(non_links, callers["link"], ends)
    owned = non_links.select(
        session, lambda part, strata: is_owned.take(strata) & behind_a_caller(part)
    )
    ruled_out = group_of(drawn["rank_code"].to_numpy()) != Group.FREE
    contested = drawn[ruled_out & ~is_owned[drawn["stratum"]]]

    rules_out = _sharing_a_record(links, pd.concat([owned, contested]), ends)
    ruling = links.select(session, lambda part, _: rules_out(part))
    ruling = ruling.take(_best_first(ruling, -ruling["stratum"].to_numpy(np.int16)))
    safest = {}
    for key in ends:
        order = sort_order(ruling[key].to_numpy())
        records = ruling[key].to_numpy().take(order)
        firsts = run_starts(records)
        safest[key] = index_of(records.take(firsts)), np.append(order.take(firsts), len(ruling))

    def owners(pairs: pd.DataFrame) -> Codes:
        """The position in `ruling` of the safest link that holds one of each pair's records."""
        found = (
            places.take(index.find(pairs[key].to_numpy()))
            for key, (index, places) in safest.items()
        )
        return np.asarray(np.min([*found], axis=0))

    caller_of = pd.Index(callers["link"]["row"]).get_indexer(pd.Index(ruling["row"]))
    owned = owned.assign(caller=caller_of.take(owners(owned))).query("caller >= 0")
    owned = owned.take(_best_first(owned))
    rank = owned.groupby("caller", sort=False).cumcount() + 1
    follows = callers["link"]["unit"].array.take(owned.pop("caller").to_numpy())
    rivals: dict[Side, pd.DataFrame] = {
        "link": ruling.take(owners(contested)).assign(follows=contested["unit"].array, rank=1),
        "non_link": owned.assign(follows=follows, rank=rank),
    }
    for found in rivals.values():
        found["digest"] = digest = digests_of(found, stratified.seed, session.rotation)
        found["draw"] = (digest >> 11) / 2**53
    return rivals


def _sharing_a_record(
    placement: Placement, pairs: pd.DataFrame, ends: tuple[str, ...]
) -> Callable[[int], Mask]:
    """A test of which pairs in a part share one of these `ends` with any of the `pairs`."""
    records = {key: index_of(distinct(pairs[key].to_numpy(copy=True))) for key in ends}

    def shares(part: int) -> Mask:
        found = [one.holds(placement.hashed[key][part]) for key, one in records.items()]
        return np.asarray(np.any(found, axis=0))

    return shares


def _best_first(pairs: pd.DataFrame, *before: Block) -> Codes:
    """An order by margin, or first by another column of small numbers.

    Fingerprints settle a tie, so that the order of a file's rows does not.
    """
    left, right = (pairs[key].to_numpy() for key in KEYS)
    order = sort_order(left + 3 * right)
    for column in (-margin_order(pairs["rank_code"].to_numpy()), *before):
        order = order.take(np.argsort(column.take(order), kind="stable"))
    return order
