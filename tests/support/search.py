"""A linkage whose every record has been searched, from which audits are quick to simulate."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from linkqa.core.pairs import Outcome
from linkqa.estimation.lost import Lost, estimate_lost
from linkqa.estimation.records import RecordSample
from linkqa.estimation.search_misses import allow_for_misses
from linkqa.estimation.totals import NO_ERRORS
from linkqa.frame.model import Frame
from linkqa.frame.proposals import propose
from linkqa.frame.truth import open_truth
from linkqa.sampling.goal import Goal
from linkqa.sampling.records import allocate_records, search_units
from linkqa.simulation.population import Population
from linkqa.simulation.replicate import Replicate
from linkqa.study.model import Study
from tests.support.frames import after_cut_off

EVERY_RECORD = 10**6


@dataclass
class Census:
    study: Study
    frame_dir: Path
    frame: Frame
    population: Population
    units: pd.DataFrame
    lost: Lost
    matches: int

    @property
    def answers(self):
        return self.lost.records.answers

    @cached_property
    def by_stratum(self):
        numbers = range(len(self.lost.records.plan.strata))
        return [[one for one in self.answers if one.stratum == number] for number in numbers]

    @property
    def true_links(self):
        return self.population.truth()["precision"] * self.frame.links

    @property
    def recall(self):
        return self.true_links / self.matches

    @property
    def f(self):
        return 2 * self.true_links / (self.frame.links + self.matches)


def draw_frame(study, work, *, seed=1, depth=EVERY_RECORD, truth=None):
    """Draw into work/frame. Returns the frame, and its true errors if `truth` is given."""
    with after_cut_off(study, work) as builder:
        builder.stratify(seed)
        frame = builder.draw(work / "frame", depth=10, search_depth=depth, link_rates=False)
        return frame, truth and builder.true_errors(truth)


def units_of(frame, size):
    return search_units(frame.search_plan(), frame.record_reserve(), size=size)


def lost_of(frame, units):
    records = RecordSample.of(frame.search_plan(), units, frame.candidates(units))
    return records and estimate_lost(records, NO_ERRORS, records.plan.one_partner)


def search_everything(study, truth, work):
    frame, errors = draw_frame(study, work, truth=truth)
    units = units_of(frame, EVERY_RECORD)
    with open_truth(study, truth, frame, work) as known:
        partners = known.partners(units)
    units = units.assign(outcome=Outcome.CORRECT, partners=[partners[u] for u in units["unit"]])
    population = Population(
        frame.strata,
        errors.strata,
        frame.non_links is not None,
        errors.rivals,
        records=len(units),
        search=frame.search_plan().strata,
    )
    lost = lost_of(frame, units)
    return Census(study, work / "frame", frame, population, units, lost, len(pd.read_csv(truth)))


def review_pairs(census, rng):
    design = census.study.design
    return Replicate(census.population, rng).run(Goal(design)).accuracy(design)


def audit(census, rng, accuracy=None, *, missed=0.0):
    """The overall estimates of a fresh search of records, and a review of pairs if none is given.

    Each lost partner has the chance `missed` of going unnamed.
    """
    design, plan = census.study.design, census.lost.records.plan
    accuracy = accuracy or review_pairs(census, rng)
    sizes = allocate_records(plan.strata, design.search_records)
    answers = [
        stratum[place]
        for stratum, size in zip(census.by_stratum, sizes, strict=True)
        for place in rng.choice(len(stratum), size, replace=False)
    ]
    if missed:
        answers = [
            replace(one, partners=one.partners - {p for p in one.lost if rng.random() < missed})
            for one in answers
        ]
    lost = estimate_lost(RecordSample(plan, answers), accuracy.false_links, plan.one_partner)
    lost = allow_for_misses(lost, design.search_misses, accuracy.false_links)
    return accuracy.overall(lost.total)


def proposed_for(study, units, frame, scratch):
    """The records on each unit's cards."""
    proposed = {unit: [] for unit in units["unit"]}
    for one in propose(study, units, frame, scratch).itertuples():
        proposed[one.unit].append((one.source, one.id))
    return proposed
