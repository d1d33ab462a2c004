"""Stepwise selection by BIC on balanced samples, as in section 2 of Smith et al."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import logit

from linkqa.core.arrays import Codes, Floats, Mask
from linkqa.predictors.logistic import Factor, Logistic, fit_logistic
from linkqa.predictors.merge import Grouping, merge_categories
from linkqa.predictors.variables import Variable

BALANCED_SAMPLES = 8
MOST_OF_EACH = 500
MOST_VARIABLES = 6
"""Two classes of risk gain little from more, and each further step refits every candidate."""


@dataclass(frozen=True)
class Labelled:
    """Reviewed pairs of one side: each variable's codes, the outcome, and the stratum."""

    variables: Sequence[Variable]
    codes: Codes
    errors: Mask
    strata: Codes

    def __len__(self) -> int:
        return len(self.errors)

    def take(self, rows: Codes | Mask) -> "Labelled":
        """Some of the pairs."""
        return Labelled(self.variables, self.codes[:, rows], self.errors[rows], self.strata[rows])

    def factors(self, groupings: dict[int, Grouping]) -> list[Factor]:
        """The variables with these numbers, their categories merged."""
        return [
            Factor(grouping.group_of[self.codes[number]], grouping.size)
            for number, grouping in groupings.items()
        ]


@dataclass(frozen=True)
class Fitted:
    """A model over some of the variables, which `groupings` gives by their numbers."""

    groupings: dict[int, Grouping]
    logistic: Logistic

    def log_odds(self, pairs: Labelled) -> Floats:
        """Each pair's log odds of error."""
        return self.logistic.log_odds(pairs.factors(self.groupings), len(pairs))


@dataclass(frozen=True)
class Selection:
    """The model of the ranking alone, the final model, and how often each variable was chosen."""

    ranking: Fitted
    final: Fitted
    times_chosen: list[int]


def select_model(
    pairs: Labelled, rng: np.random.Generator, *, samples: int = BALANCED_SAMPLES
) -> Selection:
    """Merge categories, keep the variables chosen in most balanced samples, and refit on all pairs.

    The final model always has the ranking's variables, since they set each pair's chance of being
    reviewed and an effect found without them would partly be theirs.
    """
    of_each = min(int(pairs.errors.sum()), int((~pairs.errors).sum()), MOST_OF_EACH)
    parameter_cost = math.log(2 * of_each)
    overall = Fitted({}, Logistic(float(logit(pairs.errors.mean())), (), math.nan))
    ranking = _fit(pairs, _merged(pairs, overall, parameter_cost, ranking=True))
    groupings = ranking.groupings | _merged(pairs, ranking, parameter_cost, ranking=False)
    times_chosen = [0] * len(pairs.variables)
    for _ in range(samples):
        balanced = pairs.take(balanced_rows(pairs.errors, pairs.strata, of_each, rng))
        for number in stepwise(balanced, groupings):
            times_chosen[number] += 1
    kept = {number: groupings[number] for number in groupings if times_chosen[number] > samples / 2}
    return Selection(ranking, _fit(pairs, ranking.groupings | kept), times_chosen)


def balanced_rows(errors: Mask, strata: Codes, of_each: int, rng: np.random.Generator) -> Codes:
    """As many errors as correct pairs, each spread over the strata in proportion.

    Every error has one chance of being taken and every correct pair another, so the balance moves
    only the intercept.
    """
    order = np.lexsort((rng.random(len(errors)), strata))
    steps = (np.arange(of_each) + rng.random()) / of_each
    kinds = (order[errors[order]], order[~errors[order]])
    return np.concatenate([rows[(steps * len(rows)).astype(int)] for rows in kinds])


def stepwise(pairs: Labelled, groupings: dict[int, Grouping]) -> frozenset[int]:
    """Start from no variable, then add or drop one at a time while that lowers the BIC."""

    @cache
    def bic(numbers: frozenset[int]) -> float:
        used = {number: groupings[number] for number in sorted(numbers)}
        return _fit(pairs, used).logistic.deviance + sum(
            (grouping.size - 1) * math.log(len(pairs)) + grouping.search_cost
            for grouping in used.values()
        )

    chosen: frozenset[int] = frozenset()
    while True:
        movable = groupings if len(chosen) < MOST_VARIABLES else sorted(chosen)
        steps = [chosen, *(chosen ^ {number} for number in movable)]
        best = min(steps, key=lambda numbers: round(bic(numbers), 6))
        if best == chosen:
            return chosen
        chosen = best


def _merged(
    pairs: Labelled, known: Fitted, parameter_cost: float, *, ranking: bool
) -> dict[int, Grouping]:
    offsets = known.log_odds(pairs)
    groupings = {
        number: merge_categories(
            variable, pairs.codes[number], pairs.errors, offsets, parameter_cost=parameter_cost
        )
        for number, variable in enumerate(pairs.variables)
        if variable.ranking == ranking
    }
    return {number: grouping for number, grouping in groupings.items() if grouping.size > 1}


def _fit(pairs: Labelled, groupings: dict[int, Grouping]) -> Fitted:
    return Fitted(groupings, fit_logistic(pairs.factors(groupings), pairs.errors))
