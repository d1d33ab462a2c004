"""The linked rows as arrays: all that an estimator sees."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from linkqa.core.arrays import Floats, Mask
from linkqa.core.errors import InputError
from linkqa.regression.blocks import Blocks
from linkqa.regression.clusters import Clusters
from linkqa.regression.equations.families import GAUSSIAN, Family
from linkqa.regression.equations.psi import mad_scale
from linkqa.regression.equations.solving import SCALE_FLOOR
from linkqa.regression.rates import Rates


@dataclass(frozen=True)
class Links:
    """Covariates in the working basis, responses as linked, and what is known of each link."""

    x: Floats
    y: Floats
    rates: Rates
    blocks: Blocks
    family: Family
    clusters: Clusters | None = None

    @cached_property
    def unit(self) -> float:
        """The response's spread, as one wild value cannot change it, on the scale of x'b."""
        if self.family is not GAUSSIAN:
            return 1.0
        distances = np.abs(self.y - np.median(self.y))
        return mad_scale(distances[distances > 0]) if distances.any() else 1.0

    @property
    def least_scale(self) -> float:
        return SCALE_FLOOR * self.unit

    @property
    def df(self) -> int:
        return len(self.y) - int(self.x.shape[1])

    def take(self, rows: Mask) -> "Links":
        if rows.all():
            return self
        if rows.sum() < self.x.shape[1] + 2:
            raise InputError(
                f"Too few rows: {rows.sum():,} links are left for {self.x.shape[1]} coefficients."
            )
        return replace(
            self,
            x=self.x.T[:, rows].T,
            y=self.y[rows],
            rates=self.rates.take(rows),
            blocks=self.blocks.take(rows),
            clusters=self.clusters and self.clusters.take(rows),
        )

    def without_false(self) -> "Links":
        """The links that were not confirmed false."""
        return self.take(~self.rates.false)

    def slope_directions(self) -> Floats:
        """Rows that span the coefficients other than a constant."""
        mean = self.x.mean(axis=0)
        values, vectors = np.linalg.eigh(self.x.T @ self.x / len(self.y) - np.outer(mean, mean))
        return vectors[:, values > 1e-9].T

    def widen(
        self, variance: Floats, rows: Floats, pulls: Floats | float = 1, after: Floats | None = None
    ) -> Floats:
        """The `variance` of sum pulls * rows, or of that times `after`, with clusters as units."""
        if self.clusters is None:
            return variance
        scores = (rows.T * pulls).T
        return self.clusters.widen(variance, scores if after is None else scores @ after, self.x)
