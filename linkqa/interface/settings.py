"""From the arguments of `Audit` to a study, by the guesses of `linkqa init`."""

import re
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any, TypedDict

from pydantic import ValidationError

from linkqa.core.errors import InputError
from linkqa.core.linkage import LinkageKind
from linkqa.starter.draft import Given
from linkqa.starter.write import draft_study
from linkqa.study.design import Design, Requirement
from linkqa.study.document import Document
from linkqa.study.inputs import Columns, CutOff, Resources
from linkqa.study.model import Study
from linkqa.study.predictors import Predictors
from linkqa.study.regressions import Regression
from linkqa.study.reporting import Reporting
from linkqa.study.review import Review
from linkqa.study.section import Section

HEADER = "# linkqa.Audit wrote this file, and writes it again when it is called with this folder.\n"

Keys = Mapping[str, object]
"""A section's keys and values, as a study file would have them."""


class Settings(TypedDict, total=False):
    """The options of `linkqa init`, and then the keys of a study file."""

    ids: tuple[str, str]
    score: str
    threshold: float
    decision: str
    link_value: str
    links_only: bool
    cluster: str
    record_id: str
    linkage: LinkageKind | str
    encoding: str
    name: str
    release: str
    inputs: Keys
    columns: Columns | Keys
    cut_off: CutOff | Keys
    design: Design | Keys
    predictors: Predictors | Keys
    review: Review | Keys
    require: Requirement | Keys
    report: Reporting | Keys
    regressions: Mapping[str, Regression | Keys]
    resources: Resources | Keys


def guess_study(
    files: Mapping[str, Path], settings: Settings, *, seed: int | None, home: Path, scratch: Path
) -> tuple[Study, list[str]]:
    """The study of these files, with its workspace in `home`, and what was assumed of them."""
    if unknown := sorted(settings.keys() - Settings.__optional_keys__):
        raise TypeError(f"Audit() got an unexpected keyword argument {unknown[0]!r}")
    stated: dict[str, Any] = {
        key: value.model_dump(by_alias=True, exclude_unset=True)
        if isinstance(value, Section)
        else value
        for key, value in settings.items()
    }
    options = {one.name: stated.pop(one.name) for one in fields(Given) if one.name in stated}
    options |= files
    if kind := options.get("linkage"):
        options["linkage"] = LinkageKind(kind)
    try:
        draft = draft_study(Given(**options), scratch)
    except InputError as fault:
        raise InputError(_as_keywords(str(fault))) from None
    design = {"seed": seed} | ({} if "pairs" in draft.inputs else {"measure": "precision"})
    for key, found in (("inputs", draft.inputs), ("columns", draft.columns), ("design", design)):
        stated[key] = {**found, **stated.get(key, {})}
    defaults = {"name": "audit", "release": "1", "workspace": home / "qa", "linkage": draft.linkage}
    try:
        study = Study.model_validate(defaults | stated, context={"folder": Path.cwd()})
    except ValidationError as failure:
        raise Document(Path("Audit")).explain(failure) from None
    return study, [_as_keywords(sentence) for sentence in draft.assumptions]


def _as_keywords(message: str) -> str:
    """Reword init's advice for Python.

    >>> _as_keywords("Give --ids LEFT RIGHT, --record-id COLUMN or --links-only.")
    'Give `ids=(LEFT, RIGHT)`, `record_id=COLUMN` or `links_only`.'
    """

    def keyword(option: re.Match[str]) -> str:
        values = option[2].split()
        value = f"({', '.join(values)})" if len(values) > 1 else "".join(values)
        return f"`{option[1].replace('-', '_')}{'=' if value else ''}{value}`"

    return re.sub(r"(?<![\w-])--([a-z][a-z-]+)((?: [A-Z]{2,}\b)*)", keyword, message)
