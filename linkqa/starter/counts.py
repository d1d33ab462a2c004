"""How many pairs, links and records a new study has, as its first run will count them."""

from dataclasses import dataclass
from pathlib import Path

from linkqa.core.errors import InputError
from linkqa.frame.build import open_builder
from linkqa.study.model import Study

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
