"""Rounds of review: take in verdicts, allocate the next round, and issue it.

Apparent errors are the pairs that wait for a second review, so a round is allocated only once the
last one's repeats are back, unless an operator has closed it.
"""

from dataclasses import replace

from linkqa.core.json_object import Json
from linkqa.lifecycle.run import Run
from linkqa.release import progress
from linkqa.review import collect as inbox
from linkqa.review.issue import issue_batch
from linkqa.sampling.goal import Goal
from linkqa.sampling.rounds import next_round
from linkqa.study.model import Study

# A design aimed at F starves the links, whose audited error rates a regression depends on.
_LINK_SHARE_FOR_REGRESSIONS = 0.5


def collect(run: Run) -> int:
    """Copy new verdicts into the record, and return how many there were."""
    returned = inbox.collect(run)
    run.problems[:] = returned.problems
    return returned.verdicts + (inbox.answer_from_truth(run, run.truth) if run.truth else 0)


def study_goal(study: Study) -> Goal:
    """What the study's first look asks of its design."""
    share = _LINK_SHARE_FOR_REGRESSIONS if study.regressions else 0.0
    return Goal(study.design, study.require, share)


def allocation_is_due(run: Run) -> bool:
    log = run.log
    if progress.ending(log, run.study.design) or log.last("allocate") > log.last("issue", "close"):
        return False
    evidence = run.evidence
    waiting, require = evidence.outstanding, evidence.study.require
    gate_needs_search = require is not None and bool(require.recall or require.f)
    if waiting.pairs or waiting.repeats or (waiting.searches and gate_needs_search):
        return False
    return not waiting.repeats_due or log.last("close_round") > log.last("issue")


def allocate(run: Run) -> Json:
    """Log the sizes of the next round, or why there is none."""
    evidence = run.evidence
    study, rounds = evidence.study, progress.round_sizes(evidence.log)
    goal = replace(
        study_goal(study),
        look=progress.next_look(evidence.log),
        lost=evidence.lost.total if evidence.lost else None,
    )
    if evidence.frame.pairs_cut and goal.require and goal.lost is None:
        # No review of pairs could pass these, so none is spent on them.
        goal = replace(goal, require=goal.require.model_copy(update={"recall": None, "f": None}))
    allocation = next_round(goal, evidence.frame.strata, evidence.outcomes, rounds)
    details: Json = {"effort": progress.effort(study.design), "reason": allocation.reason}
    if not allocation.finished:
        details |= {"round": len(rounds) + 1, "sizes": [int(size) for size in allocation.sizes]}
    with run.transaction() as writes:
        writes.record("stop" if allocation.finished else "allocate", details)
    return details


def issue_is_due(run: Run) -> bool:
    """Whether there are new units, or repeats for a batch that has come back."""
    evidence = run.evidence
    if progress.ending(evidence.log, evidence.study.design) == "close":
        return False
    waiting = evidence.outstanding
    repeats = waiting.repeats_due and not waiting.pairs and not waiting.repeats
    return bool(repeats) or not evidence.unissued.empty


def issue(run: Run) -> Json:
    """Write the sheets for all that is due."""
    return issue_batch(run, run.evidence.unissued, simulated=run.truth is not None)
