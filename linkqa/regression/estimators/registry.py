"""Every estimator by name. A new one is a function from Links to a Fit, and a line here."""

from collections.abc import Callable
from functools import partial

from linkqa.core.errors import InputError
from linkqa.regression.equations.families import GAUSSIAN
from linkqa.regression.equations.solving import Fit
from linkqa.regression.estimators.exchangeable.generalised import generalised_correction
from linkqa.regression.estimators.exchangeable.likelihood import (
    maximum_likelihood,
    robust_maximum_likelihood,
)
from linkqa.regression.estimators.exchangeable.linear import Weighting, linear_correction
from linkqa.regression.estimators.exchangeable.mixture import mixture
from linkqa.regression.estimators.exchangeable.robust import robust_best_linear
from linkqa.regression.estimators.naive import m_estimator, naive, penalised
from linkqa.regression.estimators.pools import donor_pool, free_pool, pseudo_ols
from linkqa.regression.estimators.two_lines.plain import two_lines
from linkqa.regression.estimators.two_lines.robust import robust_two_lines
from linkqa.regression.links import Links


def _exchangeable(links: Links, *, weighting: Weighting, **options: bool) -> Fit:
    correct = linear_correction if links.family is GAUSSIAN else generalised_correction
    return correct(links, weighting, **options)


ESTIMATORS: dict[str, Callable[..., Fit]] = {
    "naive": naive,
    "huber": partial(m_estimator, psi="huber"),
    "biweight": partial(m_estimator, psi="biweight"),
    "penalised": penalised,
    "ratio": partial(_exchangeable, weighting="ratio"),
    "lahiri_larsen": partial(_exchangeable, weighting="lahiri_larsen"),
    "best_linear": partial(_exchangeable, weighting="best_linear"),
    "robust_best_linear": robust_best_linear,
    "mle": maximum_likelihood,
    "robust_mle": robust_maximum_likelihood,
    "mixture": mixture,
    "pseudo_ols": pseudo_ols,
    "donor_pool": donor_pool,
    "free_pool": free_pool,
    "two_lines": two_lines,
    "robust_two_lines": robust_two_lines,
}
SIGNED_ROWS = "signed_rows"
"""The correction in `regression.signed`, which works on weighted rows rather than on Links."""
IGNORE_LINKAGE = frozenset({"naive", "huber", "biweight", "penalised"})
ANY_FAMILY = frozenset({"naive", "ratio", "lahiri_larsen", "best_linear", "two_lines"})


def estimator_name(name: str) -> str:
    """The registered name, however its words are joined or capitalised."""
    plain = "_".join(name.casefold().replace("-", " ").replace("penalized", "penalised").split())
    if plain not in (names := (*ESTIMATORS, SIGNED_ROWS)):
        raise InputError(f"There is no estimator {name}. Choose from: {', '.join(names)}.")
    return plain
