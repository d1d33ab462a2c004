"""The section of a study file that says how clerks get their pairs."""

import re
from typing import Literal

from pydantic import Field, field_validator

from linkqa.study.section import Section, StudyPath

LONGEST_NAME = 40


class Review(Section):
    """Who reviews, in which format, and how their verdicts are checked."""

    format: Literal["csv", "xlsx", "crow"] = "csv"
    """How sheets are written. Any of these forms is read back."""
    reviewers: tuple[str, ...] = ()
    """Each gets their own sheets, and a repeat goes to someone else."""
    fields: tuple[str, ...] | None = None
    """The record columns that clerks see, in order. By default, identifying ones."""
    withhold: tuple[str, ...] = ()
    """Further columns to leave out of those that clerks see by default."""
    repeats: bool = True
    """Review again each verdict that contradicts the linker, and a third time where the two
    disagree."""
    repeat_share: float = Field(default=0.05, ge=0, le=1)
    """The share of the other verdicts that is reviewed again."""
    group: str | None = None
    """The group of this machine that may read the outbox and fill the inbox."""
    overdue_days: float = Field(default=14, gt=0)
    """The days after which unreturned sheets count as overdue."""
    reuse_from: tuple[StudyPath, ...] = ()
    """Folders of other studies, or of their releases, whose verdicts may count here too."""

    @field_validator("reviewers")
    @classmethod
    def _can_be_told_apart(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        check_reviewers(names)
        return names

    @property
    def needs_decoys(self) -> bool:
        """Whether one person may meet a pair again, so that checks must disguise the repeats."""
        return len(self.reviewers) < 2 and self.repeat_share > 0


def file_name_part(name: str) -> str:
    """A name as it stands in a file's name, on any system.

    >>> file_name_part("Zoë O'Neil")
    'zoë-o-neil'
    """
    return "-".join(re.findall(r"[^\W_]+", name.casefold()))


def check_reviewers(names: tuple[str, ...]) -> None:
    """Raise ValueError unless each reviewer can have files under their own name."""
    parts = [file_name_part(name) for name in names]
    if not all(parts) or any(len(name) > LONGEST_NAME or not name.isprintable() for name in names):
        raise ValueError(
            f"a reviewer's name needs a letter or digit, and at most {LONGEST_NAME} characters"
        )
    if len(set(parts)) < len(parts):
        raise ValueError("reviewers' names must differ in more than letter case and punctuation")
