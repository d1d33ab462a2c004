"""The designs that a study can name."""

from collections.abc import Callable
from dataclasses import dataclass

from linkqa.core.arrays import Counts
from linkqa.sampling.adaptive import adaptive_round
from linkqa.sampling.goal import Audit
from linkqa.sampling.inverse import Stop, inverse_round, inverse_stops
from linkqa.sampling.neyman import neyman_round
from linkqa.sampling.stratified_inverse import stratified_inverse_round, stratified_inverse_stops
from linkqa.study.design import MethodName


@dataclass(frozen=True)
class Method:
    """`plan` gives the next cumulative sizes, or those so far when the design is done.

    A design that stops on an error has `stops`, since its estimate depends on where that was.
    """

    plan: Callable[[Audit], Counts]
    done: str
    stops: Callable[[Audit], dict[int, Stop]] | None = None


_FOUND = "the errors needed are found, or the strata are at their caps"

METHODS: dict[MethodName, Method] = {
    "adaptive": Method(adaptive_round, "the target is met"),
    "neyman": Method(neyman_round, "the planned sample is reviewed"),
    "inverse": Method(inverse_round, _FOUND, inverse_stops),
    "stratified_inverse": Method(stratified_inverse_round, _FOUND, stratified_inverse_stops),
}
