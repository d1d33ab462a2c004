"""The pairs that would follow up an error on each of some pairs.

A link's are the pairs that it owns: those in owned strata of which it is the safest link to hold a
record. Any other non-link that a link rules out has that one link.
"""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from linkqa.core.arrays import Mask
from linkqa.core.pairs import Side
from linkqa.frame.engine.fingerprints import distinct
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
    ruling = _best_first(ruling).sort_values("stratum", ascending=False, kind="stable")

    def owners(pairs: pd.DataFrame) -> pd.DataFrame:
        places = []
        for key in ends:
            safest = np.flatnonzero(~ruling[key].duplicated())
            found = pd.Index(ruling[key].iloc[safest]).get_indexer(pd.Index(pairs[key]))
            places.append(np.append(safest, len(ruling))[found])
        return ruling.take(np.min(places, axis=0))

    caller = pd.Index(callers["link"]["row"]).get_indexer(pd.Index(owners(owned)["row"]))
    follows = callers["link"]["unit"].array.take(caller[caller >= 0])
    owned = _best_first(owned[caller >= 0].assign(follows=follows))
    rivals: dict[Side, pd.DataFrame] = {
        "link": owners(contested).assign(follows=contested["unit"].array, rank=1),
        "non_link": owned.assign(rank=owned.groupby("follows", sort=False).cumcount() + 1),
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


def _best_first(pairs: pd.DataFrame) -> pd.DataFrame:
    """By margin. Fingerprints settle a tie, so that the order of a file's rows does not."""
    left, right = (pairs[key].to_numpy() for key in KEYS)
    order = np.argsort(left + 3 * right)
    margins = margin_order(pairs["rank_code"].to_numpy())
    return pairs.iloc[order[np.argsort(-margins[order], kind="stable")]]
