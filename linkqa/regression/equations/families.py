"""Kinds of response, each with its canonical link."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from linkqa.core.arrays import Floats
from linkqa.core.errors import InputError


@dataclass(frozen=True)
class Family:
    """`variance` is also the mean's derivative in x'b, since the link is canonical."""

    name: str
    mean: Callable[[Floats], Floats]
    link: Callable[[Floats], Floats]
    variance: Callable[[Floats], Floats]
    tabulates: bool = False
    """Whether it gives a figure for each cell of a table, in place of coefficients."""

    def check(self, y: Floats, response: str) -> None:
        if y.min() == y.max() and not (self.tabulates or (self is COX and y.any())):
            raise InputError(f"The response {response} has the same value in every row.")
        if self.name == "logistic" and not np.isin(y, (0, 1)).all():
            raise InputError(f"A logistic response is 0 or 1, and {response} has other values.")
        if self.name == "poisson" and y.min() < 0:
            raise InputError(f"A Poisson response is a count, and {response} has negative values.")
        if (self is COX and not np.isin(y, (0, 1)).all()) or (self is RATE and y.min() < 0):
            raise InputError(f"The event in {response} must be 1, or 0 where there was none.")


def _same(values: Floats) -> Floats:
    return values


GAUSSIAN = Family("gaussian", _same, _same, np.ones_like)
LOGISTIC = Family("logistic", expit, logit, lambda mean: np.maximum(mean * (1 - mean), 1e-12))
POISSON = Family(
    "poisson",
    lambda line: np.exp(np.minimum(line, 100)),
    np.log,
    lambda mean: np.maximum(mean, 1e-12),
)
COX = replace(POISSON, name="cox")
TOTAL, MEAN, RATE = (
    replace(GAUSSIAN, name=name, tabulates=True) for name in ("total", "mean", "rate")
)
FAMILIES = {one.name: one for one in (GAUSSIAN, LOGISTIC, POISSON, COX, TOTAL, MEAN, RATE)}
