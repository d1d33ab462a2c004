"""Cox's partial likelihood, with ties, late entry and weights of either sign.

With r = exp(x'b), let S0 and S1 be the weighted sums of r and r x over the rows at risk at an event
time, and D0 and D1 those over its events, whose weights add up to d. The time is taken in m steps:
one for Breslow's method, and d for Efron's. Step k has the mass d / m and

    the hazard (d / m) / (S0 - D0 k / m),   the mean x (S1 - D1 k / m) / (S0 - D0 k / m).

After one sort, every sum over a risk set is a cumulative sum, so a pass takes linear time.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import numpy as np

from linkqa.core.arrays import Codes, Floats, Mask
from linkqa.core.errors import InputError
from linkqa.regression.equations.solving import cross
from linkqa.regression.equations.weighted import Root, newton

Ties = Literal["breslow", "efron"]

_LEAST_RISKS = (0.2, 0.5, 0.8)
"""The least share of a risk set that its negative rows must leave. Each is tried in turn."""


@dataclass(frozen=True)
class Survival:
    """Each row is at risk after `entry`, if it has one, up to and including `time`."""

    time: Floats
    entry: Floats | None = None

    def take(self, rows: Mask) -> "Survival":
        return Survival(self.time[rows], None if self.entry is None else self.entry[rows])

    @property
    def length(self) -> Floats:
        """The time at risk."""
        return self.time if self.entry is None else self.time - self.entry


@dataclass(frozen=True)
class _Steps:
    """Each step's event time, its k / m and its mass, and the events that take part."""

    time: Codes
    fraction: Floats
    mass: Floats
    events: Codes


class Cox:
    """Survival data, sorted once and then fitted under any weights.

    Args:
        x: The covariates, centred, with no intercept.
        survival: When each row enters and leaves the risk set.
        event: Whether it leaves with an event.
        offset: A term of the log hazard whose coefficient is one, if there is any.
        ties: How events at one time are taken.

    References:
        Cox, D. R. (1972). Regression models and life-tables. Journal of the Royal Statistical
            Society, Series B, 34(2), 187-220.
        Efron, B. (1977). The efficiency of Cox's likelihood function for censored data. Journal of
            the American Statistical Association, 72(359), 557-565.
        Binder, D. A. (1992). Fitting Cox's proportional hazards models from survey data.
            Biometrika, 79(1), 139-147.

    Examples:
        Events come at times 1, 2 and 3. Only the second has x = 1, as does a row censored at 4:

        >>> x, time = np.array([[0.0], [1], [0], [1]]), np.array([1.0, 2, 3, 4])
        >>> Cox(x, Survival(time), time < 4).solve(np.ones(4), np.zeros(1)).params.round(4)
        array([-0.9406])
    """

    def __init__(
        self,
        x: Floats,
        survival: Survival,
        event: Mask,
        offset: Floats | None = None,
        ties: Ties = "breslow",
    ) -> None:
        if ties not in ("breslow", "efron"):
            raise InputError(f"ties is breslow or efron, not {ties}.")
        self._ties, self._order = ties, np.argsort(survival.time)
        self._x: Floats = np.empty(x.shape, order="F")
        for own, given in zip(self._x.T, x.T, strict=True):
            own[:] = given[self._order]
        self._offset = 0.0 if offset is None else offset[self._order] - offset.mean()
        time, self._events = survival.time[self._order], np.flatnonzero(event[self._order])
        # Event times are numbered from 1. A row is at risk at those in (entry, exit].
        times = time[self._events]
        times = times[np.diff(times, prepend=-np.inf) > 0]
        self._slots, self._exit = len(times) + 1, np.searchsorted(times, time, side="right")
        self._entry = None
        if survival.entry is not None:
            self._entry = np.searchsorted(times, survival.entry[self._order], side="right")

    def solve(self, weights: Floats, start: Floats) -> Root:
        """Maximise the partial likelihood from `start`. The scores are its score residuals."""
        weights = weights[self._order]
        for least_risk in _LEAST_RISKS[:-1] if weights.min() < 0 else ():
            with suppress(InputError):
                return self._solve(weights, start, least_risk)
        return self._solve(weights, start, _LEAST_RISKS[-1])

    def _solve(self, weights: Floats, start: Floats, least_risk: float) -> Root:
        x, (steps, notes) = self._x, self._steps(weights, start, least_risk)
        observed = weights[steps.events] @ x[steps.events]

        def evaluate(params: Floats) -> tuple[Floats, Floats]:
            risk = weights * self._risk(params)
            hazard, mean = self._baseline(steps, risk)
            expected = risk * self._accumulated(steps, hazard)
            return observed - expected @ x, cross(x, expected) - cross(mean, steps.mass)

        params = newton(evaluate, start)
        information = evaluate(params)[1]

        def scores() -> Floats:
            return self._score_residuals(steps, weights, params)

        return Root(params, information, information, scores, notes=notes)

    def _risk(self, params: Floats) -> Floats:
        risk: Floats = np.exp(np.minimum(self._x @ params + self._offset, 300))
        return risk

    def _steps(
        self, weights: Floats, start: Floats, least_risk: float
    ) -> tuple[_Steps, tuple[str, ...]]:
        """Leave out the times at which negative rows cancel most of the risk set.

        That happens only at the ends of follow-up, where few are at risk. Any set of times gives
        a valid equation.
        """
        events, risk = self._events, weights * self._risk(start)
        sound = self._at_risk(risk) > least_risk * self._at_risk(np.maximum(risk, 0))
        sound &= self._at_risk((weights > 0).astype(float)) > 0.5
        mass = np.bincount(self._exit[events], weights[events], self._slots)
        counts = np.maximum(np.rint(mass), 1) if self._ties == "efron" else np.ones(len(mass))
        counts[0], counts[~sound] = 0, 0
        time = np.repeat(np.arange(self._slots), counts.astype(np.intp))
        fraction = (np.arange(len(time)) - (np.cumsum(counts) - counts)[time]) / counts[time]
        steps = _Steps(time, fraction, mass[time] / counts[time], events[sound[self._exit[events]]])
        if steps.mass.sum() <= 0:
            raise InputError("No event is left to fit.")
        left_out = float(np.abs(mass[~sound]).sum() / np.abs(mass).sum())
        note = (
            f"{left_out:.0%} of the events were left out, at times when too few records were at "
            "risk to bear the correction."
        )
        return steps, (note,) if left_out >= 0.01 else ()

    def _at_risk(self, values: Floats) -> Floats:
        """For each event time, the sum of `values` over the rows at risk."""
        leaving = np.bincount(self._exit, values, self._slots).astype(float, copy=False)
        if self._entry is not None:
            leaving -= np.bincount(self._entry, values, self._slots)
        return np.cumsum(leaving[::-1])[::-1]

    def _in_step(self, steps: _Steps, values: Floats) -> Floats:
        """For each step, the sum of `values` over the rows that are still at risk."""
        sums = self._at_risk(values)[steps.time]
        if self._ties == "efron":
            tied = np.bincount(self._exit[steps.events], values[steps.events], self._slots)
            sums -= steps.fraction * tied[steps.time]
        return sums

    def _baseline(self, steps: _Steps, risk: Floats) -> tuple[Floats, Floats]:
        """Each step's hazard and mean covariates; NaN where its risk set is not positive."""
        total = self._in_step(steps, risk)
        total[total <= 0] = np.nan
        mean = np.empty((self._x.shape[1], len(total))).T
        for own, column in zip(mean.T, self._x.T, strict=True):
            own[:] = self._in_step(steps, risk * column) / total
        return steps.mass / total, mean

    def _accumulated(self, steps: _Steps, values: Floats) -> Floats:
        """For each row, the sum of `values` over the steps at which it is at risk."""
        cumulative = np.cumsum(np.bincount(steps.time, values, self._slots), dtype=float)
        sums = cumulative[self._exit]
        if self._entry is not None:
            sums -= cumulative[self._entry]
        if self._ties == "efron":
            absent = np.bincount(steps.time, steps.fraction * values, self._slots)
            sums[steps.events] -= absent[self._exit[steps.events]]
        return sums

    def _score_residuals(self, steps: _Steps, weights: Floats, params: Floats) -> Floats:
        """The derivative of the score in each row's weight, in the order that the rows came in."""
        risk, own_time = self._risk(params), self._exit[steps.events]
        hazard, mean = self._baseline(steps, weights * risk)
        exposure, counts = self._accumulated(steps, hazard), np.bincount(steps.time)[own_time]
        scores = np.empty(self._x.shape, order="F")
        for out, column, centre in zip(scores.T, self._x.T, mean.T, strict=True):
            score = risk * (self._accumulated(steps, hazard * centre) - exposure * column)
            at_event = np.bincount(steps.time, centre)[own_time] / counts
            score[steps.events] += column[steps.events] - at_event
            out[self._order] = score
        return scores
