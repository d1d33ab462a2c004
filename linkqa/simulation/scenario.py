"""A population to plan on, from the error rates that are stated before any review."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from linkqa.core.errors import InputError
from linkqa.results.simulation import RateSource
from linkqa.sampling.allocation import spread
from linkqa.sampling.planning import prior_rates
from linkqa.sampling.strata import Stratum
from linkqa.simulation.population import Population
from linkqa.study.design import Requirement

USUAL_PRECISION, USUAL_RECALL = 0.99, 0.95


@dataclass(frozen=True)
class Scenario:
    """`sources` says of each side's errors whether they are stated, assumed or by stratum."""

    population: Population
    sources: dict[str, RateSource]


def scenario(
    strata: Sequence[Stratum],
    *,
    has_non_links: bool,
    precision: float | None = None,
    recall: float | None = None,
    require: Requirement | None = None,
) -> Scenario:
    """Errors for each stratum, from a stated precision and recall, prior rates, or usual values.

    Where only a side's total is known, the bands of a ranking hold equal numbers of its errors,
    so that the rate halves from each band to the next.
    """
    if not all(value is None or 0 < value <= 1 for value in (precision, recall)):
        raise InputError("An expected precision or recall must be above 0 and at most 1.")
    sizes = np.array([stratum.population for stratum in strata], dtype=np.int64)
    is_link = np.array([stratum.side == "link" for stratum in strata], dtype=np.bool_)
    priors, errors = prior_rates(strata), np.zeros_like(sizes)
    sources: dict[str, RateSource] = {}
    links = int(sizes[is_link].sum())
    require = require or Requirement.model_construct()
    for name, side, stated, usual in (
        ("links", is_link, precision, _usual(USUAL_PRECISION, require.precision, require.f)),
        ("non_links", ~is_link, recall, _usual(USUAL_RECALL, require.recall, require.f)),
    ):
        if not side.any():
            continue
        members = [stratum for stratum, member in zip(strata, side, strict=True) if member]
        rates, weights = priors[side], _error_shares(members)
        if stated is None and not np.isnan(rates).any():
            total, sources[name] = float(sizes[side] @ rates), "stated"
            if len(set(rates)) > 1 or len(rates) == 1:
                weights, sources[name] = (sizes[side] * rates).tolist(), "by stratum"
        else:
            value, sources[name] = (usual, "assumed") if stated is None else (stated, "stated")
            true_links = links - errors[is_link].sum()
            total = (1 - value) * (links if name == "links" else true_links / value)
        # A band of nothing but errors would be cheaper to review than any real one.
        most = sizes[side] // 2
        if sources[name] == "by stratum" or total > most.sum():
            most = sizes[side]
        errors[side] = spread(round(total), weights, np.zeros_like(most), most)
    return Scenario(Population(strata, errors.tolist(), has_non_links), sources)


def _usual(value: float, *required: float | None) -> float:
    """A linkage that is put to a gate is expected to pass it, with half the errors allowed."""
    return max([value, *((1 + least) / 2 for least in required if least is not None)])


def _error_shares(strata: Sequence[Stratum]) -> list[float]:
    """One share for each band. Strata outside a ranking have their side's mean rate."""
    mean_size = sum(stratum.population for stratum in strata) / len(strata)
    return [1.0 if stratum.group else stratum.population / mean_size for stratum in strata]
