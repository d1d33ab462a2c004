"""Write the first study file for a linker's output."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from linkqa.core.errors import InputError
from linkqa.frame.build import open_builder
from linkqa.frame.preview import open_tables
from linkqa.starter.draft import Draft, Given
from linkqa.starter.guess import guess
from linkqa.starter.template import render
from linkqa.study.load import load_study
from linkqa.study.model import Study
from linkqa.tables.text import code_page

MOST_CHECKED_ROWS = 5_000_000
"""Larger inputs take long to check, so that is left to the first run."""

_NOUNS = {
    "pairs": "pairs",
    "clusters": "records in the table of clusters",
    "left": "left records",
    "right": "right records",
}


@dataclass(frozen=True)
class Counts:
    """Each number that is known, under its noun, and the fault that would stop a run, if any."""

    numbers: dict[str, int]
    fault: str | None = None


@dataclass(frozen=True)
class Understood:
    """A sentence for each thing that a new study assumes, and what its inputs then hold."""

    assumptions: list[str]
    counts: Counts


def write_starter(given: Given, path: Path) -> Understood:
    """Write a study file for the `given` files at `path`, where none may be yet."""
    if path.exists():
        raise _taken(path)
    folder = given.pairs.absolute().parent.resolve().name
    name = re.sub(r"\W+", "-", folder)[:60].strip("-") or "linkage"
    scratch = Path(tempfile.gettempdir())
    draft = draft_study(given, scratch)
    text = render(draft, name=name, folder=path.absolute().parent)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise _taken(path) from None
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None
    return Understood(draft.assumptions, count(load_study(path), scratch))


def draft_study(given: Given, scratch: Path) -> Draft:
    """Guess the settings that the `given` files imply. Temporary files go under `scratch`."""
    encoding = {"encoding": code_page(given.encoding)} if given.encoding else {}
    with open_tables(given.encoding, scratch) as tables:
        draft = guess(tables, given)
    draft.inputs.update(encoding)
    return draft


def _taken(path: Path) -> InputError:
    return InputError(f"{path} exists and was left as it is. Remove it, or give --output FILE.")


def count(study: Study, scratch: Path) -> Counts:
    """Read and check a study's inputs as a run does. Temporary files go under `scratch`."""
    nouns = _NOUNS | ({"left": "records"} if study.linkage.one_file else {})
    numbers: dict[str, int] = {}
    try:
        with open_builder(study, scratch) as builder:
            rows = {role: file.rows for role, file in builder.ingest().items()}
            numbers = {noun: rows[role] for role, noun in nouns.items() if role in rows}
            if sum(rows.values()) <= MOST_CHECKED_ROWS:
                counts = builder.validate().counts
                numbers |= {"links": counts.links, "non-links": counts.non_links or 0}
    except InputError as fault:
        return Counts(numbers, str(fault))
    return Counts(numbers)
