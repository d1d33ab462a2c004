"""A search for partners: the strata of records, and what the clerks found for each record.

A *lost* match is a true pair outside the sampled frame: blocking never proposed it, or it is in
the cut-off. A partner inside the frame belongs to the review of pairs, so no match counts twice.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import pandas as pd

from linkqa.core.linkage import LinkageKind
from linkqa.core.pairs import Outcome
from linkqa.core.saved import Omitted, Saved

File = Literal["left", "right"]
Record = tuple[str, str]
"""A record's source and id."""
Match = tuple[Record, Record]
"""Two records of one entity, the left one first."""


class RecordStratum(Saved):
    """Records that are searched at one rate.

    `spread` is the standard deviation of lost partners that the allocation expects of them.
    """

    label: str
    population: int
    linked: bool
    spread: float


class SearchPlan(Saved):
    """The file whose records are searched, and its strata. They may follow the variable `by`.

    A search that `settles` clusters is drawn in strata of clusters, and gives the entity measures.
    """

    linkage: LinkageKind
    side: File
    strata: tuple[RecordStratum, ...]
    settles: bool = False
    by: Omitted[str] = None

    @property
    def one_partner(self) -> bool:
        """Whether a searched record is said to have at most one partner."""
        return self.linkage.has_one_partner(self.side)


@dataclass(frozen=True)
class SearchedRecord:
    """A record and its partners, which are None if the clerk was unsure.

    `candidates` has each record that it is paired with, and whether that pair is a "link", a
    "non_link" or in the "cut_off". Where no pair within a source is sought, the records of its
    person in its own source are `duplicates`, and no partners.
    """

    unit: str
    stratum: int
    record: Record
    partners: frozenset[Record] | None
    candidates: Mapping[Record, str]
    duplicates: frozenset[Record] = frozenset()

    @cached_property
    def lost(self) -> list[Record]:
        """The partners with which it is in no sampled pair."""
        partners = self.partners or ()
        return sorted(one for one in partners if self.candidates.get(one, "cut_off") == "cut_off")

    @property
    def mislinked(self) -> bool:
        """Whether the search contradicts one of its links."""
        links = {other for other, decision in self.candidates.items() if decision == "link"}
        return not links <= (self.partners or set())


@dataclass(frozen=True, eq=False)
class RecordSample:
    """The records whose search has been answered, by stratum and in draw order."""

    plan: SearchPlan
    answers: Sequence[SearchedRecord]

    @classmethod
    def of(
        cls, plan: SearchPlan, units: pd.DataFrame, candidates: Mapping[str, Mapping[Record, str]]
    ) -> Self | None:
        """The sample that issued records give; None until one is answered.

        `units` has each record's `outcome` and `partners`, and `candidates` each unit's pairs.
        """
        answered = units[units["partners"].notna() | (units["outcome"] == Outcome.UNSURE)]
        columns = ["unit", "stratum", "source_l", "id_l", "partners"]
        answers = []
        for unit, stratum, source, id_, named in answered[columns].itertuples(index=False):
            # In a dedupe, a clerk may name the searched record among its own partners.
            itself = {(source, id_)} if plan.linkage.one_file else set()
            partners = frozenset(named) - itself if isinstance(named, Iterable) else None
            own = partners if partners and plan.linkage.across_sources else frozenset()
            own = frozenset(one for one in own if one[0] == source)
            partners = partners and partners - own
            answers.append(
                SearchedRecord(unit, stratum, (source, id_), partners, candidates[unit], own)
            )
        return cls(plan, answers) if answers else None

    @cached_property
    def decided(self) -> list[int]:
        """For each stratum, the searches in which the clerk was not unsure."""
        counts = Counter(one.stratum for one in self.answers if one.partners is not None)
        return [counts[number] for number in range(len(self.plan.strata))]

    @property
    def weights(self) -> list[float]:
        """For each stratum, the records that a decided search stands for."""
        rows = zip(self.plan.strata, self.decided, strict=True)
        return [stratum.population / max(decided, 1) for stratum, decided in rows]

    @property
    def matches(self) -> set[Match]:
        """Every match that the search named, whether lost or not."""
        return {self.match(a, partner) for a in self.answers for partner in a.partners or ()}

    @cached_property
    def lost_matches(self) -> dict[Match, SearchedRecord]:
        """The lost matches that the search turned up, each with an answer that named it."""
        return {self.match(a, partner): a for a in self.answers for partner in a.lost}

    @property
    def matches_in_cut_off(self) -> set[Match]:
        """The lost matches that blocking did propose."""
        return {self.match(a, one) for a in self.answers for one in a.lost if one in a.candidates}

    def match(self, answer: SearchedRecord, partner: Record) -> Match:
        """A searched record and one of its partners, the left one first."""
        plan, record = self.plan, answer.record
        swapped = partner < record if plan.linkage.one_file else plan.side == "right"
        return (partner, record) if swapped else (record, partner)


def partner_file(linkage: LinkageKind, side: str) -> File:
    """The file that holds the partners of a record of `side`."""
    return "right" if side == "left" and not linkage.one_file else "left"
