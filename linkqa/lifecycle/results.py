"""The object that `status --json` prints: provisional while a release waits, then its results."""

import pandas as pd

from linkqa.breakdowns.build import break_down
from linkqa.core.disclosure import common_values
from linkqa.core.errors import InputError
from linkqa.core.json_object import Json
from linkqa.core.pairs import Outcome
from linkqa.core.version import __version__
from linkqa.estimation.trend import trend
from linkqa.frame.blinding import clerks_view
from linkqa.frame.model import DOMAINS, RESERVE
from linkqa.lifecycle.evidence import Evidence
from linkqa.lifecycle.framing import WHO_IS_MISSED
from linkqa.lifecycle.run import Run
from linkqa.release import events, pins
from linkqa.release.folder import REPORT, RESULTS, STATUS, read_json, write_json
from linkqa.release.series import earlier_releases, has_damaged_results


def is_waiting(run: Run) -> bool:
    """Whether clerks have reviews that the release still waits for."""
    waiting = run.evidence.outstanding
    return bool(waiting.pairs or waiting.repeats or waiting.searches)


def wait_for_clerks(run: Run) -> Json:
    """Publish where the release stands. Results that it has reopened stay in their revision."""
    evidence = run.evidence
    if run.state.batch_is_unanswered and run.state.batches[-1].simulated:
        raise InputError("A run with --truth was cut off, and wrote no sheets. Run it again.")
    status = _standing(evidence, state="awaiting_review", revision=None)
    if not (run.folder / STATUS).exists() or read_json(run.folder / STATUS) != status:
        with run.transaction() as writes:
            write_json(writes.path(STATUS), status)
            counts = {key: status[key] for key in ("round", "reviewed", "outstanding")}
            writes.record(events.Waiting(**counts), removes=(RESULTS, REPORT))
    return status


def final_results(run: Run, evidence: Evidence, sample: pd.DataFrame) -> Json:
    """All of a revision's results but its predictors and regressions."""
    log, frame_dir = evidence.log, evidence.frame_dir
    domains = pd.read_parquet(frame_dir / DOMAINS)
    missed = read_json(frame_dir / WHO_IS_MISSED)
    if "nameable" not in missed:
        missed["nameable"] = _nameable_in_reserve(evidence)
    results = _standing(evidence, state="complete", revision=len(log.state.revisions) + 1) | {
        "closed": log.state.is_closed,
        "stop_reason": log.state.stop_reason,
        "gate": evidence.gate(),
        "settings": pins.snapshot(evidence.study),
        "inputs": pins.read_pins(run.folder).as_json()["inputs"],
        "validation": evidence.frame.validation,
        "findings": evidence.frame.findings,
        "breakdowns": evidence.as_far_as_seen(
            break_down(evidence.frame, domains, sample, who_is_missed=missed)
        ),
        "who_is_missed": missed,
        "records": evidence.frame.records,
        "regression_details": {},
        "linkqa_version": __version__,
    }
    return results | {"trend": _trend(run, results)}


def _nameable_in_reserve(evidence: Evidence) -> Json:
    """A frame from linkqa 0.1.0 has no count of the records behind its passes and match keys."""
    reserve = pd.read_parquet(evidence.frame_dir / RESERVE)
    minimum = evidence.study.report.minimum_cell
    return {
        name: common_values(reserve, f"domain:{name}", minimum) for name in ("pass", "match_key")
    }


def _trend(run: Run, results: Json) -> Json:
    """The trend up to these results. `left_out` names the releases that cannot be trusted."""
    folders = earlier_releases(run.given)
    damaged = [folder for folder in folders if has_damaged_results(folder)]
    earlier = [read_json(folder / RESULTS) for folder in folders if folder not in damaged]
    return trend([*earlier, results]) | {"left_out": [folder.name for folder in damaged]}


def _standing(evidence: Evidence, *, state: str, revision: int | None) -> Json:
    study, log, waiting = evidence.study, evidence.log, evidence.outstanding
    review = evidence.review().as_json()
    return {
        "format_version": log.state.format_version,
        "name": study.name,
        "release": study.release,
        "linkage": study.linkage,
        "state": state,
        "revision": revision,
        "release_dir": str(evidence.folder.root),
        "round": len(log.state.rounds),
        "budget": study.design.budget,
        "reviewed": int((evidence.pairs["outcome"] != Outcome.UNREVIEWED).sum()),
        "outstanding": waiting.pairs + waiting.repeats + waiting.searches,
        "awaited": {
            "pairs": waiting.pairs,
            "repeats": waiting.repeats,
            "searches": waiting.searches,
        },
        "links": evidence.frame.links,
        "non_links": evidence.frame.non_links,
        "simulated": review["simulated"],
        "seed": study.design.seed,
        **evidence.figures(),
        "review": review,
        **_inputs_as_read(evidence),
        "regressions": {},
    }


def _inputs_as_read(evidence: Evidence) -> Json:
    """A release from linkqa 0.1.0 has neither key, and its status stays as it was."""
    frame = evidence.frame
    if frame.clerk_fields is None:
        return {}
    view = clerks_view(evidence.study, frame.clerk_fields)
    return {"clerk_fields": view, "relabelled": frame.relabelled}
