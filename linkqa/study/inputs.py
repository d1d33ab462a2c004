"""The sections of a study file that say where the pairs are and what their columns mean."""

import re
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from linkqa.core.errors import InputError
from linkqa.study.section import Section, StudyPath
from linkqa.tables.text import code_page

ROW_NUMBER = "(row)"
"""As a record id: the records have no id column, and the pairs count their rows from 1."""
ROW_FROM_ZERO = "(row from 0)"
FIRST_ROW = {ROW_NUMBER: 1, ROW_FROM_ZERO: 0}
"""The record ids that are no column, and the id that each gives to the first record."""

_GOES_WITH = {"link_value": "decision", "left_source": "clusters", "outer_join": "links"}


class Inputs(Section):
    """The linker's output, and where its decision is to be found."""

    pairs: StudyPath | None = None
    """Every candidate pair that was scored."""
    links: StudyPath | None = None
    """The pairs that were linked. They need not be among the pairs."""
    non_links: StudyPath | None = None
    """The candidates that were not linked: with links, in place of pairs."""
    clusters: StudyPath | None = None
    """Each record's cluster. Two members of one cluster are a link."""
    left_source: str | None = None
    """In clusters over two files, the source of the left records."""
    decision: str | None = None
    """A yes-or-no column of the pairs."""
    link_value: str | None = None
    """The decision's value for a link. Any other is then a non-link."""
    outer_join: bool = False
    """The links also list unlinked records, as rows with only one id."""
    threshold: float | None = Field(default=None, ge=0, le=1)
    """A pair with at least this probability is a link."""
    weight_threshold: float | None = None
    """A pair with at least this weight is a link."""
    score_threshold: float | None = None
    """A pair with at least this score, in columns.score, is a link."""
    every_candidate: bool | None = None
    """Whether no scored pair was dropped. Left out, the scores tell."""
    left: StudyPath | None = None
    """The left records, or all of a dedupe's."""
    right: StudyPath | None = None
    """The right records."""
    known: StudyPath | None = None
    """Verdicts that are already held: Splink's label format, or id_l, id_r and verdict."""
    encoding: str | None = None
    """The code page of inputs that are not Unicode. Left out, it is guessed."""

    @field_validator("encoding")
    @classmethod
    def _is_an_encoding(cls, name: str | None) -> str | None:
        try:
            return name and code_page(name)
        except InputError as fault:
            raise ValueError(str(fault).removesuffix(".")) from None

    @model_validator(mode="after")
    def _has_one_decision(self) -> Self:
        ways = ("links", "clusters", "decision", "threshold", "weight_threshold", "score_threshold")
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
        for setting, needed in _GOES_WITH.items():
            if getattr(self, setting) and getattr(self, needed) is None:
                raise ValueError(f"{setting} goes with {needed}, so give that too")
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
    """The left record's id, in the pairs and links."""
    id_r: str = "unique_id_r"
    """The right record's id."""
    probability: str | None = None
    """A score from 0 to 1."""
    weight: str | None = None
    """A score in log odds."""
    weight_base: Literal["2", "e"] = "2"
    """The base of the weight's logarithm."""
    score: str | None = None
    """A score on any other scale, such as a similarity. Higher is more alike."""
    pass_: str | None = Field(default=None, alias="pass")
    """The pass that made a link."""
    source_l: str | None = None
    """The source of the left record, or "" to ignore sources."""
    source_r: str | None = None
    """The source of the right record."""
    record_id: str = "unique_id"
    """The id in the records and clusters, or (row) or (row from 0)."""
    record_id_right: str | None = None
    """The id in the right records, if it has another name."""
    record_source: str | None = None
    """The source in the records and clusters, if it is not source_dataset."""
    cluster: str = "cluster_id"
    """A record's cluster, in the clusters."""
    true_id: str | None = None
    """A trusted identifier of the person in the records, blank for some. Clerks never see it."""
    check_ids: bool = True
    """Test on a sample that the ids lead to the records that were linked."""
    suffixes: tuple[str, str] = ("_l", "_r")
    """How the pairs mark a field of the left and of the right record."""

    @model_validator(mode="after")
    def _has_one_kind_of_score(self) -> Self:
        if self.score and (self.probability or self.weight):
            raise ValueError("give score in place of probability and weight, not beside them")
        return self


class CutOff(Section):
    """Non-links that are never sampled: those that meet any of these rules."""

    below_probability: float | None = Field(default=None, ge=0, le=1)
    """Leave out non-links with a lower probability."""
    below_weight: float | None = None
    """Leave out non-links with a lower weight."""
    below_score: float | None = None
    """Leave out non-links with a lower score."""
    differ: tuple[str, ...] = ()
    """Leave out non-links whose records differ in any of these fields."""


class Resources(Section):
    """What the pass over the pairs may use. None of these changes a result."""

    memory: str = "1.7GB"
    """The memory for pairs, beyond which they spill to disk: 500MB, 8GB."""
    threads: int | None = Field(default=None, ge=1, le=1024)
    """Left out, one for each core."""
    spill: StudyPath | None = None
    """The folder for temporary files. Left out, it is in the release folder."""
    spark: str | None = Field(default=None, min_length=1)
    """The address of a Spark master, such as spark://host:7077, whose executors read the pairs."""

    @field_validator("memory")
    @classmethod
    def _has_a_unit(cls, memory: str) -> str:
        size = re.fullmatch(r"(\d{1,9}(?:[.,]\d+)?) ?([MGT])(i?)B?", memory, re.IGNORECASE)
        if not size:
            raise ValueError("give an amount with its unit, such as 500MB or 8GB")
        return f"{size[1].replace(',', '.')}{size[2].upper()}{size[3].lower()}B"
