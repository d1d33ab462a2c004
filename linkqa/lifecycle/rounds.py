"""Rounds of review: take in verdicts, allocate the next round, and issue it.

Apparent errors are the pairs that wait for a second review, so a round is allocated only once the
last one's repeats are back, unless an operator has closed it.
"""

from dataclasses import replace

from linkqa.lifecycle.run import Run
from linkqa.release.events import Allocated, Effort, Issued, Stopped
from linkqa.review import collect as inbox
from linkqa.review.issue import issue_batch
from linkqa.sampling.goal import Goal
from linkqa.sampling.rounds import next_round
from linkqa.study.model import Study

# A design aimed at F starves the links, whose audited error rates a regression depends on.
_LINK_SHARE_FOR_REGRESSIONS = 0.5


def collect_verdicts(run: Run) -> int:
    """Copy new verdicts into the record, and return how many there were."""
    returned = inbox.collect(run)
    run.problems[:] = returned.problems
    return returned.verdicts + (inbox.answer_from_truth(run, run.truth) if run.truth else 0)


def study_goal(study: Study) -> Goal:
    """What the study's first look asks of its design."""
    on_links = any(one.records is None for one in study.regressions.values())
    share = _LINK_SHARE_FOR_REGRESSIONS if on_links else 0.0
    design = study.design.of_pairs()
    if design.target_cv and design.method == "adaptive":
        needs = [design.target_cv, *(one.needed_cv for one in study.regressions.values())]
        design = design.model_copy(update={"target_cv": min(needs)})
    return Goal(design, study.require and study.require.of_pairs(), share)


def allocation_is_due(run: Run) -> bool:
    """Whether sampling goes on, and all that the next round depends on has come back."""
    if run.state.ending or run.state.round_is_unissued:
        return False
    evidence = run.evidence
    waiting, require = evidence.outstanding, evidence.study.require
    gate_needs_search = require is not None and bool(require.recall or require.f)
    if waiting.pairs or waiting.repeats or (waiting.searches and gate_needs_search):
        return False
    follow_ups_due = (evidence.unissued["kind"] == "pair").any()
    return not (waiting.repeats_due or follow_ups_due) or run.state.round_is_closed


def allocate(run: Run) -> Allocated | Stopped:
    """Decide how many pairs of each stratum the next round reviews, or that sampling is over."""
    evidence = run.evidence
    study, rounds = evidence.study, run.state.rounds
    goal = replace(
        study_goal(study),
        look=run.state.next_look,
        lost=evidence.lost.total if evidence.lost else None,
        estimator_version=evidence.estimator_version,
    )
    if evidence.frame.pairs_cut and goal.require and goal.lost is None:
        # No review of pairs could pass these, so none is spent on them.
        goal = replace(goal, require=goal.require.model_copy(update={"recall": None, "f": None}))
    sample = evidence.accuracy.sample
    allocation = next_round(goal, evidence.frame.strata, sample.outcomes, rounds, sample.follow_ups)
    effort, reason = Effort.of(study.design), allocation.reason
    with run.transaction() as writes:
        if allocation.finished:
            return writes.record(Stopped(effort=effort, reason=reason))
        number, sizes = len(rounds) + 1, [int(size) for size in allocation.sizes]
        return writes.record(Allocated(effort=effort, reason=reason, round=number, sizes=sizes))


def issue_is_due(run: Run) -> bool:
    """Whether there are new units, or repeats for a batch that has come back."""
    evidence = run.evidence
    if run.state.is_closed:
        return False
    waiting = evidence.outstanding
    repeats = waiting.repeats_due and not waiting.pairs and not waiting.repeats
    # A round whose pairs have all been follow-ups makes an empty batch.
    return bool(repeats) or run.state.round_is_unissued or not evidence.unissued.empty


def issue_reviews(run: Run) -> Issued:
    """Write blind sheets for the new pairs, the repeats and the record search."""
    return issue_batch(run, run.evidence.unissued, simulated=run.truth is not None)
