"""Overall recall: the matches that no sample of candidate pairs can see.

A *lost* match is a true pair outside the sampled frame: blocking never proposed it, or it is in
the cut-off. A partner inside the frame belongs to the review of pairs, so no match counts twice.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from linkqa.core.json_object import Json
from linkqa.core.pairs import IDENTITY, Outcome
from linkqa.estimation.accuracy import Accuracy
from linkqa.estimation.measures import NO_ERRORS, measures
from linkqa.estimation.totals import Total, add_totals
from linkqa.frame.model import Frame
from linkqa.search.bounds import cut_off_what_if, recall_bounds
from linkqa.search.counts import Searched, count_total, halved, one_partner_total
from linkqa.search.one_partner import Refutation
from linkqa.search.reserve import Record, SearchPlan, read_candidates, read_plan
from linkqa.study.model import Study

CAVEAT = (
    "Overall recall depends on the search finding partners. A partner that the search missed is "
    "not counted, so the true recall can be lower than its interval."
)


@dataclass(frozen=True)
class SearchedRecord:
    """A record, its partners (None if the clerk was unsure) and its pairs in the frame."""

    unit: str
    stratum: int
    record: Record
    partners: frozenset[Record] | None
    places: Mapping[Record, str]

    @property
    def lost(self) -> list[Record]:
        """The partners with which it is in no sampled pair."""
        partners = self.partners or ()
        return sorted(one for one in partners if self.places.get(one, "cut_off") == "cut_off")

    @property
    def mislinked(self) -> bool:
        """Whether the search contradicts one of its links."""
        links = {other for other, place in self.places.items() if place == "link"}
        return not links <= (self.partners or set())


@dataclass(frozen=True, eq=False)
class Lost:
    """The matches outside the frame. `behind_links` is the part that false links hide."""

    plan: SearchPlan
    answers: Sequence[SearchedRecord]
    total: Total
    behind_links: Total | None

    @property
    def matches(self) -> set[tuple[Record, Record]]:
        """Every match that the search named, whether lost or not, with its left record first."""
        return {
            _pair(self.plan, answer.record, partner)
            for answer in self.answers
            for partner in answer.partners or ()
        }

    @property
    def found(self) -> pd.DataFrame:
        """The lost matches that the search turned up, each once."""
        pairs = _found_pairs(self.plan, self.answers)
        rows = [
            (left[1], right[1], left[0], right[0], unit) for (left, right), unit in pairs.items()
        ]
        columns = [*IDENTITY, "unit"]
        return pd.DataFrame(sorted(rows), columns=columns, dtype="str")

    def to_dict(self) -> Json:
        strata = _tally(self.plan, self.answers)
        in_cut_off = {
            _pair(self.plan, answer.record, partner)
            for answer in self.answers
            for partner in answer.lost
            if partner in answer.places
        }
        surplus = sum(stratum.surplus for stratum in strata)
        return {
            "file": self.plan.side,
            "records": sum(stratum.population for stratum in strata),
            "searched": len(self.answers),
            "unsure": sum(stratum.unsure for stratum in strata),
            "found": len(_found_pairs(self.plan, self.answers)),
            "found_in_cut_off": len(in_cut_off),
            "contradict_one_to_one": surplus if self.plan.linkage.one_to_one else 0,
            "lost": self.total.to_dict(),
            "behind_links": self.behind_links.to_dict() if self.behind_links else None,
            "strata": [
                {
                    "label": planned.label,
                    "population": stratum.population,
                    "searched": stratum.answered,
                    "unsure": stratum.unsure,
                    "lost_partners": int(stratum.lost.sum()),
                }
                for planned, stratum in zip(self.plan.strata, strata, strict=True)
            ],
            "caveat": CAVEAT,
        }


def estimate_lost(frame_dir: Path, outcomes: pd.DataFrame, false_links: Total) -> Lost | None:
    """The lost matches, from the outcomes of the record units; None until one is answered."""
    plan = read_plan(frame_dir)
    if plan is None or outcomes.empty:
        return None
    answered = outcomes["partners"].notna() | (outcomes["outcome"] == Outcome.UNSURE)
    rows = outcomes[answered & (outcomes["kind"] == "record")].sort_values(["stratum", "position"])
    if rows.empty:
        return None
    places = read_candidates(frame_dir, rows)
    columns = ["unit", "stratum", "source_l", "id_l", "partners"]
    answers = [
        SearchedRecord(
            unit, stratum, (source, id_), _partners(plan, (source, id_), named), places[unit]
        )
        for unit, stratum, source, id_, named in rows[columns].itertuples(index=False)
    ]
    return lost_from_answers(plan, answers, false_links)


def lost_from_answers(
    plan: SearchPlan,
    answers: Sequence[SearchedRecord],
    false_links: Total,
    *,
    refuted: bool = False,
) -> Lost:
    """The estimate that suits the kind of linkage, or any kind if one to one is `refuted`."""
    strata = _tally(plan, answers)
    if plan.linkage.one_to_one and not refuted:
        return Lost(plan, answers, *one_partner_total(strata, false_links))
    total = count_total(strata)
    if plan.linkage.one_file:
        total = halved(total, len(_found_pairs(plan, answers)))
    return Lost(plan, answers, total, None)


def overall_estimates(accuracy: Accuracy, lost: Total) -> Json:
    """Recall and F over all matches. With links only, every missed match is a lost one."""
    missed = add_totals(accuracy.missed_matches or NO_ERRORS, lost)
    found = measures(accuracy.links, accuracy.false_links, missed)
    return {"recall_overall": found["recall"].to_dict(), "f_overall": found["f"].to_dict()}


def overall(
    frame: Frame,
    accuracy: Accuracy,
    lost: Lost | None,
    study: Study,
    refutation: Refutation | None = None,
) -> Json:
    """All that can be said of the matches outside the frame, with a search or without."""
    sizes = frame.records.values() if study.linkage.one_to_one and not refutation else ()
    bounds = recall_bounds(accuracy, most_matches=min(sizes, default=None), require=study.require)
    return {
        "estimates": overall_estimates(accuracy, lost.total) if lost else {},
        "search": lost.to_dict() if lost else None,
        "bounds": bounds | {"one_to_one_refuted": refutation},
        "cut_off": cut_off_what_if(accuracy, size=frame.cut_off),
    }


def _partners(
    plan: SearchPlan, record: Record, named: Iterable[Record] | float | None
) -> frozenset[Record] | None:
    if not isinstance(named, Iterable):
        return None
    return frozenset(named) - ({record} if plan.linkage.one_file else set())


def _tally(plan: SearchPlan, answers: Sequence[SearchedRecord]) -> list[Searched]:
    strata = []
    for number, stratum in enumerate(plan.strata):
        here = [answer for answer in answers if answer.stratum == number]
        decided = [answer for answer in here if answer.partners is not None]
        lost = [len(answer.lost) for answer in decided]
        several = [len(answer.partners or ()) > 1 for answer in decided]
        hides = plan.linkage.one_to_one and stratum.linked
        strata.append(
            Searched(
                stratum.population,
                np.array(lost, np.int64),
                unsure=len(here) - len(decided),
                linked=stratum.linked,
                mislinked=sum(answer.mislinked for answer in decided if hides),
                surplus=int(np.count_nonzero(np.multiply(lost, several))),
            )
        )
    return strata


def _pair(plan: SearchPlan, record: Record, partner: Record) -> tuple[Record, Record]:
    swapped = partner < record if plan.linkage.one_file else plan.side == "right"
    return (partner, record) if swapped else (record, partner)


def _found_pairs(
    plan: SearchPlan, answers: Sequence[SearchedRecord]
) -> dict[tuple[Record, Record], str]:
    return {_pair(plan, a.record, partner): a.unit for a in answers for partner in a.lost}
