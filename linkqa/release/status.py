"""Where a release stands and what to do next. It takes no lock and opens no table."""

import json

from linkqa.core.errors import DamagedReleaseError
from linkqa.core.json_object import Json
from linkqa.core.wording import counted, listed
from linkqa.release.digests import digest_bytes
from linkqa.release.folder import RESULTS, STATUS, Folder, read_json, seal_name
from linkqa.release.last_run import last_run, nothing_new
from linkqa.release.log import read_log
from linkqa.release.transaction import interrupted
from linkqa.study.model import Study

_AWAITED = {
    "pairs": ("pair", "pairs"),
    "repeats": ("repeat review", "repeat reviews"),
    "searches": ("record search", "record searches"),
}


def read_status(study: Study) -> Json:
    """What the last run published, with whatever has come up since.

    For a complete release with nothing new, this is the object in its results.json.
    """
    folder = Folder(study.release_dir)
    published = [name for name in (RESULTS, STATUS) if (folder / name).exists()]
    status = _read_published(folder, published[0]) if published else _not_started(study)
    status["release_dir"] = str(folder.root)
    if status["state"] == "complete" and (seal := folder / seal_name(status["revision"])).exists():
        status["sign_off"] = read_json(seal)
    notes = last_run(folder)
    status |= {key: notes[key] for key in ("problems", "refusal") if notes.get(key)}
    return status


def next_step(study: Study, status: Json) -> str:
    """One or two sentences that tell the user what to do."""
    folder = Folder(study.release_dir)
    if "refusal" in status:
        return "Mend what the last run refused, then run `linkqa run` again."
    if status["state"] == "not_started":
        return "Run `linkqa run` to validate the inputs and draw the first round."
    if not nothing_new(study):
        return "The inbox, the study file or the release has changed. Run `linkqa run`."
    if status["state"] == "awaiting_review":
        return (
            f"Have clerks fill in the sheets in {folder.outbox} and save them in {folder.inbox}, "
            "or serve their page with `linkqa review`. Then run `linkqa run` again."
        )
    if gate_result(status) == "inconclusive":
        doubts = [m for m in status["gate"]["measures"].values() if m["result"] == "inconclusive"]
        overall = any(doubt["judged_on"].endswith("_overall") for doubt in doubts)
        unseen = status["non_links"] is None or status.get("pairs_cut")
        if unseen and not status["records"] and status["gate"]["measures"].keys() - {"precision"}:
            return (
                "The gate is inconclusive, and no review of these pairs can pass its recall or F. "
                "Start a new release with every pair that the linker scores, or with inputs.left "
                "and inputs.right for a search."
            )
        more = "design.search_records or design.budget" if overall else "design.budget"
        return f"The gate is inconclusive. Raise {more}, and run `linkqa run` to review more."
    if "sign_off" in status:
        return "Nothing: the release is signed off. `linkqa verify` checks it at any time."
    return "Read the report, then seal this revision with `linkqa sign-off`."


def waiting_for(status: Json) -> str:
    """What a release that awaits review is waiting for."""
    counts = [counted(count, *_AWAITED[kind]) for kind, count in status["awaited"].items() if count]
    return f"Round {status['round']} is waiting for {listed(counts)}."


def failed_regressions(status: Json) -> list[str]:
    """A sentence for each regression that could not be fitted."""
    return [
        f"Regression {name} failed: {details['error']}"
        for name, details in status.get("regression_details", {}).items()
        if "error" in details
    ]


def left_out_of_trend(status: Json) -> list[str]:
    """A sentence for each earlier release whose results could not be trusted."""
    return [
        f"Release {name} is not in the trend, because its {RESULTS} is missing or is not the one "
        "that its log names. Run `linkqa verify` on its folder, and restore it from a backup."
        for name in status.get("trend", {}).get("left_out", [])
    ]


def gate_result(status: Json) -> str | None:
    """pass, fail or inconclusive, once a release with a requirement is complete."""
    result: str | None = (status.get("gate") or {}).get("result")
    return result


def gate_not_passed(status: Json) -> bool:
    """Whether there is a gate, and it failed or is inconclusive."""
    return gate_result(status) not in (None, "pass")


def _read_published(folder: Folder, name: str) -> Json:
    content = (folder / name).read_bytes()
    # A run may be replacing the file, so any version of it that was logged will do.
    if not interrupted(folder):
        logged = {entry.outputs.get(name) for entry in read_log(folder).entries}
        if digest_bytes(content) not in logged:
            raise DamagedReleaseError(
                f"{folder.root} has been altered: {name} has changed. Restore it from a backup."
            )
    published: Json = json.loads(content)
    return published


def _not_started(study: Study) -> Json:
    return {
        "name": study.name,
        "release": study.release,
        "state": "not_started",
        "revision": None,
        "round": 0,
        "reviewed": 0,
        "outstanding": 0,
        "links": None,
        "non_links": None,
        "estimates": {},
        "regressions": {},
    }
