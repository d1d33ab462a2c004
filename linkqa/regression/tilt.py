"""False links may crowd at some values of x even within a stratum.

A stratum's rate then misstates each link's own chance. The audit is random, so its verdicts measure
what that does to the equations, with no model:

    c = sum over reviewed links of (unreviewed / reviewed in the stratum) (verdict - rate) x d

where d is how fast a link's term falls in its rate. c is noisy, so only the share of it that stands
above its noise is taken, as by James and Stein. That share tends to one as the audit grows. All of
its variance is counted, to stand for the bias that the rest may leave.
"""

from dataclasses import dataclass

import numpy as np

from linkqa.regression.core import Array, group_sums, wald_test
from linkqa.regression.links import Links


@dataclass(frozen=True)
class Tilt:
    """What to add to each link's chance of being right, and the variance that this brings."""

    change: Array
    variance: Array


def measure_tilt(links: Links, in_rate: Array) -> Tilt:
    """The change is zero where the verdicts show no more than noise."""
    rates, strata = links.rates, len(links.rates.variance)
    stratum, verdicts = rates.stratum[rates.reviewed], rates.right[rates.reviewed]
    seen = np.maximum(np.bincount(stratum, minlength=strata), 1)
    surprise = verdicts - (np.bincount(stratum, verdicts, strata) / seen)[stratum]
    weights = surprise * (rates.open_links()[0] / seen)[stratum]
    effects = links.x[rates.reviewed] * in_rate[rates.reviewed, None]
    effects -= (group_sums(effects, 1.0, stratum, strata) / seen[:, None])[stratum]
    terms = effects * weights[:, None]
    test = wald_test(terms.sum(axis=0), terms.T @ terms)
    change = np.zeros(len(in_rate))
    if test["df"] and test["statistic"] > test["df"]:
        change[rates.reviewed] = (1 - test["df"] / test["statistic"]) * weights
    return Tilt(change, terms.T @ terms)
