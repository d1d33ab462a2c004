"""How a release is read when it has outlived the linkqa that began it.

A release logs the defaults of the day with its settings, and keeps them for life. So:

- To change a default, change it in `linkqa.study`. Nothing here changes.
- To add a setting, add it there. If its default is not what earlier releases did, give what they
  did in `BEFORE_IT_EXISTED`.
- To remove a setting, remove it there. It is passed over wherever a log has it.
- To change the shape of the log, raise `FORMAT_VERSION`, and have each earlier format's reader
  return the new shape.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar, get_args

from pydantic import JsonValue, TypeAdapter
from pydantic_core import to_jsonable_python

from linkqa.core.errors import InputError
from linkqa.core.saved import Saved
from linkqa.release.events import STEPS
from linkqa.study.model import Study
from linkqa.study.section import Section

FORMAT_VERSION = 2
"""The format in which new releases begin. A release stays in the format that it began in."""

BEFORE_IT_EXISTED: dict[str, JsonValue] = {
    "inputs.encoding": "cp1252",
    "design.rotation": 1.0,
    "design.search_misses": 0,
}
"""For each added setting, the value that describes the releases which began without it."""

OF_THE_MACHINE = {"workspace", "resources"}
"""Settings that change no result. They are never logged."""

_FORMAT_1_DEFAULTS: dict[str, JsonValue] = {
    "linkage": "one_to_one",
    "inputs.outer_join": False,
    "columns.id_l": "unique_id_l",
    "columns.id_r": "unique_id_r",
    "columns.weight_base": "2",
    "columns.record_id": "unique_id",
    "columns.cluster": "cluster_id",
    "columns.check_ids": True,
    "columns.suffixes": ["_l", "_r"],
    "cut_off.differ": [],
    "design.method": "adaptive",
    "design.measure": "f",
    "design.target_cv": 0.1,
    "design.budget": 6000,
    "design.search_records": 200,
    "design.twins": False,
    "design.minimum_errors": 5,
    "design.most_consecutive": 10,
    "design.gain": "per_error",
    "predictors.columns": [],
    "predictors.use_earlier_releases": True,
    "review.format": "csv",
    "review.reviewers": [],
    "review.repeats": True,
    "review.repeat_share": 0.05,
    "review.overdue_days": 14,
    "report.subgroups": [],
    "report.minimum_cell": 10,
    "regressions.family": "gaussian",
    "regressions.estimators": [],
}
"""Any other setting of format 1 had None for its default."""

Logged = dict[str, JsonValue]
"""JSON as some version of linkqa logged it, before a reader has given it a type."""

_Settings = TypeVar("_Settings", bound=Section)


def _read_format_1(step: str, details: Logged) -> Saved:
    """Format 1 logged neither its version nor its defaults."""
    if step == "pin" and isinstance(settings := details.get("settings"), dict):
        empty: Logged = {name: None for name, _ in flatten(settings)}
        details = details | {"format_version": 1, "defaults": empty | _FORMAT_1_DEFAULTS}
    return _read_format_2(step, details)


def _read_format_2(step: str, details: Logged) -> Saved:
    return STEPS[step].model_validate(details)


_READERS = {1: _read_format_1, 2: _read_format_2}


def reader(version: object) -> Callable[[str, Logged], Saved]:
    """The function that turns a step's name and details, in this format, into today's event."""
    if not isinstance(version, int) or version not in _READERS:
        raise InputError(
            f"This release has format version {version}, and this linkqa reads up to "
            f"{FORMAT_VERSION}. Upgrade linkqa."
        )
    return _READERS[version]


def current_defaults() -> Logged:
    """Today's default of every logged setting, by its dotted name."""
    return dict(_defaults(Study, ""))


def with_defaults(study: Study, defaults: Mapping[str, JsonValue]) -> Study:
    """Give each setting that a study leaves out the default that its release began with.

    Args:
        study: Settings as today's linkqa loaded them.
        defaults: The release's defaults, by dotted name.

    Returns:
        The settings as the linkqa that began the release would have understood them.
    """
    return _with_defaults(study, {**BEFORE_IT_EXISTED, **defaults}, "")


def read_settings(settings: Logged, defaults: Mapping[str, JsonValue]) -> Study:
    """A study as it was logged, less any setting that no longer exists."""
    return with_defaults(Study.model_validate(settings, extra="ignore"), defaults)


def flatten(settings: Logged, prefix: str = "") -> Iterator[tuple[str, JsonValue]]:
    """Each setting under its dotted name, such as design.budget."""
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _defaults(section: type[Section], prefix: str) -> Iterator[tuple[str, JsonValue]]:
    for attribute, field in section.model_fields.items():
        name = prefix + (field.alias or attribute)
        if name in OF_THE_MACHINE:
            continue
        kinds = (field.annotation, *get_args(field.annotation))
        if inner := [k for k in kinds if isinstance(k, type) and issubclass(k, Section)]:
            yield from _defaults(inner[0], f"{name}.")
        elif not field.is_required():
            yield name, to_jsonable_python(field.get_default(call_default_factory=True))


def _with_defaults(section: _Settings, defaults: Logged, prefix: str) -> _Settings:
    update: dict[str, object] = {}
    for attribute, field in type(section).model_fields.items():
        name, value = prefix + (field.alias or attribute), getattr(section, attribute)
        if isinstance(value, Section):
            update[attribute] = _with_defaults(value, defaults, f"{name}.")
        elif isinstance(value, dict) and all(isinstance(one, Section) for one in value.values()):
            named = value.items()
            update[attribute] = {k: _with_defaults(v, defaults, f"{name}.") for k, v in named}
        elif attribute not in section.model_fields_set:
            today = to_jsonable_python(value)
            if (then := defaults.get(name, today)) != today:
                update[attribute] = TypeAdapter(field.rebuild_annotation()).validate_python(then)
    return section.model_copy(update=update)
