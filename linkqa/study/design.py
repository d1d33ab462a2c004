"""The sections of a study file that say how pairs are sampled and what the linkage must reach."""

from typing import Any, Literal

from pydantic import Field, model_validator

from linkqa.study.section import Section


class StratumVariable(Section):
    """One variable whose categories are crossed to form strata. A bare name stands for `column`.

    Besides the columns of the pairs and records, `rivals` and `score` give bands by rank, `score`
    with `cuts` gives bands of probability, and `pass` is a link's pass.
    """

    column: str
    recode: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    cuts: tuple[float, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"column": value} if isinstance(value, str) else value


class Design(Section):
    """How many pairs are reviewed, and in which strata."""

    method: Literal["adaptive", "neyman", "inverse", "stratified_inverse"] = "adaptive"
    measure: Literal["f", "precision", "recall", "both"] = "f"
    target_cv: float | None = Field(0.1, gt=0, le=1)
    budget: int = Field(6000, ge=1)
    search_records: int = Field(200, ge=0)
    seed: int | None = Field(None, ge=0)
    strata: tuple[StratumVariable, ...] | None = None
    twins: bool = False

    def stratum_variables(self) -> tuple[StratumVariable, ...]:
        """The variables that form the strata. With none, each side is one stratum."""
        if self.strata is not None:
            return self.strata
        return () if self.method == "inverse" else (StratumVariable(column="rivals"),)


class Requirement(Section):
    """The least accuracy at which a release passes its gate."""

    precision: float | None = Field(None, gt=0, lt=1)
    recall: float | None = Field(None, gt=0, lt=1)
    f: float | None = Field(None, gt=0, lt=1)
