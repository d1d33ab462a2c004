"""A release's figures, gathered into its status while it waits, and then into its results."""

import json

import pandas as pd

from linkqa.breakdowns.build import break_down, divide, place_lost
from linkqa.breakdowns.groups import LostByGroup
from linkqa.breakdowns.source_pairs import source_pairs
from linkqa.core.disclosure import common_values
from linkqa.core.errors import InputError
from linkqa.core.pairs import Outcome
from linkqa.core.version import __version__
from linkqa.estimation.trend import trend
from linkqa.frame.blinding import clerks_view
from linkqa.frame.last_step import retake_last_step
from linkqa.frame.links import subgroups_of
from linkqa.frame.source_pairs import links_by_sources
from linkqa.lifecycle.causes import Diagnosis
from linkqa.lifecycle.evidence import Evidence
from linkqa.lifecycle.known import summarise_known
from linkqa.lifecycle.reuse import overlap, summarise_reuse
from linkqa.lifecycle.run import Run
from linkqa.release import events, pins
from linkqa.release.folder import REPORT, RESULTS, STATUS
from linkqa.release.log import now
from linkqa.release.series import earlier_releases, has_damaged_results
from linkqa.release.status import read_results
from linkqa.results.breakdowns import Group
from linkqa.results.figures import ANYONE
from linkqa.results.link_rates import WhoIsMissed
from linkqa.results.release import Assessment, Status
from linkqa.results.trend import Trend
from linkqa.review.outcomes import awaited
from linkqa.sampling.follow_ups import followed_to_rank


def is_waiting(run: Run) -> bool:
    """Whether clerks have reviews that the release still waits for."""
    waiting = run.evidence.outstanding
    return bool(waiting.pairs or waiting.repeats or waiting.searches)


def wait_for_clerks(run: Run) -> Status:
    """Publish where the release stands. Results that it has reopened stay in their revision."""
    evidence = run.evidence
    if run.state.batch_is_unanswered and run.state.batches[-1].simulated:
        raise InputError("A run with --truth was cut off, and wrote no sheets. Run it again.")
    status = _status(evidence, revision=None)
    published = run.folder / STATUS
    if not published.exists() or json.loads(published.read_bytes()) != status.as_json():
        with run.transaction() as writes:
            status.save(writes.path(STATUS))
            counts = status.model_dump(include={"round", "reviewed", "outstanding"})
            writes.record(events.Waiting(**counts), removes=(RESULTS, REPORT))
    return status


def assess(run: Run, evidence: Evidence, sample: pd.DataFrame) -> Assessment:
    """All of a revision's results but its predictors, corrected links and regressions."""
    state, frame, shown = evidence.log.state, evidence.frame, _who_is_missed(evidence)
    breakdowns = break_down(
        evidence.accuracy.tally,
        divide(frame.domains(), shown, strata=len(frame.strata)),
        sample,
        shown=shown,
        with_recall=frame.non_links is not None,
        score_edges=frame.score_edges,
        lost=_lost_by_group(run, evidence, shown),
        last_step=retake_last_step(frame, run.study.linkage, sample, evidence.lost),
    )
    found = Diagnosis(
        run.study, frame, evidence.accuracy, sample, evidence.lost, run.folder.scratch
    )
    assessment = Assessment(
        **dict(_status(evidence, revision=len(state.revisions) + 1)),
        date=now()[:10],
        closed=state.is_closed,
        stop_reason=state.stop_reason,
        gate=evidence.gate(),
        settings=pins.snapshot(evidence.study),
        inputs=pins.read_pins(run.folder).inputs,
        validation=frame.validation,
        findings=frame.findings,
        breakdowns=evidence.as_far_as_seen(breakdowns),
        causes=found.causes(),
        source_pairs=evidence.as_far_as_seen(_by_sources(run, evidence, sample)) or None,
        who_is_missed=shown,
        records=frame.records,
        regression_details={},
        linkqa_version=__version__,
        trend=Trend(releases=[]),
    )
    return _with_trend(run, evidence, assessment)


def _by_sources(run: Run, evidence: Evidence, sample: pd.DataFrame) -> list[Group]:
    linkage, frame = run.study.linkage, evidence.frame
    if not linkage.one_file or not sample["source_l"].any():
        return []
    links, named = links_by_sources(run.study, frame, run.folder.scratch)
    return source_pairs(
        evidence.accuracy.tally,
        links,
        sample,
        evidence.lost,
        named=named,
        within=not linkage.across_sources,
        with_recall=frame.non_links is not None,
    )


def _lost_by_group(run: Run, evidence: Evidence, shown: WhoIsMissed) -> dict[str, LostByGroup]:
    if evidence.lost is None or not shown.variables:
        return {}
    categories = subgroups_of(run.study, evidence.frame, evidence.lost.found, run.folder.scratch)
    return place_lost(evidence.lost, categories, shown)


def _who_is_missed(evidence: Evidence) -> WhoIsMissed:
    missed = evidence.frame.who_is_missed()
    if missed.nameable is not None:
        return missed
    # A frame from linkqa 0.1.0 has no count of the records behind its passes and match keys.
    reserve = evidence.frame.reserve()
    minimum = evidence.study.report.minimum_cell
    nameable = {
        name: common_values(reserve, f"domain:{name}", minimum) for name in ("pass", "match_key")
    }
    return missed.model_copy(update={"nameable": nameable})


def _with_trend(run: Run, evidence: Evidence, latest: Assessment) -> Assessment:
    folders = earlier_releases(run.given)
    damaged = [folder for folder in folders if has_damaged_results(folder)]
    intact = [folder for folder in folders if folder not in damaged]
    if intact:
        latest = latest.model_copy(update={"overlap": overlap(evidence, intact[-1])})
    releases = trend([*map(read_results, intact), latest])
    left_out = [folder.name for folder in damaged]
    return latest.model_copy(update={"trend": Trend(releases=releases, left_out=left_out)})


def _status(evidence: Evidence, *, revision: int | None) -> Status:
    study, state, waiting = evidence.study, evidence.log.state, evidence.outstanding
    frame, review, reuse = evidence.frame, evidence.review(), summarise_reuse(evidence)
    # A frame from linkqa 0.1.0 has no `clerk_fields`, and its status gains neither of these keys.
    fields = None if frame.clerk_fields is None else clerks_view(study, frame.clerk_fields)
    out = awaited(evidence.ledger, evidence.log)
    held = out["batch"].groupby(out["reviewer"].replace("", ANYONE))
    return Status(
        format_version=state.format_version,
        name=study.name,
        release=study.release,
        linkage=study.linkage,
        state="complete" if revision else "awaiting_review",
        revision=revision,
        release_dir=str(evidence.folder.root),
        round=len(state.rounds),
        budget=study.design.budget,
        reviewed=int((evidence.pairs["outcome"] != Outcome.UNREVIEWED).sum()),
        decisions=evidence.decisions,
        sittings=state.sittings,
        outstanding=waiting.pairs + waiting.repeats + waiting.searches,
        awaited=waiting,
        held_by={str(who): len(batches) for who, batches in held},
        held_from={str(who): int(batches.min()) for who, batches in held},
        links=frame.links,
        non_links=frame.non_links,
        simulated=review.simulated,
        seed=pins.read_pins(evidence.folder).seed,
        **dict(evidence.figures()),
        review=review,
        reused=reuse.pairs if reuse else 0,
        reuse=reuse,
        known=summarise_known(evidence),
        clerk_fields=fields,
        relabelled=frame.relabelled if fields else None,
        followed_to_rank=followed_to_rank(state.thinning),
        regressions={},
    )
