"""Bounded influence functions, and their means when the argument is normal."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import ndtr

from linkqa.core.arrays import Floats
from linkqa.core.errors import InputError
from linkqa.regression.equations.solving import chunks

PsiName = Literal["huber", "biweight"]

NORMAL_MAD = 0.6744897501960817
ZERO_SCALE = (
    "The robust scale is zero: most links lie exactly on the fitted line, so the fit describes "
    "those alone and its standard errors are nearly zero."
)

_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(8)
_WIDE = 8.0


@dataclass(frozen=True)
class Psi:
    """psi(u) = u weight(u). The default tunings are 95% efficient for normal errors."""

    name: PsiName
    tuning: float

    def weight(self, u: Floats) -> Floats:
        size = np.abs(u) / self.tuning
        weights: Floats = (
            1 / np.maximum(size, 1) if self.name == "huber" else np.maximum(1 - size**2, 0) ** 2
        )
        return weights

    def __call__(self, u: Floats) -> Floats:
        return u * self.weight(u)

    def slope(self, u: Floats) -> Floats:
        if self.name == "huber":
            return np.where(np.abs(u) <= self.tuning, 1.0, 0.0)
        square: Floats = np.minimum((u / self.tuning) ** 2, 1)
        return (1 - square) * (1 - 5 * square)

    def expected(self, mean: Floats, sd: Floats | float) -> tuple[Floats, Floats]:
        """E psi(U) and E psi'(U), for U normal."""
        sds = np.broadcast_to(sd, mean.shape)
        value, slope = np.empty_like(mean), np.empty_like(mean)
        for rows in chunks(len(mean)):
            # psi is odd, and tail areas keep their digits only on one side.
            size, slope[rows] = self._expected(np.abs(mean[rows]), sds[rows])
            value[rows] = size * np.sign(mean[rows])
        return value, slope

    def _expected(self, mean: Floats, sd: Floats) -> tuple[Floats, Floats]:
        """From M_k = E U^k [|U| < K], by the recurrence for truncated normal moments."""
        limit = self.tuning
        upper, lower = (limit - mean) / sd, (-limit - mean) / sd
        under, below = ndtr(upper), ndtr(lower)
        top, bottom = sd * _density(upper), sd * _density(lower)
        moments = [under - below, mean * (under - below) - top + bottom]
        if self.name == "huber":
            return moments[1] + limit * (1 - under - below), moments[0]
        variance = sd * sd
        for k in range(1, 5):
            edge = limit**k * (top + bottom if k % 2 else top - bottom)
            moments.append(mean * moments[k] + k * variance * moments[k - 1] - edge)
        value = moments[1] - 2 / limit**2 * moments[3] + moments[5] / limit**4
        slope = moments[0] - 6 / limit**2 * moments[2] + 5 / limit**4 * moments[4]
        # The recurrence cancels when the density is nearly flat, where quadrature is exact.
        if (wide := sd > _WIDE).any():
            nodes, spread = limit * _NODES[:, None], sd[wide]
            mass = _density((nodes - mean[wide]) / spread) * (limit / spread)
            value[wide] = _NODE_WEIGHTS @ (self(nodes) * mass)
            slope[wide] = _NODE_WEIGHTS @ (self.slope(nodes) * mass)
        return value, slope


HUBER = Psi("huber", 1.345)
BIWEIGHT = Psi("biweight", 4.685)


def stages(name: str) -> tuple[Psi, ...]:
    """The functions to fit with in turn: the biweight has many roots, so Huber's starts it."""
    if name not in ("huber", "biweight"):
        raise InputError(f"psi is huber or biweight, not {name}.")
    return (HUBER,) if name == "huber" else (HUBER, BIWEIGHT)


def mad_scale(residuals: Floats) -> float:
    """The standard deviation that the median absolute residual implies."""
    return float(np.median(np.abs(residuals))) / NORMAL_MAD


def _density(z: Floats) -> Floats:
    density: Floats = np.exp(-0.5 * np.minimum(z * z, 1000)) / np.sqrt(2 * np.pi)
    return density
