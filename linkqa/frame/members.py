"""The members of a linker's clusters: whom a clerk is shown, and what an answer says of a person.

To settle a record, a clerk reads one list. It holds the record's cluster, the nearest other
cluster, some lookalikes and some strangers. It is in order of similarity, so it does not show whom
the linker joined.
"""

import hashlib
import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from linkqa.estimation.entities import Part, Person
from linkqa.estimation.records import Record, SearchedRecord

CLUSTERS = "clusters.parquet"
"""Every record, with the fields of a `Member`, its `file` and the linker's `label`."""
CLUSTER_PAIRS = "cluster_pairs.parquet"
"""The scored pairs inside clusters of three or more."""

MOST_MEMBERS_SHOWN = 35
RANDOM_MEMBERS = 10
"""Of a larger cluster a clerk sees this many random members, and the most similar of the rest."""
LONGEST_LIST = 60
_STRANGERS = 2
"""Without these, a record that is nothing like the drawn one could only be of its cluster."""
_LOOKALIKES = 3


class Member(NamedTuple):
    """A record in its cluster.

    Between two files, a record is `drawable` if it is in the searched file, and `undrawn` counts
    the cluster's records in the other. `turn` is a random order within a large cluster.
    """

    cluster: str
    size: int
    stratum: int
    drawable: bool
    undrawn: int
    turn: int


def read_members(folder: Path, records: Iterable[Record]) -> dict[Record, Member]:
    """Look up some records in a frame's folder."""
    wanted = set(records)
    found = _read(folder, "id", {id_ for _, id_ in wanted})
    return {record: member for record, member in found.items() if record in wanted}


def possible_partners(folder: Path, clusters: Collection[str]) -> dict[str, list[Record]]:
    """The members of these clusters that could be a drawn record's partner, in their random order.

    Of a large cluster, only as many as a clerk could be shown.
    """
    members = _read(folder, "cluster", clusters, ("turn", "<=", MOST_MEMBERS_SHOWN))
    listed = defaultdict(list)
    for record, member in sorted(members.items(), key=lambda item: (item[1].turn, item[0])):
        if not (member.undrawn and member.drawable):
            listed[member.cluster].append(record)
    return listed


def lists_to_settle(
    folder: Path, records: Sequence[Record], rankings: Sequence[list[Record]], *, step: int
) -> list[list[Record]]:
    """Choose the records that a clerk compares with each drawn one.

    Args:
        folder: The frame's folder.
        records: The drawn records.
        rankings: For each, the records most like it, best first.
        step: Each list is padded to a multiple of this, so that its length does not give away the
            size of the cluster.

    Returns:
        A list for each record, in the order of its ranking. Any that are not ranked come last.
    """
    members = read_members(folder, [*records, *(one for ranked in rankings for one in ranked)])

    def two_clusters(record: Record, ranked: list[Record]) -> list[str]:
        return list(dict.fromkeys(members[one].cluster for one in [record, *ranked]))[:2]

    wanted = list(map(two_clusters, records, rankings))
    whole, lists = possible_partners(folder, {one for two in wanted for one in two}), []
    pool = cycle(sorted({one for ranked in rankings for one in ranked}, key=_shuffle))
    for record, ranked, clusters in zip(records, rankings, wanted, strict=True):
        shown: dict[Record, None] = {}
        for cluster in clusters:
            rest = [one for one in whole[cluster] if one != record]
            similar = [one for one in ranked if members[one].cluster == cluster]
            random = rest[:RANDOM_MEMBERS] if cluster == clusters[0] else []
            shown |= dict.fromkeys([*dict.fromkeys(random + similar + rest)][:MOST_MEMBERS_SHOWN])
        listed = [*shown][: LONGEST_LIST - _LOOKALIKES - _STRANGERS]
        length = step * math.ceil((len(listed) + _LOOKALIKES + _STRANGERS) / step)
        for padding, spare in ((ranked, _STRANGERS), (islice(pool, 2 * length), 0)):
            others = [one for one in padding if members[one].cluster != clusters[0]]
            listed = [*dict.fromkeys(listed + others)][: length - spare]
        place = {one: rank for rank, one in enumerate(ranked)}
        lists.append(sorted(listed, key=lambda one: (place.get(one, len(place)), _shuffle(one))))
    return lists


def settled_persons(
    folder: Path, answers: Sequence[SearchedRecord], *, across_sources: bool, complete: bool = False
) -> list[tuple[set[Record], Person]]:
    """Work out what each answer says of its record's person.

    Args:
        folder: The frame's folder.
        answers: The searches that were decided.
        across_sources: If so, a person who is in one source alone was never sought, and counts as
            no more than its records in the drawn record's cluster.
        complete: Whether the answers name every partner, however many, as simulated ones do.

    Returns:
        For each answer, the records that it names and their parts by cluster. Where the clerk ran
        out of list in a large cluster, the first part includes an estimate of those not shown.
    """
    named = [{one.record, *(one.partners or ()), *one.duplicates} for one in answers]
    members = read_members(folder, [one for records in named for one in records])
    drawn = [members[answer.record] for answer in answers]
    large = {own.cluster for own in drawn if own.size > MOST_MEMBERS_SHOWN and not complete}
    in_order = possible_partners(folder, large)
    persons: list[tuple[set[Record], Person]] = []
    for answer, own, records in zip(answers, drawn, named, strict=True):
        if across_sources and not answer.partners:
            records = {one for one in records if members[one].cluster == own.cluster}
        by_cluster: dict[str, list[Member]] = {own.cluster: []}
        for record in sorted(records):
            by_cluster.setdefault(members[record].cluster, []).append(members[record])
        first, *others = map(_part, by_cluster.values())
        random = [one for one in in_order.get(own.cluster, ()) if one != answer.record]
        if random:
            first = _with_unshown(first, len(records.intersection(random[:RANDOM_MEMBERS])))
        persons.append((records, [first, *others]))
    return persons


def _part(members: Sequence[Member]) -> Part:
    first, undrawn = members[0], sum(not member.drawable for member in members)
    return Part(len(members), first.size, first.stratum, undrawn, first.undrawn)


def _with_unshown(part: Part, random_ticked: int) -> Part:
    """If the person filled the list, the random members show how many more there are.

    One with fewer records has them all among the most similar. A clerk who names more than were
    shown has looked for the rest.
    """
    if not MOST_MEMBERS_SHOWN - RANDOM_MEMBERS <= part.records - 1 <= MOST_MEMBERS_SHOWN:
        return part
    unshown = max((part.undrawn_in_cluster or part.size - 1) - MOST_MEMBERS_SHOWN, 0)
    more = unshown * random_ticked / RANDOM_MEMBERS
    return part._replace(records=part.records + more, undrawn=part.undrawn and part.undrawn + more)


def _read(
    folder: Path, column: str, values: Collection[str], *more: tuple[str, str, int]
) -> dict[Record, Member]:
    if not values:
        return {}
    table = pd.read_parquet(folder / CLUSTERS, filters=[(column, "in", list(values)), *more])
    # A cluster with no record in the searched file is in no stratum, and has no claim on any.
    table["stratum"] = table["stratum"].fillna(0).astype(int)
    rows = zip(*(table[name].tolist() for name in ("source", "id", *Member._fields)), strict=True)
    return {(source, id_): Member(*member) for source, id_, *member in rows}


def _shuffle(record: Record) -> bytes:
    return hashlib.sha256(repr(record).encode()).digest()
