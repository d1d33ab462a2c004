"""What a release fixes at its first run, and what may still change.

A sample means nothing if its inputs, seed or strata change under it, and a gate means nothing if
its requirement moves once the results are in. More reviews can only help, so they are allowed.
"""

import json
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from linkqa.core.errors import InputError
from linkqa.core.wording import listed
from linkqa.release import events, formats
from linkqa.release.digests import pins_hidden_folders
from linkqa.release.folder import PINS, Folder, Pins
from linkqa.release.state import ReleaseState
from linkqa.study.design import SITTINGS
from linkqa.study.model import Study

MOST_REVIEWS = 1_000_000

_FILES = ("pairs", "links", "non_links", "clusters", "left", "right", "known")
_FREE = (
    "regressions",
    # `check_subgroups` lets them be added only.
    "report.subgroups",
    "review.format",
    "review.reviewers",
    "review.fields",
    "review.withhold",
    "review.group",
    "review.overdue_days",
    "review.reuse_from",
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


def snapshot(study: Study) -> formats.Logged:
    """The study's settings as the log keeps them: files by name, and nothing of the machine."""
    settings = study.model_dump(mode="json", by_alias=True, exclude=formats.OF_THE_MACHINE)
    for role, path in input_files(study).items():
        settings["predictors" if role == "labels" else "inputs"][role] = path.name
    settings["review"]["reuse_from"] = [path.name for path in study.review.reuse_from]
    return settings


def pinned(study: Study, seed: int) -> events.Pinned:
    """The event with which a new release begins."""
    return events.Pinned(
        format_version=formats.FORMAT_VERSION,
        settings=snapshot(study),
        defaults=formats.current_defaults(),
        seed=seed,
    )


def read_pins(folder: Folder) -> Pins:
    """Read release.json, or refuse a release in a newer format than this linkqa knows."""
    pins = json.loads((folder / PINS).read_bytes())
    formats.reader(pins["format_version"])
    return Pins.model_validate(pins)


def amendments(study: Study, state: ReleaseState) -> list[str]:
    """The settings that changed since the last run. Any that may not change is refused by name."""
    before = dict(formats.flatten(snapshot(state.logged_study)))
    after = dict(formats.flatten(snapshot(study)))
    for settings in (before, after):
        if settings[_SEED] is None:
            settings[_SEED] = state.seed
    changed = sorted(key for key in before | after if before.get(key) != after.get(key))
    refused = [key for key in changed if not _allowed(key, before.get(key), after.get(key))]
    if refused:
        raise InputError(
            f"The study file has changed since release {study.release} began: "
            f"{', '.join(refused)}. The design and the requirement are fixed at the first run, "
            f"except that the budget, sittings and decisions may grow and the target may tighten. "
            f"{_NEW_RELEASE}"
        )
    return changed


def check_subgroups(study: Study, counted: Iterable[str]) -> None:
    """Refuse to drop a subgroup that the frame has counted, since its strata may rest on it."""
    if dropped := [name for name in counted if name not in study.report.subgroups]:
        raise InputError(
            f"report.subgroups no longer names {listed(dropped)}. Once release {study.release} "
            f"has begun, subgroups may be added but not removed. {_NEW_RELEASE}"
        )


def check_inputs(study: Study, digests: dict[str, str], pins: Pins) -> None:
    """Refuse inputs that are not the ones from which the sample was drawn."""
    files, fixed = input_files(study), {role: file.sha256 for role, file in pins.inputs.items()}
    changed = [
        f"{role} ({files[role].name if role in files else 'removed'})"
        for role in fixed | digests
        if digests.get(role) != fixed.get(role)
        and not (role in files and pins_hidden_folders(files[role], fixed.get(role, "")))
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
    if key == "design.sittings":
        return bool((after or SITTINGS) >= (before or SITTINGS))
    if key == "design.decisions":
        return bool((after or math.inf) > (before or math.inf))
    if key == _TARGET:
        # No target spends the whole budget, so it is the tightest of all.
        return bool((after or 0) < (before or 0))
    return any(key == free or key.startswith(f"{free}.") for free in _FREE)
