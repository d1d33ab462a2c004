"""What predictors of error may tell the ranking."""

from collections.abc import Sequence
from typing import Protocol

from linkqa.core.pairs import Side


class Risk(Protocol):
    """SQL over a pair's "covariate:..." and "domain:..." columns, weight, margin and rank_group."""

    def class_sql(self, side: Side) -> str | None:
        """A place in `class_labels`, 0 for the riskiest. Each class is banded on its own."""

    def class_labels(self, side: Side) -> Sequence[str]:
        """The names of the classes, which appear in the labels of strata."""
