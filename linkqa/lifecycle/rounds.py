"""Rounds of review: take in verdicts, allocate the next round, and issue it.

What goes into each batch is for `linkqa.sampling.schedule` to say. This says when a batch is back.
"""

from dataclasses import replace

from linkqa.lifecycle.run import Run
from linkqa.release.events import Allocated, Effort, Issued, Stopped
from linkqa.release.folder import numbered
from linkqa.review import collect as inbox
from linkqa.review.issue import issue_batch
from linkqa.review.outcomes import awaited
from linkqa.sampling.goal import Goal
from linkqa.study.model import Study

# A design aimed at F starves the links, whose audited error rates a regression depends on.
_LINK_SHARE_FOR_REGRESSIONS = 0.5


def collect_verdicts(run: Run) -> int:
    """Copy new verdicts into the record, and return how many there were."""
    returned = inbox.collect(run)
    run.problems[:] = returned.problems
    if not run.truth or awaited(run.evidence.ledger, run.log).empty:
        return returned.verdicts
    truth, sha256 = run.read_truth(run.folder / numbered("frames", 1))
    return returned.verdicts + inbox.answer_from_truth(run, run.evidence.ledger, truth, sha256)


def study_goal(study: Study) -> Goal:
    """What the study's first look asks of its design."""
    on_links = any(one.records is None for one in study.regressions.values())
    share = _LINK_SHARE_FOR_REGRESSIONS if on_links else 0.0
    return Goal(
        study.tightened(study.design.of_pairs()), study.require and study.require.of_pairs(), share
    )


def allocation_is_due(run: Run) -> bool:
    """Whether sampling may go on, and all that the next round depends on has come back."""
    state, evidence = run.state, run.evidence
    if state.is_closed or state.round_is_unissued:
        return False
    overlaps, waiting = evidence.schedule.overlaps, evidence.outstanding
    # A design that finished on first verdicts may think again once it has their repeats.
    if state.ending and not (overlaps and state.batch_is_unjudged):
        return False
    design, require = evidence.study.design, evidence.study.require
    for_gate = require is not None and bool(require.recall or require.f)
    needs_search = for_gate or (overlaps and design.entity_measure is not None)
    if waiting.pairs or waiting.repeats:
        return False
    if waiting.searches and (needs_search or evidence.sampled.sample().left_to_search.any()):
        return False
    if overlaps or state.round_is_closed:
        return True
    return not (evidence.repeats_due or (evidence.unissued["kind"] == "pair").any())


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
        rest = goal.require.model_copy(update={"recall": None, "f": None})
        goal = replace(goal, require=rest.of_pairs())
    strata, due = evidence.frame.strata, len(evidence.unissued) + evidence.repeats_due
    allocation = evidence.schedule.next_round(goal, strata, evidence.to_plan_on, rounds, due=due)
    effort, reason = Effort.of(study.design), allocation.reason
    with run.transaction() as writes:
        if allocation.finished:
            return writes.record(Stopped(effort=effort, reason=reason))
        number, sizes = len(rounds) + 1, [int(size) for size in allocation.sizes]
        thinning = allocation.thinning if allocation.thinning > 1 else None
        return writes.record(
            Allocated(effort=effort, reason=reason, round=number, sizes=sizes, thinning=thinning)
        )


def issue_is_due(run: Run) -> bool:
    """Whether there are new units, or repeats for a batch that has come back."""
    evidence = run.evidence
    if run.state.is_closed:
        return False
    # A round whose pairs have all been follow-ups makes an empty batch.
    if run.state.round_is_unissued:
        return True
    waiting = evidence.outstanding
    is_back = not (waiting.pairs or waiting.repeats)
    # The last sitting must hold the searches' repeats, and no other goes without its round.
    needs_search = evidence.schedule.is_last or run.state.batch_is_unjudged
    if evidence.schedule.overlaps and ((waiting.searches and needs_search) or not is_back):
        return False
    return not evidence.unissued.empty or (is_back and evidence.repeats_due > 0)


def issue_reviews(run: Run) -> Issued:
    """Write blind sheets for the new pairs, the repeats and the record search."""
    evidence = run.evidence
    return issue_batch(run, evidence.unissued, evidence.schedule, simulated=run.truth is not None)
