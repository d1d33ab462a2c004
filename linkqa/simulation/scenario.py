"""A population to plan on, from the error rates that are stated before any review."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from linkqa.core.arrays import Floats
from linkqa.core.errors import InputError
from linkqa.estimation.records import RecordStratum
from linkqa.results.simulation import RateSource
from linkqa.sampling.allocation import spread
from linkqa.sampling.planning import prior_rates
from linkqa.sampling.strata import Stratum
from linkqa.simulation.population import Population
from linkqa.study.design import Requirement

USUAL_PRECISION, USUAL_RECALL = 0.99, 0.95
CROWDING = 2
"""Of a ranking's E errors, a share 1 - (1 + r / (k E))^-k lies in its first r pairs. This is k."""


@dataclass(frozen=True)
class Scenario:
    """`sources` says of each side's errors whether they are stated, assumed or by stratum.

    Where any are assumed, `others` has the same pairs with a quarter and four times as many.
    """

    population: Population
    sources: dict[str, RateSource]
    others: tuple[Population, ...] = ()


def scenario(
    strata: Sequence[Stratum],
    *,
    has_non_links: bool,
    precision: float | None = None,
    recall: float | None = None,
    require: Requirement | None = None,
    records: int = 0,
    search: Sequence[RecordStratum] = (),
) -> Scenario:
    """Errors for each stratum, from a stated precision and recall, prior rates, or usual values.

    Where only a side's total is known, its errors crowd at the top of each ranking. Pairs that
    links own hold none, unless the others cannot hold them all. Links then own nothing. A stratum
    that ids or known verdicts settle holds the errors that they say.
    """
    if not all(value is None or 0 < value <= 1 for value in (precision, recall)):
        raise InputError("An expected precision or recall must be above 0 and at most 1.")
    require = require or Requirement.model_construct()
    usual = (
        _usual(USUAL_PRECISION, require.precision, require.f),
        _usual(USUAL_RECALL, require.recall, require.f),
    )

    def with_usual_errors(times: float) -> Scenario:
        assumed = [1 - times * (1 - value) for value in usual]
        empty = Population(strata, [0] * len(strata), has_non_links, records=records, search=search)
        return _with_errors(empty, (precision, recall), assumed)

    found = with_usual_errors(1)
    if "assumed" not in found.sources.values():
        return found
    return replace(found, others=tuple(with_usual_errors(n).population for n in (0.25, 4)))


def _with_errors(
    pairs: Population, given: Sequence[float | None], assumed: Sequence[float]
) -> Scenario:
    """`given` and `assumed` each have a precision and a recall."""
    strata, links = pairs.strata, pairs.links
    sizes = np.array([stratum.population for stratum in strata], dtype=np.int64)
    is_link = np.array([stratum.side == "link" for stratum in strata], dtype=np.bool_)
    owned = np.array([stratum.owned for stratum in strata], dtype=np.bool_)
    unsettled = sizes * [stratum.known is None for stratum in strata]
    known = sizes * [stratum.known == "contradicted" for stratum in strata]
    priors, errors = prior_rates(strata), np.zeros_like(sizes)
    sources: dict[str, RateSource] = {}
    sides = zip(("links", "non_links"), (is_link, ~is_link), given, assumed, strict=True)
    for name, side, stated, usual in sides:
        if not side.any():
            continue
        members = [stratum for stratum, member in zip(strata, side, strict=True) if member]
        rates, weights = priors[side], None
        if stated is None and not np.isnan(rates).any():
            total, sources[name] = float(sizes[side] @ rates), "stated"
            if len(set(rates)) > 1 or len(rates) == 1:
                weights, sources[name] = sizes[side] * rates, "by stratum"
        else:
            value, sources[name] = (usual, "assumed") if stated is None else (stated, "stated")
            true_links = links - errors[is_link].sum()
            total = (1 - value) * (links if name == "links" else true_links / value)
        total, most = max(total - known[side].sum(), 0), (unsettled * ~owned)[side]
        if sources[name] == "assumed":
            # Usual values say nothing of this linkage, so they give way to what its pairs allow.
            total = min(total, most.sum() / 2)
        elif total > most.sum():
            most, pairs = unsettled[side], pairs.without_owning()
        weights = _error_shares(members, total) if weights is None else weights
        errors[side] = known[side] + spread(round(total), weights + 1e-9, np.zeros_like(most), most)
    return Scenario(replace(pairs, errors=errors.tolist()), sources)


def _usual(value: float, *required: float | None) -> float:
    """A linkage that is put to a gate is expected to pass it, with half the errors allowed."""
    return max([value, *((1 + least) / 2 for least in required if least is not None)])


def _error_shares(strata: Sequence[Stratum], errors: float) -> Floats:
    """A ranking has a share for each band. Strata outside one have their side's mean rate."""
    sizes = np.array(
        [one.population * (not (one.owned or one.known)) for one in strata], np.float64
    )
    groups = np.array([stratum.group for stratum in strata])
    mean_size = max(float(sizes.sum()), 1) / max(int(np.count_nonzero(sizes)), 1)
    shares: Floats = np.where(groups == "", sizes / mean_size, sizes > 0)
    per_share = max(errors, 1) / max(float(shares.sum()), 1)
    for group in set(groups[sizes > 0]) - {""}:
        bands = groups == group
        share, ranks = shares[bands].sum(), np.cumsum(sizes[bands])
        reached = 1 - (1 + ranks / (CROWDING * share * per_share)) ** -CROWDING
        shares[bands] = share * np.diff(reached, prepend=0) / reached[-1]
    return shares
