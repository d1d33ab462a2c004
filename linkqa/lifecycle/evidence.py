"""What a release's verdicts say, as of a point in its log.

It is read from the record alone, so a run and an auditor reach their figures by the same code.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
import pandas as pd

from linkqa.core.pairs import IDENTITY
from linkqa.estimation.accuracy import Accuracy
from linkqa.estimation.bounds import cut_off_what_if, recall_bounds
from linkqa.estimation.gate import OVERALL, judge
from linkqa.estimation.hidden_matches import upper_limits_only
from linkqa.estimation.lost import Lost
from linkqa.estimation.one_partner import refute_one_partner
from linkqa.estimation.records import RecordSample
from linkqa.estimation.sample import Sample, Votes
from linkqa.estimation.search_misses import allow_for_misses, share_missed
from linkqa.estimation.totals import Total, stratified_total
from linkqa.frame.model import Frame, read_frame
from linkqa.lifecycle.faint_matches import FaintMatches
from linkqa.lifecycle.sampled_pairs import SampledPairs
from linkqa.lifecycle.settling import Settling, entity_target, records_for_target
from linkqa.regression.signed.from_audit import SampledErrors
from linkqa.regression.signed.sampled_errors import sampled_errors
from linkqa.release.events import Effort
from linkqa.release.folder import Folder
from linkqa.release.log import Log
from linkqa.release.pins import read_pins
from linkqa.results.estimates import Gate
from linkqa.results.figures import Figures
from linkqa.results.review import Awaited, ReviewSummary
from linkqa.results.search import Refutation
from linkqa.review.ledger import Ledger, read_ledger
from linkqa.review.outcomes import (
    as_if_by_clerks,
    due_repeats,
    outstanding,
    unit_outcomes,
    unit_votes,
)
from linkqa.review.sensitivity import sensitivity
from linkqa.review.summary import summarise
from linkqa.sampling.estimates import sample_estimates
from linkqa.sampling.goal import is_default_design
from linkqa.sampling.methods import estimate_accuracy
from linkqa.sampling.records import search_units
from linkqa.sampling.repeats import adjudicate
from linkqa.sampling.schedule import Schedule
from linkqa.sampling.slips import Slips, behind_slips
from linkqa.sampling.strata import safest_non_links
from linkqa.study.model import Study

# Stands for the lost matches when a search went unanswered, or the pairs were cut at a threshold.
# Its infinite upper limit keeps the gate from passing on recall among candidate pairs alone.
_UNSEARCHED = Total(estimate=math.nan, low=0, high=math.inf, variance=math.nan)
_UNIT = ["unit", "stratum", "position", "side", *IDENTITY]
_MOST_ROUNDS_OF_RECORDS = 3
_T = TypeVar("_T")


@dataclass(frozen=True)
class Evidence:
    """A release's sample and estimates. Each part is worked out when it is first asked for."""

    folder: Folder
    log: Log

    @cached_property
    def study(self) -> Study:
        """The settings in force. Its paths are bare names."""
        return self.log.state.study

    @cached_property
    def estimator_version(self) -> int:
        """The version that the release recorded when it began, which all its figures follow."""
        return read_pins(self.folder).estimator_version

    @cached_property
    def frame(self) -> Frame:
        return read_frame(self.folder / self.log.state.frame_name)

    @cached_property
    def ledger(self) -> Ledger:
        return read_ledger(self.folder, self.log)

    @cached_property
    def outstanding(self) -> Awaited:
        return outstanding(self.ledger, self.log)

    @cached_property
    def schedule(self) -> Schedule:
        """The sittings and decisions that are left."""
        design, policy = self.study.design, self.study.review
        sittings, decisions = self.log.state.sittings_at(Effort.of(design)), self.decisions
        version = self.estimator_version
        return Schedule.of(design, policy, version, sittings=sittings, decisions=decisions)

    @property
    def decisions(self) -> int:
        """All that this release has asked of clerks."""
        return len(self.ledger.assignments)

    def _outcomes(self, votes: Votes, *, for_limits: bool = False) -> pd.Series:
        """The pairs' outcomes, indexed as the ledger's units are."""
        is_pair = (self.ledger.units["kind"] == "pair").to_numpy()
        stratum, votes = self.ledger.units["stratum"][is_pair], votes[is_pair]
        found = adjudicate(votes, self.study.review)
        outcome, slips = found.outcome, Slips(self.frame.strata, stratum.to_numpy(), votes, found)
        if is_default_design(self.study.design, self.estimator_version):
            outcome = slips.for_limits if for_limits else slips.likeliest
        return pd.Series(outcome, stratum.index)

    @cached_property
    def _for_limits(self) -> pd.Series:
        return self._outcomes(unit_votes(self.ledger), for_limits=True)

    @cached_property
    def _units(self) -> pd.DataFrame:
        units = unit_outcomes(self.ledger, self.study.review)
        units.update(self._outcomes(unit_votes(self.ledger)).rename("outcome"))
        return units.sort_values(["stratum", "position"])

    @property
    def pairs(self) -> pd.DataFrame:
        """The pairs that were issued, follow-ups included, with their outcomes."""
        return self._units[self._units["kind"] == "pair"]

    @property
    def records(self) -> pd.DataFrame:
        """The records that were issued for a search, with the partners found."""
        return self._units[self._units["kind"] == "record"]

    @cached_property
    def sampled(self) -> SampledPairs:
        """The pairs that the design has drawn or called for."""
        state = self.log.state
        return SampledPairs(self.frame, state.rounds, state.thinning, self.pairs)

    @cached_property
    def unissued(self) -> pd.DataFrame:
        """The drawn pairs, follow-ups and searches that are called for, and no batch has had."""
        schedule, budget = self.schedule, self.study.design.budget
        drawn, _ = self.sampled.unissued(budget=0)
        parts = [drawn.assign(kind="pair")]
        searches = schedule.take(self._records_wanted() - len(self.records), after=len(drawn))
        if searches and (plan := self.frame.search_plan()):
            size = len(self.records) + searches
            records = search_units(plan, self.frame.record_reserve(), size=size)
            parts.append(records[~records["unit"].isin(self.records["unit"])])
        # Follow-ups wait for the whole batch, so that each returned sheet does not make a new one.
        if not self.outstanding.pairs:
            room = schedule.take(budget - len(self.pairs), after=sum(map(len, parts[1:])))
            _, follow_ups = self.sampled.unissued(budget=len(self.pairs) + room)
            parts.insert(1, follow_ups.assign(kind="pair"))
        columns = [*_UNIT, "kind"]
        filled = [part[columns] for part in parts if len(part)]
        return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame(columns=columns)

    @cached_property
    def repeats_due(self) -> int:
        """The second and third reviews that the verdicts so far call for."""
        return len(due_repeats(self.ledger, self.schedule, self.unissued.iloc[:0]))

    def _records_wanted(self) -> int:
        """A target for an entity measure adds records, each time that all are answered."""
        design, state = self.study.design, self.log.state
        left = _MOST_ROUNDS_OF_RECORDS - sum(bool(batch.searches) for batch in state.batches)
        left = int(min(left, self.schedule.sittings))
        is_due = design.entity_measure and left > 0 and not state.revisions
        if not (is_due and not self.outstanding.searches and self.settling):
            return design.searches
        wanted = records_for_target(design, self.settling, issued=len(self.records), last=left == 1)
        return max(design.searches, wanted)

    @cached_property
    def settling(self) -> Settling | None:
        """What the searches say of persons, where they settle clusters."""
        searched, sizes = self._searched, self.frame.clusters
        if not (searched and sizes and searched.plan.settles):
            return None
        misses = self.study.design.search_misses
        return Settling(self.frame, sizes, searched, self.ledger.simulated, misses)

    @cached_property
    def _searched(self) -> RecordSample | None:
        if (plan := self.frame.search_plan()) is None:
            return None
        return RecordSample.of(plan, self.records, self.frame.candidates(self.records))

    @cached_property
    def _faint(self) -> FaintMatches | None:
        if not (any(one.faint for one in self.frame.strata) and (records := self._searched)):
            return None
        pairs = self.sampled.sample(self._for_limits[self.pairs.index].to_numpy(np.int8))
        false_links = stratified_total(pairs, pairs.is_link)
        misses = share_missed(records, self.study.design.search_misses, false_links)
        return FaintMatches.of(self.frame, records, misses)

    @cached_property
    def accuracy(self) -> Accuracy:
        """The estimates from the verdicts as they stand."""
        return self._accuracy_of(self._for_limits)

    @property
    def to_plan_on(self) -> Sample:
        """The likeliest outcomes. No round is spent on a doubt that more pairs cannot lift."""
        state = self.log.state
        checked = len(state.batches) - state.batch_is_unjudged
        votes = as_if_by_clerks(self.ledger, checked_batches=checked)
        return self._sample_of(self._outcomes(votes))

    def _sample_of(self, outcomes: pd.Series) -> Sample:
        """`outcomes` is indexed as the ledger's units are."""
        sample = self.sampled.sample(outcomes[self.pairs.index].to_numpy(np.int8))
        return behind_slips(replace(sample, finds=self._faint.finds if self._faint else None))

    def _accuracy_of(self, outcomes: pd.Series) -> Accuracy:
        sample = replace(self._sample_of(outcomes), records=self._searched)
        design, version = self.study.design, self.estimator_version
        return estimate_accuracy(design, self.frame.strata, sample, version)

    @cached_property
    def lost(self) -> Lost | None:
        """The matches outside the frame, if records were searched."""
        if self.records.empty:
            return None
        plan, refuted = self.frame.search_plan(), self.frame.doubts_one_partner and self.refutation
        lost = self.accuracy.lost(one_partner=bool(plan and plan.one_partner and not refuted))
        misses = self.study.design.search_misses
        return allow_for_misses(lost, misses, self.accuracy.false_links) if lost else None

    @property
    def _most_matches(self) -> int | None:
        sizes, kind = self.frame.records, self.study.linkage
        return min((sizes[file] for file in sizes if kind.has_one_partner(file)), default=None)

    @cached_property
    def refutation(self) -> Refutation | None:
        """What shows that a record has several partners, where the study allows it one."""
        if not any((kind := self.study.linkage).one_partner):
            return None
        twice = self.frame.findings.records_linked_twice or 0
        return refute_one_partner(
            self.accuracy, kind, linked_twice=twice, most_matches=self._most_matches
        )

    def figures(self) -> Figures:
        """The estimates, with all that is known of the matches outside the frame."""
        frame, accuracy, lost = self.frame, self.accuracy, self.lost
        within = sample_estimates(self.study.tightened(self.study.design), frame.strata, accuracy)
        estimates = self.as_far_as_seen(within.estimates)
        if lost:
            overall = accuracy.overall(lost.total)
            estimates |= {name: overall[measure].as_measure() for measure, name in OVERALL.items()}
        if settling := self.settling:
            estimates |= settling.estimates()
        target = entity_target(self.study.design, settling, within.target)
        what_if = cut_off_what_if(
            accuracy, size=frame.cut_off, safest=safest_non_links(frame.strata)
        )
        return Figures(
            **dict(within.model_copy(update={"estimates": estimates, "target": target})),
            search=lost.summary() if lost else None,
            bounds=recall_bounds(
                accuracy,
                most_matches=self._most_matches,
                require=self.study.require,
                refutation=self.refutation,
            ),
            cut_off=self.as_far_as_seen(what_if),
            pairs_cut=frame.pairs_cut,
            own_scale=frame.score_edges is not None,
            cluster_sizes=frame.clusters,
            entities=settling.summary() if settling else None,
        )

    def as_far_as_seen(self, figures: _T) -> _T:
        """The figures, with upper limits alone for recall and F if the pairs were cut."""
        return upper_limits_only(figures) if self.frame.pairs_cut else figures

    def review(self) -> ReviewSummary:
        """How far the clerks agree, and what the estimates would be where there is doubt."""
        settings = self.study.review
        cases = sensitivity(self.ledger, settings, estimate=self._accuracy_of)
        summary = summarise(self.ledger, settings, self.log, self.as_far_as_seen(cases))
        if settings.repeats and is_default_design(self.study.design, self.estimator_version):
            return summary.model_copy(update={"allows_for_slips": True})
        return summary

    def gate(self) -> Gate | None:
        """The judgement of what the study requires, if it requires anything."""
        if self.study.require is None:
            return None
        lost = None
        if self.frame.pairs_cut or not self.records.empty:
            lost = self.lost.total if self.lost else _UNSEARCHED
        entities = self.settling.accuracy.measures if self.settling else None
        look = self.log.state.look
        return judge(self.study.require, self.accuracy, look=look, lost=lost, entities=entities)

    @cached_property
    def errors(self) -> SampledErrors:
        """The false links and missed matches that were found, with their weights."""
        return sampled_errors(self.accuracy, self.sample(), self.lost)

    def sample(self, *, for_limits: bool = False) -> pd.DataFrame:
        """The issued pairs as the reserve describes them, with outcomes and sampling weights.

        Any faint pairs that searches named come last.
        """
        sample = self.accuracy.sample if for_limits else self._sample_of(self.pairs["outcome"])
        issued = self.sampled.table(sample)
        return self._faint.added_to(issued, sample) if self._faint else issued
