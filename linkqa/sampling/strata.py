"""Strata: all that a design sees of a linkage."""

from dataclasses import dataclass

from linkqa.core.pairs import Side


@dataclass(frozen=True)
class Stratum:
    """Pairs that are sampled at one rate. Each side lists its strata riskiest first.

    Successive bands of one ranking share a `group`. `prior_rate` is an error rate known before
    any review: supplied, predicted or carried from an earlier release. In a design with twins,
    each stratum is halved at random, and `twin` is 0 or 1.
    """

    side: Side
    label: str
    population: int
    group: str = ""
    prior_rate: float | None = None
    twin: int = 0
