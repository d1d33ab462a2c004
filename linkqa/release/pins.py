"""What a release fixes at its first run, and what may still change.

A sample means nothing if its inputs, seed or strata change under it, and a gate means nothing if
its requirement moves once the results are in. More reviews can only help, so they are allowed.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from linkqa.core.errors import InputError
from linkqa.core.json_object import Json
from linkqa.release.digests import pins_hidden_folders
from linkqa.release.folder import FORMAT_VERSION, PINS, Folder, read_json
from linkqa.release.log import Log
from linkqa.study.model import Study

MOST_REVIEWS = 1_000_000

_FILES = ("pairs", "links", "non_links", "clusters", "left", "right")
_FREE = (
    "regressions",
    "review.format",
    "review.reviewers",
    "review.fields",
    "review.group",
    "review.overdue_days",
    # Files are pinned by their content, so they may be renamed or moved.
    "predictors.labels",
    *(f"inputs.{role}" for role in _FILES),
)
_MAY_GROW = ("design.budget", "design.search_records")
_TARGET = "design.target_cv"
_SEED = "design.seed"
_NEW_RELEASE = "Put it back, or give `release` a new name to start another release."


def input_files(study: Study) -> dict[str, Path]:
    """Every file that a release pins, by its role."""
    labels = study.predictors.labels
    return study.inputs.files() | ({"labels": labels} if labels else {})


def snapshot(study: Study) -> Json:
    """The study's settings as the log keeps them: files by name, and nothing of the machine."""
    settings = study.model_dump(mode="json", by_alias=True, exclude={"workspace", "resources"})
    for role, path in input_files(study).items():
        settings["predictors" if role == "labels" else "inputs"][role] = path.name
    return settings


def read_pins(folder: Folder) -> Json:
    pins = read_json(folder / PINS)
    if pins["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{folder.root}: this release has format version {pins['format_version']}, and this "
            f"linkqa reads up to {FORMAT_VERSION}. Upgrade linkqa."
        )
    return pins


def logged_study(log: Log) -> Study:
    """The study file as it last stood. Its paths are bare names."""
    return Study.model_validate(log.of("pin", "amend")[-1].details["settings"])


def in_force(study: Study, log: Log) -> Study:
    """The study with the recorded seed, and with any budget that an operator has raised."""
    raised = [entry.details["budget"] for entry in log.of("raise_budget")]
    seed = log.of("pin")[0].details["seed"]
    design = study.design.model_copy(
        update={"seed": seed, "budget": max([study.design.budget, *raised])}
    )
    inputs = study.inputs
    if "encoding" not in log.of("pin")[0].details["settings"]["inputs"]:
        # Version 0.1.0 began this release, and its ids were read in the Western code page.
        inputs = inputs.model_copy(update={"encoding": "cp1252"})
    return study.model_copy(update={"design": design, "inputs": inputs})


def amendments(study: Study, log: Log) -> list[str]:
    """The settings that changed since the last run. Any that may not change is refused by name."""
    before = dict(_flatten(snapshot(logged_study(log))))
    after = dict(_flatten(snapshot(study)))
    seed = log.of("pin")[0].details["seed"]
    for settings in (before, after):
        if settings[_SEED] is None:
            settings[_SEED] = seed
    changed = sorted(key for key in before | after if before.get(key) != after.get(key))
    refused = [key for key in changed if not _allowed(key, before.get(key), after.get(key))]
    if refused:
        raise InputError(
            f"The study file has changed since release {study.release} began: "
            f"{', '.join(refused)}. The design and the requirement are fixed at the first run, "
            f"except that the budget may grow and the target may tighten. {_NEW_RELEASE}"
        )
    return changed


def check_inputs(study: Study, digests: dict[str, str], pinned: dict[str, str]) -> None:
    """Refuse inputs that are not the ones from which the sample was drawn."""
    files = input_files(study)
    changed = [
        f"{role} ({files[role].name if role in files else 'removed'})"
        for role in pinned | digests
        if digests.get(role) != pinned.get(role)
        and not (role in files and pins_hidden_folders(files[role], pinned.get(role, "")))
    ]
    if changed:
        raise InputError(
            f"An input has changed since release {study.release} began: {', '.join(changed)}. "
            f"The sample was drawn from the earlier content. {_NEW_RELEASE}"
        )


def check_budget(budget: int, links: int, non_links: int | None) -> None:
    """Refuse a budget that no release can hold. One that is logged can never shrink again."""
    if min(budget, links + (non_links or 0)) > MOST_REVIEWS:
        raise InputError(
            f"A release takes at most {MOST_REVIEWS:,} reviews. Give a smaller budget."
        )


def _allowed(key: str, before: Any, after: Any) -> bool:
    if key in _MAY_GROW:
        return bool(after > before)
    if key == _TARGET:
        # No target spends the whole budget, so it is the tightest of all.
        return bool((after or 0) < (before or 0))
    return any(key == free or key.startswith(f"{free}.") for free in _FREE)


def _flatten(settings: Json, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
