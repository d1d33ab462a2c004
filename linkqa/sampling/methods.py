"""The designs that a study can name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from linkqa.core.arrays import Counts
from linkqa.estimation.accuracy import Accuracy
from linkqa.estimation.estimators import ESTIMATOR_VERSION, find_estimator
from linkqa.estimation.sample import Sample, Stop
from linkqa.sampling.adaptive import adaptive_round
from linkqa.sampling.goal import DesignState
from linkqa.sampling.inverse import inverse_round, inverse_stops
from linkqa.sampling.neyman import neyman_round
from linkqa.sampling.strata import Stratum
from linkqa.sampling.stratified_inverse import stratified_inverse_round, stratified_inverse_stops
from linkqa.study.design import Design, MethodName


@dataclass(frozen=True)
class Method:
    """A sampling design.

    Attributes:
        plan: Gives the cumulative sizes after the next round, or those so far when the design is
            done.
        done: Why it stopped, for the log and the report.
        estimator: The name of the estimator that suits its samples.
        stops: For a design that stops on an error, gives where each stratum did.
    """

    plan: Callable[[DesignState], Counts]
    done: str
    estimator: str = "stratified"
    stops: Callable[[DesignState], dict[int, Stop]] | None = None


_FOUND = "the errors needed are found, or the strata are at their caps"

METHODS: dict[MethodName, Method] = {
    "adaptive": Method(adaptive_round, "the target is met", "adaptive"),
    "neyman": Method(neyman_round, "the planned sample is reviewed"),
    "inverse": Method(inverse_round, _FOUND, "haldane", inverse_stops),
    "stratified_inverse": Method(
        stratified_inverse_round, _FOUND, "haldane", stratified_inverse_stops
    ),
}


def estimate_accuracy(
    design: Design, strata: Sequence[Stratum], sample: Sample, version: int = ESTIMATOR_VERSION
) -> Accuracy:
    """Estimate the false links, the missed matches and the measures from all rounds together.

    Args:
        design: The design that drew the sample. Its method names the estimator.
        strata: The strata, links first and each side riskiest first.
        sample: The pairs issued so far, with their outcomes.
        version: The estimator version that the release recorded. The latest by default.

    Returns:
        The totals and measures, each with its interval.

    Examples:
        Two of 100 sampled links were false, so about 100 of all 5,000 are:

        >>> from linkqa.sampling.strata import stratified_sample
        >>> strata = [Stratum("link", "all", 5000)]
        >>> sample = stratified_sample(strata, [[1, 1] + [0] * 98])
        >>> estimate_accuracy(Design(), strata, sample).false_links.estimate
        100.0
    """
    method = METHODS[design.method]
    if method.stops is not None:
        sample = replace(sample, stops=method.stops(DesignState(design, strata, sample)))
    return Accuracy(sample, find_estimator(method.estimator, version))
