"""The release gate: does the linkage reach what the study requires?

Every look at the data is a chance to pass by luck, so those chances share 5% between them. The
first look is judged on the published 95% interval, which leaves 2.5% below its lower limit. Look k
gets 2.5% / k^3, which is 3% over all looks. The other 2% pays for stopping early after a round.
"""

import math
from collections.abc import Mapping
from dataclasses import replace

from linkqa.estimation.accuracy import Accuracy
from linkqa.estimation.estimate import TAIL, Estimate
from linkqa.estimation.measures import MEASURES, Measure, measures
from linkqa.estimation.totals import NO_ERRORS, Total, add_totals
from linkqa.results.estimates import Gate, GateResult, JudgedMeasure, MeasureName
from linkqa.study.design import ENTITY_MEASURES, EntityMeasure, Requirement

OVERALL: dict[Measure, MeasureName] = {"recall": "recall_overall", "f": "f_overall"}
EARLY_STOP_TAIL = 0.0199
_NOT_ESTIMATED = Estimate(*[math.nan] * 4)


def look_tail(look: int) -> float:
    """The chance of a lucky pass that the gate's `look`-th judgement may take."""
    if look < 1:
        raise ValueError("looks are counted from 1")
    return TAIL / look**3


def round_tail(rounds: int, look: int) -> float:
    """The chance of a lucky pass that stopping after this many rounds may take."""
    # 4 / ((r + 3) (r + 4)) sums to 1 over all rounds r.
    return min(look_tail(look), EARLY_STOP_TAIL * 4 / ((rounds + 3) * (rounds + 4)))


def required_values(require: Requirement | None) -> dict[Measure, float]:
    """The least value of each measure that the requirement names."""
    values = {name: getattr(require, name, None) for name in MEASURES}
    return {name: value for name, value in values.items() if value is not None}


def judge(
    require: Requirement,
    accuracy: Accuracy,
    *,
    look: int = 1,
    lost: Total | None = None,
    entities: Mapping[EntityMeasure, Estimate] | None = None,
) -> Gate:
    """Pass if every required measure's interval is at or above its requirement.

    One interval wholly below its requirement fails the release.

    Args:
        require: The least value of each measure.
        accuracy: The estimates from the review of pairs.
        look: How many times the gate has been judged, this one included. Later looks are stricter.
        lost: The matches outside the frame. With it, recall and F are judged overall.
        entities: The measures of clusters, if records were settled.

    Returns:
        Pass, fail or inconclusive, with the interval on which each requirement was judged.
    """
    tail = look_tail(look)
    estimates: dict[str, Estimate] = dict(gate_estimates(accuracy, lost, tail).items())
    estimates |= {name: found.at(1 - 2 * tail) for name, found in (entities or {}).items()}
    judged: dict[MeasureName, JudgedMeasure] = {}
    names: tuple[MeasureName, ...] = (*MEASURES, *ENTITY_MEASURES)
    for name in names:
        if (required := getattr(require, name)) is None:
            continue
        found = estimates.get(name, _NOT_ESTIMATED)
        judged[name] = JudgedMeasure(
            required=required,
            judged_on=OVERALL[name] if lost and name in OVERALL else name,
            **dict(found.as_interval()),
            result=result_of(found, required),
        )
    worst = min((one.result for one in judged.values()), key=["fail", "inconclusive", "pass"].index)
    return Gate(result=worst, look=look, confidence=round(1 - 2 * tail, 10), measures=judged)


def gate_estimates(accuracy: Accuracy, lost: Total | None, tail: float) -> dict[Measure, Estimate]:
    """The measures that the gate judges, with limits that each leave `tail` outside."""
    confidence = 1 - 2 * tail
    if lost is None:
        return {name: found.at(confidence) for name, found in accuracy.estimates.items()}
    missed = add_totals((accuracy.missed_matches or NO_ERRORS).at(confidence), widened(lost, tail))
    return measures(accuracy.tally.links, accuracy.false_links.at(confidence), missed)


def result_of(estimate: Estimate, required: float) -> GateResult:
    """Where one interval stands against its requirement."""
    # A census that is exactly at its requirement must not fail on the last bit of a float.
    if estimate.low >= required - 1e-12:
        return "pass"
    return "fail" if estimate.high < required else "inconclusive"


def widened(total: Total, tail: float) -> Total:
    """Stretch a 95% interval as an exponential tail would, which is further than a gamma's."""
    if math.isnan(total.estimate):
        return total
    stretch = math.log(tail) / math.log(TAIL)
    return replace(
        total,
        low=max(0.0, total.estimate - (total.estimate - total.low) * stretch),
        high=total.estimate + (total.high - total.estimate) * stretch,
    )
