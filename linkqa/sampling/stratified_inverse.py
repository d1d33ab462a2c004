"""Stratified inverse sampling, the four steps of Smith and others.

1. Find a minimum number of errors in every stratum.  2. Estimate the cv.  3. If it is too large,
find one more error in the stratum where that should lower it most.  4. Repeat until the target is
met or every stratum is at its cap.

The steps take one error at a time, and clerks work in batches. So each round replays the steps on
the verdicts so far, and carries on with guessed errors to see what to issue. Once a replay needs no
guess, it has stopped exactly where a clerk working pair by pair would have.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from linkqa.core.arrays import Counts, Floats
from linkqa.estimation.sample import Stop
from linkqa.estimation.tally import Tally
from linkqa.sampling.allocation import pilot
from linkqa.sampling.goal import DesignState, targeted_strata
from linkqa.sampling.inverse import error_positions, next_batches, stratum_caps
from linkqa.sampling.objective import joint_influence, target_objectives
from linkqa.study.design import Design


@dataclass(frozen=True)
class ErrorSequence:
    """One stratum's errors in draw order: those seen, and after them guesses at the rate so far."""

    population: int
    positions: Sequence[int]
    seen: int
    cap: int

    def position(self, error: int) -> float:
        """The position of the `error`-th error."""
        found = len(self.positions)
        if error <= found:
            return self.positions[error - 1]
        return self.seen + (error - found) * (self.seen + 1) / (found + 0.5)


@dataclass(frozen=True)
class _Standing:
    """A stratum's estimate at `errors` errors, and the gain from one more."""

    errors: int
    total: float
    variance: float
    gain: float


def errors_to_find(
    design: Design, tally: Tally, sequences: Sequence[ErrorSequence], *, as_published: bool = False
) -> list[int]:
    """Run the four steps, and return the number of errors that they ask of each stratum.

    As published, a stratum that opens with nothing but errors has no variance, and stays at 100%
    for good. Here it is credited with half a correct pair unless `as_published` is set.
    """

    def stand(number: int, errors: int) -> _Standing:
        return _standing(sequences[number], errors, design.gain == "per_review", as_published)

    standings = [stand(number, design.minimum_errors) for number in range(len(sequences))]
    totals, variances, gains = (
        np.array([getattr(standing, name) for standing in standings])
        for name in ("total", "variance", "gain")
    )
    objectives = target_objectives(design, tally, totals / np.maximum(tally.population, 1))
    importance = joint_influence(objectives) ** 2
    gains *= importance
    squares = np.array([objective.influence**2 for objective in objectives])
    allowed = np.array([objective.counted for objective in objectives]) * (design.target_cv or 0)
    latest, run = -1, 0
    while (squares @ variances > (allowed @ totals) ** 2).any() and gains.any():
        number = _best(gains, barred=latest if run >= design.most_consecutive else -1)
        latest, run = number, run + 1 if number == latest else 1
        standing = standings[number] = stand(number, standings[number].errors + 1)
        totals[number], variances[number] = standing.total, standing.variance
        gains[number] = standing.gain * importance[number]
    return [standing.errors for standing in standings]


def stratified_inverse_round(state: DesignState) -> Counts:
    """The next batch of each stratum in which the steps want an error that has not been seen."""
    caps = _caps(state)
    if state.design.target_cv is None:
        return pilot(state.design.budget, caps)
    if not state.tally.issued.any():
        return next_batches(state, np.full(len(caps), 2 * state.design.minimum_errors), caps)
    wanted = np.array(errors_to_find(state.design, state.tally, _sequences(state, caps)))
    # The steps asked of a stratum rest on guesses, so it at most doubles its errors in one round.
    wanted = np.minimum(wanted, np.maximum(2 * state.tally.errors, state.design.minimum_errors))
    return next_batches(state, wanted, caps)


def stratified_inverse_stops(state: DesignState) -> dict[int, Stop]:
    """The stop of each stratum that found the errors that the steps ask of it."""
    if state.design.target_cv is None or not state.tally.issued.any():
        return {}
    sequences = _sequences(state, _caps(state))
    wanted = errors_to_find(state.design, state.tally, sequences)
    return {
        number: Stop(errors, sequence.positions[errors - 1])
        for number, (sequence, errors) in enumerate(zip(sequences, wanted, strict=True))
        if errors <= len(sequence.positions) and sequence.position(errors) <= sequence.cap
    }


def _caps(state: DesignState) -> Counts:
    """A clean stratum never finds its errors, so by default the strata divide the budget."""
    design, tally = state.design, state.tally
    room = stratum_caps(state, tally.population)
    # A side outside the target has only its pilot for room, and the large weight fills that first.
    weights = np.sqrt(tally.population) * np.where(targeted_strata(design, tally), 1, 1e3)
    return stratum_caps(state, pilot(design.budget, room, weights))


def _sequences(state: DesignState, caps: Counts) -> list[ErrorSequence]:
    tally = state.tally
    decided_caps = np.maximum(caps - (tally.issued - tally.decided), 0)
    return [
        ErrorSequence(int(size), positions, seen=int(seen), cap=int(cap))
        for size, positions, seen, cap in zip(
            tally.population, error_positions(state), tally.decided, decided_caps, strict=True
        )
    ]


def _standing(
    sequence: ErrorSequence, errors: int, per_review: bool, as_published: bool
) -> _Standing:
    size, position = sequence.population, sequence.position(errors)
    if position > sequence.cap:
        found = sum(sequence.position(error) <= sequence.cap for error in range(1, errors))
        rate = found / max(sequence.cap, 1)
        variance = size * (size - sequence.cap) * rate * (1 - rate) / max(sequence.cap - 1, 1)
        return _Standing(errors, size * rate, variance, 0.0)
    rate = min((errors - 1) / (position - 1), 1)
    correct = 1 - rate if as_published else max(1 - rate, 0.5 / position)

    def haldane(errors: int, position: float) -> float:
        return (size * rate) ** 2 * correct / (errors - 2) * max(1 - (position - 1) / size, 0)

    variance = haldane(errors, position)
    gain = variance - haldane(errors + 1, position + 1 / rate)
    return _Standing(errors, size * rate, variance, gain * (rate if per_review else 1))


def _best(gains: Floats, *, barred: int) -> int:
    best = int(gains.argmax())
    if best != barred or np.count_nonzero(gains) == 1:
        return best
    return int(np.where(np.arange(len(gains)) == barred, -math.inf, gains).argmax())
