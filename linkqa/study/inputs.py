"""The sections of a study file that say where the pairs are and what their columns mean."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from linkqa.study.section import Section, StudyPath

ROW_NUMBER = "(row)"
"""As a record id: the records have no id column, and the pairs count their rows from 1."""


class Inputs(Section):
    """The linker's output, and where its decision is to be found."""

    pairs: StudyPath | None = None
    links: StudyPath | None = None
    non_links: StudyPath | None = None
    clusters: StudyPath | None = None
    decision: str | None = None
    threshold: float | None = Field(None, ge=0, le=1)
    weight_threshold: float | None = None
    left: StudyPath | None = None
    right: StudyPath | None = None

    @model_validator(mode="after")
    def _has_one_decision(self) -> Self:
        ways = ("links", "clusters", "decision", "threshold", "weight_threshold")
        given = [way for way in ways if getattr(self, way) is not None]
        if len(given) != 1:
            raise ValueError(
                f"give exactly one of {', '.join(ways)} to say which pairs are links "
                f"(found {' and '.join(given) or 'none'})"
            )
        if self.pairs is None and given[0] not in ("links", "clusters"):
            raise ValueError(f"{given[0]} applies to a pairs file, so give pairs too")
        if self.non_links is not None and (self.pairs is not None or self.links is None):
            raise ValueError("non_links goes with links, in place of pairs")
        return self

    def files(self) -> dict[str, Path]:
        """The files that are given, by their role."""
        return {role: value for role, value in self if isinstance(value, Path)}


class Columns(Section):
    """Column names, matched whatever their letter case. The defaults are Splink's.

    A name left as None takes Splink's column if the file has one: match_probability, match_weight,
    pass (or else match_key), source_dataset_l and source_dataset_r. A name that is set must exist.
    """

    id_l: str = "unique_id_l"
    id_r: str = "unique_id_r"
    probability: str | None = None
    weight: str | None = None
    weight_base: Literal["2", "e"] = "2"
    pass_: str | None = Field(None, alias="pass")
    source_l: str | None = None
    source_r: str | None = None
    record_id: str = "unique_id"
    record_id_right: str | None = None
    record_source: str | None = None
    cluster: str = "cluster_id"
    suffixes: tuple[str, str] = ("_l", "_r")


class CutOff(Section):
    """Non-links that are never sampled: those that meet any of these rules."""

    below_probability: float | None = Field(None, ge=0, le=1)
    below_weight: float | None = None
    differ: tuple[str, ...] = ()


class Resources(Section):
    """What the pass over the pairs may use. None of these changes a result."""

    memory: str = "2GB"
    threads: int | None = Field(None, ge=1)
    spill: StudyPath | None = None
