"""Further blocking rules that would propose the matches which blocking lost.

A rule asks two records to agree on up to three keys. The lost matches that the search turned up
say what each rule would recover, and a sample of the records says how many pairs it would propose.

Efron, B. (1983). Estimating the error rate of a prediction rule: improvement on cross-validation.
Journal of the American Statistical Association, 78(382), 316-331.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import combinations, compress
from typing import Self

import numpy as np
import pandas as pd

from linkqa.core.arrays import Codes, Floats, Mask, pairs_alike
from linkqa.core.pairs import IDENTITY
from linkqa.estimation.lost import Lost, as_matches
from linkqa.estimation.totals import Total, no_more_than
from linkqa.results.causes import BlockingKey, BlockingRule
from linkqa.results.estimates import Interval

MOST_RULES = 3
MOST_KEYS = 3
PREFIX = 3
PAIRS_PER_RECORD = 3
"""A rule may propose as many pairs as there are candidates, or this many for each record."""
PRICE = 0.1
"""The share of the lost matches that a rule must gain to be worth all the pairs that it may add."""
PRICE_OF_A_KEY = 0.002
"""The same for each key, so that of two rules that do alike the simpler is chosen."""

_FEWEST_FOUND = 3
_KEYS_TRIED = 18
_SCREENED_RECORDS = 20_000
_RESAMPLES = 200

Rule = tuple[BlockingKey, ...]


@dataclass(frozen=True, eq=False)
class RecordFiles:
    """Random `samples` of one file or two, indexed by source, and the files' true `sizes`.

    With `across_sources`, the one file's records are never paired within a source.
    """

    samples: Sequence[pd.DataFrame]
    sizes: Sequence[int]
    across_sources: bool = False

    @cached_property
    def for_screening(self) -> Self:
        """Fewer records, on which hundreds of rules can be tried."""
        return replace(self, samples=[one[:_SCREENED_RECORDS] for one in self.samples])

    @cached_property
    def pairs(self) -> Callable[[Rule], float]:
        """Estimates the pairs that a rule proposes. With whole files for samples, it is exact."""
        return cache(self._pairs)

    @cached_property
    def _codes(self) -> dict[BlockingKey | None, Codes]:
        """Each key's values as numbers, through both samples. None has the sources."""
        return {None: pd.factorize(np.concatenate([one.index for one in self.samples]))[0]}

    def _pairs(self, rule: Rule) -> float:
        for key in set(rule) - set(self._codes):
            self._codes[key] = pd.factorize(pd.concat([_values(key, s) for s in self.samples]))[0]
        codes = [self._codes[key] for key in rule]
        sampled = [len(one) for one in self.samples]
        if len(sampled) == 2:
            within = sum(pairs_alike([*part]) for part in np.split(np.array(codes), sampled[:1], 1))
            return (pairs_alike(codes) - within) * math.prod(self.sizes) / math.prod(sampled)
        within = pairs_alike([*codes, self._codes[None]]) if self.across_sources else 0
        scale = math.comb(self.sizes[0], 2) / max(math.comb(sampled[0], 2), 1)
        return (pairs_alike(codes) - within) * scale


@dataclass(frozen=True, eq=False)
class Candidates:
    """The `size` pairs that blocking proposes now, and the records of a weighted sample of them."""

    size: int
    left: pd.DataFrame
    right: pd.DataFrame
    weights: Floats

    def among(self, rule: Rule) -> float:
        """Estimate the candidates that a rule would propose again."""
        agree = [_agree(key, self.left, self.right) for key in rule]
        return float(self.weights @ np.all(agree, axis=0))


def lost_by_blocking(lost: Lost) -> pd.DataFrame:
    """The rows of `lost.found` that were no candidates: their ids, and what each stands for."""
    weights = lost.weighted_matches().groupby(list(IDENTITY))["weight"].sum()
    found = lost.found.query("lost_by_blocking")[list(IDENTITY)]
    return found.join(weights, on=list(IDENTITY)) if len(found) else found.assign(weight=1.0)


def advise(
    lost: Lost,
    records: tuple[pd.DataFrame, pd.DataFrame],
    files: RecordFiles,
    candidates: Candidates,
    false_links: Total,
) -> list[BlockingRule]:
    """Choose blocking rules one after another, each for the lost matches that are still left.

    The best of many rules owes some of its lead to luck. That part is measured by choosing again
    on resamples of the matches, and is taken off the estimate and the lower limit (Efron, 1983).

    Args:
        lost: The search's estimate of the lost matches.
        records: The left and the right record of each row of `lost_by_blocking(lost)`.
        files: All records, with the same fields.
        candidates: The pairs that blocking proposes now.
        false_links: From the review of pairs. They bound the matches that links can hide.

    Returns:
        Up to three rules, best first.
    """
    affordable = max(candidates.size, PAIRS_PER_RECORD * max(files.sizes))
    found = lost_by_blocking(lost)
    matches, weights = as_matches(found), found["weight"].to_numpy()
    rules, catches = _rules(*records)
    cost = np.array([files.for_screening.pairs(rule) for rule in rules]) / affordable
    rules, catches = [rules[row] for row in np.flatnonzero(cost <= 1)], catches[cost <= 1]
    price = PRICE * cost[cost <= 1] + PRICE_OF_A_KEY * np.array([*map(len, rules)])
    shares = weights / weights.sum()
    resamples = shares * np.random.default_rng(0).poisson(1, (_RESAMPLES, len(shares)))
    advice: list[BlockingRule] = []
    while rules and len(advice) < MOST_RULES:
        gains, regained = catches @ shares, catches @ resamples.T
        best, chosen = int((gains - price).argmax()), (regained - price[:, None]).argmax(axis=0)
        if catches[best].sum() < _FEWEST_FOUND or gains[best] <= price[best]:
            break
        lead = (regained - regained.mean(axis=1, keepdims=True))[chosen, range(_RESAMPLES)].mean()
        total = lost.among({*compress(matches, catches[best])}, false_links)
        total = no_more_than(total, lost.total.high)
        luck = _luck(total, lead / gains[best])
        low = max(math.floor(total.low - luck), min(total.low, catches[best].sum()))
        pairs, recovered = files.pairs(rules[best]), max(total.estimate - luck, low)
        advice.append(
            BlockingRule(
                keys=list(rules[best]),
                recovers=Interval(estimate=recovered, low=low, high=total.high),
                share=gains[best] * (1 - luck / total.estimate if luck else 1),
                pairs=round(pairs),
                new_pairs=round(max(pairs - candidates.among(rules[best]), min(low, pairs))),
            )
        )
        catches = catches & ~catches[best]
    return advice


def _luck(total: Total, share: float) -> float:
    """The part of an estimate that is owed to luck. A census has none, whatever resamples say."""
    return 0.0 if math.isnan(total.se) else float(np.clip(share * total.estimate, 0, total.se))


def _rules(left: pd.DataFrame, right: pd.DataFrame) -> tuple[list[Rule], Mask]:
    """The rules that propose a few of these matches, simplest first, and which ones they do."""
    agree: dict[BlockingKey, Mask] = {}
    for field in left.columns:
        whole, prefix = BlockingKey(field=field), BlockingKey(field=field, first=PREFIX)
        agree[whole], starts = (_agree(key, left, right) for key in (whole, prefix))
        if starts.sum() > agree[whole].sum():
            agree[prefix] = starts
    tried = sorted(agree, key=lambda key: -agree[key].sum())[:_KEYS_TRIED]
    catches = {
        rule: caught
        for size in range(1, MOST_KEYS + 1)
        for rule in combinations([key for key in agree if key in tried], size)
        if len({key.field for key in rule}) == size
        and (caught := np.all([agree[key] for key in rule], axis=0)).sum() >= _FEWEST_FOUND
    }
    return list(catches), np.array(list(catches.values()), bool).reshape(-1, len(left))


def _agree(key: BlockingKey, left: pd.DataFrame, right: pd.DataFrame) -> Mask:
    return (_values(key, left) == _values(key, right)).to_numpy()


def _values(key: BlockingKey, records: pd.DataFrame) -> "pd.Series[str]":
    return records[key.field].str[: key.first]
