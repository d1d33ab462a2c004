"""The estimators, by name and version.

A release records `ESTIMATOR_VERSION` when it begins, and is estimated under that version for good.
So a registered estimator's figures never change. To improve one, register the new rules under the
same name with the next version, and leave the old line where it is.
"""

from collections.abc import Callable
from dataclasses import dataclass

from linkqa.core.arrays import Floats, Mask
from linkqa.core.errors import InputError
from linkqa.estimation.haldane import haldane_rates, haldane_total
from linkqa.estimation.lost import Lost, estimate_lost
from linkqa.estimation.owned import joint_total, owning_total
from linkqa.estimation.records import RecordSample
from linkqa.estimation.sample import Sample
from linkqa.estimation.totals import Total, stratified_rates, stratified_total


@dataclass(frozen=True)
class Estimator:
    """The rules that take a `Sample` to totals.

    Attributes:
        name: What a design asks for.
        version: The first `ESTIMATOR_VERSION` under which these rules apply.
        total: From a sample and some of its strata to the errors in those.
        rates: From a sample to each stratum's error rate.
        lost: From searched records, the false links, and whether a record has at most one partner,
            to the matches outside the frame.
        joint: From a sample and the weights of a false link and of a missed match, to their sum.
            An estimator without it takes the two totals apart, and refuses follow-ups.
    """

    name: str
    version: int
    total: Callable[[Sample, Mask], Total]
    rates: Callable[[Sample], Floats]
    lost: Callable[[RecordSample, Total, bool], Lost] = estimate_lost
    joint: Callable[[Sample, float, float], Total] | None = None


ESTIMATORS = [
    Estimator("stratified", 1, stratified_total, stratified_rates),
    Estimator("haldane", 1, haldane_total, haldane_rates),
    Estimator("adaptive", 1, stratified_total, stratified_rates),
    Estimator("adaptive", 2, owning_total, stratified_rates, joint=joint_total),
]
ESTIMATOR_VERSION = max(estimator.version for estimator in ESTIMATORS)


def find_estimator(name: str, version: int = ESTIMATOR_VERSION) -> Estimator:
    """The estimator of this name as it stood at `version`, which is the one a release recorded.

    >>> find_estimator("haldane", 1).version
    1
    """
    known = [one for one in ESTIMATORS if one.name == name and one.version <= version]
    if not known or version > max(one.version for one in ESTIMATORS):
        raise InputError(
            f"This linkqa has no {name} estimator of version {version}. Upgrade linkqa."
        )
    return max(known, key=lambda one: one.version)
