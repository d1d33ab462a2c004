"""How accuracy changes from one version of a linker to another.

Two versions share nearly all their links, so the change rests on the few that only one of them
makes. An audit of either version, the *base*, is needed only to turn those counts into shares.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from linkqa.core.arrays import Floats
from linkqa.estimation.domains import DomainErrors, add_counts, correct_pairs
from linkqa.estimation.measures import MEASURES, measure_at
from linkqa.results.comparison import Difference
from linkqa.results.estimates import Interval

_STEPS = 25


@dataclass(frozen=True)
class Base:
    """One version's links, with its estimated errors. `missed` is None if nothing measured it."""

    links: int
    false_links: Interval
    missed: Interval | None


@dataclass(frozen=True)
class Changes:
    """The links that only one version makes, each with the false ones among them.

    Attributes:
        dropped: Those of the base.
        added: Those of the other version, whose matches the base counts as missed.
        beyond: Those of the other version that lie outside all that the base's audit covered.
    """

    dropped: DomainErrors
    added: DomainErrors
    beyond: DomainErrors


def difference(base: Base, changes: Changes, *, base_is_new: bool) -> Difference:
    """Estimate the change in errors and in accuracy, as the new version less the old.

    Both versions' recall is of the same matches: those that the base's audit covers, and any more
    that the other version links. The limits are the extremes within the 95% intervals
    of the true links gained, the base's true links and all matches. So they are cautious.

    Args:
        base: The version that has an audit.
        changes: The reviews of the links on which the two differ.
        base_is_new: Which way round the two are.

    Returns:
        The change in false links, missed matches, precision, recall and F.

    Examples:
        A new version drops 10 false links of 1,000, and changes nothing else:

        >>> from linkqa.estimation.totals import NO_ERRORS, estimate_total
        >>> exactly = lambda n: Interval(estimate=n, low=n, high=n)
        >>> dropped = DomainErrors(10, 10, 10, estimate_total(10, 10, 10))
        >>> none = DomainErrors(0, 0, 0, NO_ERRORS)
        >>> base, changes = Base(1000, exactly(10), exactly(0)), Changes(dropped, none, none)
        >>> round(difference(base, changes, base_is_new=False).precision.estimate, 4)
        0.01
    """
    dropped, added, beyond = changes.dropped, changes.added, changes.beyond
    other_links = base.links - dropped.size + added.size + beyond.size
    kept_out = add_counts(add_counts(correct_pairs(added), correct_pairs(beyond)), dropped.total)
    gained = _points(kept_out.as_interval()) - dropped.size
    true_dropped, true_added, true_beyond = (
        _points(correct_pairs(part).as_interval()) for part in (dropped, added, beyond)
    )
    # A small audit may have found fewer errors than the differences alone show.
    false_links = np.maximum(_points(base.false_links), _points(dropped.total.as_interval()))
    true_links = np.maximum((base.links - false_links)[[0, 2, 1]], true_dropped)
    missed = np.maximum(_points(base.missed), true_added) if base.missed else _unknown(true_added)
    missed += true_beyond

    def change(true_links: float, missed: float, gained: float) -> list[float]:
        false_links = base.links - true_links
        other = other_links, other_links - true_links - gained, missed - gained
        measures = (
            measure_at(name, *other) - measure_at(name, base.links, false_links, missed)
            for name in MEASURES
        )
        return [other_links - base.links - gained, -gained, *measures]

    sign = -1 if base_is_new else 1
    estimate = sign * np.array(change(true_links[0], missed[0], gained[0]))
    # The change in F can turn within the range of the true links, so that is taken in steps.
    steps = [true_links[0], *np.linspace(true_links[1], true_links[2], _STEPS)]
    limits = product(steps, missed, gained)
    corners = sign * np.array([change(*at) for at in limits])
    low, high = np.fmin.reduce(corners), np.fmax.reduce(corners)
    found = (
        Interval(estimate=value + 0.0, low=least + 0.0, high=most + 0.0)
        for value, least, most in zip(estimate, low, high, strict=True)
    )
    return Difference(**dict(zip(Difference.model_fields, found, strict=True)))


def _points(found: Interval) -> Floats:
    """The estimate and its lower and upper limit."""
    return np.array([found.estimate, found.low, found.high], dtype=np.float64)


def _unknown(found: Floats) -> Floats:
    """Missed matches of which only those `found` are known. At 1e12 no change in recall shows."""
    return np.array([np.nan, found[1], 1e12])
