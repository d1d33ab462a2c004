"""What a design's sample says of a linkage, stratum by stratum and against the design's target."""

import math
from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np

from linkqa.estimation.accuracy import Accuracy
from linkqa.estimation.estimate import Estimate, ratio
from linkqa.estimation.owned import find_duplicates
from linkqa.estimation.sample import Sample
from linkqa.results.estimates import Duplicates, SampleEstimates, StratumEstimate, Target, Totals
from linkqa.sampling.goal import targeted_measures
from linkqa.sampling.strata import Stratum
from linkqa.study.design import Design

_WIDEST_IN_CVS = 5
"""The half-width, in target cvs, past which an interval belies a cv that meets the target."""


def sample_estimates(
    design: Design, strata: Sequence[Stratum], accuracy: Accuracy
) -> SampleEstimates:
    """The estimates as results hold them.

    Args:
        design: Its target is judged.
        strata: Those of the sample, for their names.
        accuracy: From `linkqa.sampling.methods.estimate_accuracy`.

    Returns:
        The measures, the totals, a row for each stratum, and whether the target was met.
    """
    false_links, missed = accuracy.false_links, accuracy.missed_matches
    return SampleEstimates(
        estimates={name: found.as_measure() for name, found in accuracy.estimates.items()},
        totals=Totals(
            false_links=false_links.as_total(),
            true_links=false_links.complement(accuracy.tally.links).as_total(),
            missed_matches=missed.as_total() if missed else None,
        ),
        strata=[_stratum_estimate(accuracy, *numbered) for numbered in enumerate(strata)],
        target=_target(design, accuracy),
        duplicates=_duplicates(accuracy.sample),
    )


def _duplicates(sample: Sample) -> Duplicates | None:
    if sample.owned is None or not sample.owned.any():
        return None
    found = find_duplicates(sample)
    return Duplicates(**asdict(found), owned_pairs_sampled=not sample.unsampled.any())


def _stratum_estimate(accuracy: Accuracy, number: int, stratum: Stratum) -> StratumEstimate:
    tally, size = accuracy.tally, stratum.population or math.nan
    total = accuracy.estimator.total(accuracy.sample, np.arange(len(tally.issued)) == number)
    # The upper limit allows for one more error of the largest weight on its side, censuses apart.
    rivals = (tally.is_link == tally.is_link[number]) & (tally.reviewed < tally.population)
    heaviest = np.where(rivals, np.nan_to_num(accuracy.weights, nan=np.inf), 0).argmax()
    follow_ups = np.zeros(0, np.bool_)
    if called := accuracy.sample.follow_ups:
        follow_ups = called.costs & (called.stratum == number) & (called.outcome >= 0)
    named = asdict(stratum)
    named["owned"] = bool(accuracy.sample.unsampled[number]) or None
    named["faint"] = bool(accuracy.sample.left_to_search[number]) or None
    # The checks on a trusted stratum are reviews too, though no estimate counts them.
    tally = replace(accuracy.sample, known=()).tally if stratum.known else tally
    return StratumEstimate(
        stratum=number,
        **named,
        follow_ups=int(follow_ups.sum()) if follow_ups.any() else None,
        issued=int(accuracy.sample.issued[number]),
        reviewed=int(tally.reviewed[number]),
        errors=int(tally.errors[number]),
        unsure=int(tally.unsure[number]),
        pending=int(tally.pending_errors[number] + tally.pending_correct[number]),
        weight=accuracy.weights[number],
        rate=total.estimate / size,
        rate_low=total.low / size,
        rate_high=total.high / size,
        rate_se=total.se / size,
        total=total.as_total(),
        sets_upper_limit=bool(rivals[number] and heaviest == number),
    )


def _target(design: Design, accuracy: Accuracy) -> Target:
    tally, target_cv, estimates = accuracy.tally, design.target_cv, accuracy.estimates
    names = targeted_measures(design, tally)
    error_cv = float(np.max([credible_cv(estimates[name], target_cv) for name in names]))
    unreviewed = (tally.reviewed == 0) & (tally.population > 0)
    return Target(
        method=design.method,
        measure="both" if len(names) > 1 else names[0],
        target_cv=target_cv,
        error_cv=error_cv,
        met=None if target_cv is None else error_cv <= target_cv,
        budget=design.budget,
        strata_without_reviews=int((unreviewed | tally.stand_ins.unsearched).sum()),
    )


def credible_cv(found: Estimate, target_cv: float | None) -> float:
    """The cv of a measure's error, or NaN where the interval shows it to be far too small.

    A stratum whose reviews all came out alike adds nothing to the standard error, however few
    they were.
    """
    if found.low == found.high:
        return 0.0
    half_width = ratio((found.high - found.low) / 2, 1 - found.estimate)
    belied = target_cv and found.error_cv <= target_cv < half_width / _WIDEST_IN_CVS
    return math.nan if belied or found.se == 0 else found.error_cv
