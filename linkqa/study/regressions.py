"""The section of a study file that names regressions to fit across the links."""

from typing import Any, Literal

from pydantic import Field, model_validator

from linkqa.study.section import Section

_CV_FOR_COHORTS = 0.05
"""A group's errors are only part of the whole, so they are known less well than the whole is."""


class Regression(Section):
    """One model. A bare formula stands for a section that has only that."""

    formula: str
    """Such as income_r ~ age_l + C(sex_l). Record columns take the suffix _l or _r."""
    family: Literal["gaussian", "logistic", "poisson", "cox", "total", "mean", "rate"] = "gaussian"
    """The kind of response: continuous, 0 or 1, a count, or a time to an event. total, mean and
    rate give a table in place of coefficients."""
    records: Literal["left", "right"] | None = None
    """The file whose every record is fitted, linked or not. By default only links are."""
    cluster: str | None = None
    """A record column, such as person_l, whose rows are not independent."""
    ties: Literal["breslow", "efron"] | None = None
    """How a Cox model takes events at one time. By default, by Breslow's method."""
    target_cv: float | None = Field(default=None, ge=0.0001, le=1)
    """The cv that the adaptive design must reach for this analysis, if it is below the design's
    own. By default it is 0.05 with `records`."""
    estimators: tuple[str, ...] = ()
    """Estimators to report beside naive, corrected and robust."""
    blocks: str | None = None
    """A record column, such as region_l, that false links never cross. Estimators that draw a false
    link's response from its block use it; by default there is one block."""

    @property
    def needed_cv(self) -> float:
        """The cv that the audit must reach for it; 1 if it asks nothing."""
        return self.target_cv or (_CV_FOR_COHORTS if self.records else 1.0)

    @model_validator(mode="before")
    @classmethod
    def _from_formula(cls, value: Any) -> Any:
        return {"formula": value} if isinstance(value, str) else value
