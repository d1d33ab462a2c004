"""Kinds of response, each with its canonical link."""

from collections.abc import Callable
from dataclasses import dataclass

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

    def check(self, y: Floats, response: str) -> None:
        if y.min() == y.max():
            raise InputError(f"The response {response} has the same value in every row.")
        if self.name == "logistic" and not np.isin(y, (0, 1)).all():
            raise InputError(f"A logistic response is 0 or 1, and {response} has other values.")
        if self.name == "poisson" and y.min() < 0:
            raise InputError(f"A Poisson response is a count, and {response} has negative values.")


GAUSSIAN = Family("gaussian", lambda line: line, lambda mean: mean, np.ones_like)
FAMILIES = {
    "gaussian": GAUSSIAN,
    "logistic": Family("logistic", expit, logit, lambda mean: np.maximum(mean * (1 - mean), 1e-12)),
    "poisson": Family(
        "poisson",
        lambda line: np.exp(np.minimum(line, 100)),
        np.log,
        lambda mean: np.maximum(mean, 1e-12),
    ),
}
