"""Who reviews what, under which review id, and on which sheet."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence

import pandas as pd

from linkqa.review.ledger import Ledger
from linkqa.review.review_ids import new_review_ids
from linkqa.study.review import file_name_part

SHEET_ROWS = 5000
"""The most assignments on one sheet, so that it can always be read back."""


def check_draws(units: Sequence[str], *, seed: int) -> list[float]:
    """For each unit, a number from 0 to 1. Those below `repeat_share` are reviewed again."""
    digests = (hashlib.sha256(f"check {seed} {unit}".encode()).digest() for unit in units)
    return [int.from_bytes(digest[:6]) / 2**48 for digest in digests]


def assign(
    units: pd.DataFrame, ledger: Ledger, *, key: str, reviewers: Sequence[str]
) -> pd.DataFrame:
    """Give each unit a review id and a reviewer.

    Args:
        units: The pairs and records to review, each with its `attempt`.
        ledger: Earlier reviews, so that ids differ and a repeat goes to someone else.
        key: The release's secret, from which review ids derive.
        reviewers: Their names. With none, no review is anyone's in particular.

    Returns:
        The units in shuffled order, with `review_id` and `reviewer`.
    """
    reviews = zip(units["unit"].tolist(), units["attempt"].tolist(), strict=True)
    ids = new_review_ids(key, reviews, ledger.assignments["review_id"].tolist())
    # The ids are pseudo-random, so their order is a shuffle, and sorting a sheet reveals nothing.
    shuffled = units.assign(review_id=ids).sort_values("review_id", ignore_index=True)
    return shuffled.assign(reviewer=_deal(shuffled, reviewers, ledger) if reviewers else "")


def name_sheets(assignments: pd.DataFrame, prefix: str) -> list[str]:
    """The sheet of each assignment, without its extension."""
    parts = assignments.groupby(["kind", "reviewer"]).cumcount() // SHEET_ROWS
    names = []
    for kind, reviewer, part in zip(
        assignments["kind"], assignments["reviewer"], parts, strict=True
    ):
        words = [prefix, "pairs" if kind == "pair" else "search", file_name_part(reviewer)]
        names.append("_".join(filter(None, [*words, f"part{part + 1}" if part else ""])))
    return names


def times_seen(ledger: Ledger) -> dict[str, Counter[str]]:
    """For each unit, how often each reviewer has judged it."""
    seen: dict[str, Counter[str]] = defaultdict(Counter)
    answered = ledger.reviews[ledger.reviews["verdict"] != ""]
    for unit, reviewer in zip(answered["unit"], answered["answered_by"], strict=True):
        seen[unit][reviewer] += 1
    return seen


def _deal(assignments: pd.DataFrame, reviewers: Sequence[str], ledger: Ledger) -> list[str]:
    """Give each to whoever has seen its unit least, and among those to whoever has least work."""
    seen, dealt = times_seen(ledger), [""] * len(assignments)
    load: Counter[tuple[str, str]] = Counter()
    # Repeats leave least choice, so they go first and the rest evens the load.
    order = assignments.sort_values("attempt", ascending=False, kind="stable")
    for row, unit, kind in zip(order.index, order["unit"], order["kind"], strict=True):
        ranks = [(seen[unit][name], load[kind, name]) for name in reviewers]
        dealt[row] = reviewers[ranks.index(min(ranks))]
        load[kind, dealt[row]] += 1
        seen[unit][dealt[row]] += 1
    return dealt
