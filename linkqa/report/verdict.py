"""The first thing on a report: whether the linkage is good enough, and what to do next."""

from dataclasses import dataclass
from typing import Literal

from linkqa.core.wording import places_for, proportion, sentences
from linkqa.results.estimates import Gate, GateResult, JudgedMeasure, measure_title
from linkqa.results.outlook import more_review
from linkqa.results.release import Results

_TITLES = {
    "pass": "Gate passed: the linkage is good enough",
    "fail": "Gate failed: the linkage is not good enough",
    "inconclusive": "Gate inconclusive: it is not yet known whether the linkage is good enough",
}
_MARKS = {"pass": "Met", "fail": "Not met", "inconclusive": "Undecided"}


@dataclass(frozen=True)
class Verdict:
    """A judgement in plain words, with a sentence for each reason."""

    result: GateResult | Literal["none"]
    title: str
    reasons: list[str]
    next_step: str = ""


def release_verdict(results: Results) -> Verdict:
    """The verdict on a release, whether or not its study requires anything."""
    if results.gate is None:
        return Verdict(
            "none",
            "No gate: this study does not say what is good enough",
            [],
            "Compare the figures below with what your use of the links needs. To have the next "
            "release judged, set require in the study file.",
        )
    needs_search = bool(results.pairs_cut) and not results.search
    return gate_verdict(results.gate, needs_search=needs_search, next_step=_next_step(results))


def gate_verdict(gate: Gate, *, needs_search: bool = False, next_step: str = "") -> Verdict:
    """`needs_search` says that only a record search, of which there was none, can pass recall."""
    reasons = [
        f"{_MARKS[measure.result]}. "
        + _requirement(measure, needs_search=needs_search and name != "precision")
        for name, measure in gate.measures.items()
    ]
    if gate.look > 1:
        reasons.append(
            f"This is look {gate.look} at the gate, so it is judged on {gate.level} intervals, and "
            "those are shown for the required measures. Reviewing more must not make a lucky pass "
            "more likely."
        )
    return Verdict(gate.result, _TITLES[gate.result], reasons, next_step)


def _next_step(results: Results) -> str:
    if results.gate_result == "fail":
        return (
            "Mend the linker, and audit it again as a new release. The sections below show where "
            "its errors are."
        )
    if results.gate_result == "pass":
        if results.simulated:
            return "Have clerks review a release before you rely on this, since it is a trial."
        return "Read any cautions below, then sign this revision off."
    more = more_review(results)
    return sentences(
        "An inconclusive gate is not a pass.",
        f"If the estimates hold, about {more} would settle it. Ask for them with raise-budget."
        if more
        else "More reviews of this release cannot be expected to settle it. The cautions say why.",
    )


def _requirement(judged: JudgedMeasure, *, needs_search: bool) -> str:
    required = judged.required
    asked = f"{measure_title(judged.judged_on)} must be at least {required:.10g}"
    if judged.low is None:
        return f"{asked}, but this release cannot estimate it."
    if needs_search and judged.result == "inconclusive":
        return f"{asked}, but with the pairs cut at a threshold only a search can show that."
    places = places_for([judged.estimate, required])
    low, high = (proportion(end, places, beside=required) for end in (judged.low, judged.high))
    if judged.low == judged.high:
        return f"{asked}, and it is exactly {low}."
    return {
        "pass": f"{asked}, and the lower limit of its interval is {low}.",
        "fail": f"{asked}, but the upper limit of its interval is only {high}.",
        "inconclusive": f"{asked}, and its interval, {low} to {high}, lies on both sides of that.",
    }[judged.result]
