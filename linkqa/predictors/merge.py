"""Merge categories whose error rates are alike, as Smith et al. did by judgement.

Picking the best of many groupings flatters a variable, so a grouping pays for the search as well
as for its parameters: twice the log of the number like it, as in Chen and Chen's extended BIC.
"""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import log_expit

from linkqa.core.arrays import Codes, Floats, Mask
from linkqa.predictors.variables import Variable

_SHIFTS = np.linspace(-10, 10, 201)

Groups = list[tuple[int, ...]]


@dataclass(frozen=True)
class Grouping:
    """The group of each category, and the search's cost in deviance. Group 0 is the largest."""

    group_of: Codes
    search_cost: float

    @property
    def size(self) -> int:
        """The number of groups."""
        return int(self.group_of.max()) + 1


def merge_categories(
    variable: Variable, codes: Codes, errors: Mask, offsets: Floats, *, parameter_cost: float
) -> Grouping:
    """The grouping with the lowest BIC, given log odds `offsets` from what is known already.

    Bands merge only with their neighbours. A category that no pair has joins the group next to it,
    or the largest. One group means that the variable tells nothing.
    """
    sizes = np.bincount(codes, minlength=len(variable.labels))
    deviance = _deviance_by_shift(codes, errors, offsets, len(sizes))

    def least(group: tuple[int, ...]) -> float:
        return float(deviance[list(group)].sum(axis=0).min())

    groups: Groups = [(int(code),) for code in np.flatnonzero(sizes)]
    stages = [groups]
    while len(groups) > 1:
        curves = np.array([deviance[list(group)].sum(axis=0) for group in groups])
        one, other = np.array(_allowed_merges(variable, groups)).T
        lowest = curves.min(axis=1)
        loss = (curves[one] + curves[other]).min(axis=1) - lowest[one] - lowest[other]
        chosen = int(loss.round(9).argmin())
        groups = list(groups)
        groups[one[chosen]] = tuple(sorted(groups[one[chosen]] + groups.pop(other[chosen])))
        stages.append(groups)
    best = min(
        reversed(stages),
        key=lambda stage: (
            sum(map(least, stage)) + parameter_cost * len(stage) + _search_cost(variable, stage)
        ),
    )
    return Grouping(_group_of(variable, best, sizes), _search_cost(variable, best))


def _deviance_by_shift(codes: Codes, errors: Mask, offsets: Floats, categories: int) -> Floats:
    """Each category's deviance over a grid of effects. A group's curve is its members' sum."""
    distinct, offset = np.unique(offsets, return_inverse=True)
    counts = np.zeros((2, categories, len(distinct)))
    np.add.at(counts, (errors.astype(int), codes, offset), 1)
    log_odds = distinct[:, None] + _SHIFTS
    return np.asarray(-2 * (counts[1] @ log_expit(log_odds) + counts[0] @ log_expit(-log_odds)))


def _allowed_merges(variable: Variable, groups: Groups) -> list[tuple[int, int]]:
    missing = (len(variable.labels) - 1,)
    return [
        (one, other)
        for one, other in combinations(range(len(groups)), 2)
        if variable.kind != "band" or other == one + 1 or groups[other] == missing
    ]


def _search_cost(variable: Variable, groups: Groups) -> float:
    if variable.ranking:
        return 0.0
    sizes = [len(group) for group in groups]
    if variable.kind == "band":
        return 2 * math.log(math.comb(sum(sizes) - 1, len(sizes) - 1))
    orders = math.prod(math.factorial(sizes.count(size)) for size in set(sizes))
    return 2 * math.log(
        math.factorial(sum(sizes)) // math.prod(map(math.factorial, sizes)) // orders
    )


def _group_of(variable: Variable, groups: Groups, sizes: Codes) -> Codes:
    group_of = np.zeros(len(sizes), np.intp)
    for number, group in enumerate(sorted(groups, key=lambda group: -sizes[list(group)].sum())):
        group_of[list(group)] = number
    if variable.kind == "band" and (seen := np.flatnonzero(sizes[:-1])).size:
        bands = np.arange(len(sizes) - 1)
        group_of[bands] = group_of[seen[np.abs(bands[:, None] - seen).argmin(axis=1)]]
    return group_of
