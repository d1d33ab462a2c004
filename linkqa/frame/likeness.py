"""Whether records that are said to belong together are more alike than records paired at random.

Ids that are joined to the wrong records break no rule of a data contract: only the records show it.
The measure needs no knowledge of the fields, which the two files may name differently.
"""

import re
from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack
from scipy.special import bdtrc

from linkqa.frame.engine.features import plain_words, record_features
from linkqa.tables.header import fold

SAMPLE_SIZE = 400
"""Enough pairs to judge by. The time grows with the square of their number."""

_ALIKE = 0.65
"""The score below which pairs are hardly more alike than random ones, which score 0.5."""
_FEWEST_PAIRS = 8
_FEWEST_SHARED_WORDS = 5
_BIRTH = re.compile(r"birth|born|dob")


@dataclass(frozen=True)
class Likeness:
    """How alike the two records of each pair are. Both arrays are NaN where one is blank.

    `similarity` is a cosine, from 0 to 1. `ranks` is the share of the other pairs' right records
    that are less like the left record than its own is. `identifying` counts the fields, such as
    names and places, that both sides hold and that can tell records apart.
    """

    similarity: NDArray[np.float64]
    ranks: NDArray[np.float64]
    identifying: int

    @property
    def compared(self) -> int:
        """The number of pairs with something in both records."""
        return int(np.isfinite(self.ranks).sum())

    @property
    def score(self) -> float:
        """The chance that a pair is more alike than a random one: 0.5 for ids joined wrongly."""
        return float(np.nanmean(self.ranks)) if self.compared else 0.5

    @property
    def alike(self) -> bool:
        """Whether the pairs are far more alike than random ones, beyond what chance gives."""
        return self.score > max(_ALIKE, 0.5 + 3 * self._standard_error)

    @property
    def unrelated(self) -> bool:
        """Whether fields that would show real links show none. False without such fields."""
        enough = self.identifying > 0 and self.compared >= _FEWEST_PAIRS
        return enough and self.score < min(_ALIKE, 0.8 - 2 * self._standard_error)

    @property
    def _standard_error(self) -> float:
        """The ranks of random pairs are uniform, with a variance of 1/12."""
        return float((12 * max(self.compared, 1)) ** -0.5)

    def beats(self, other: Self) -> bool:
        """Whether this way of joining the pairs to records is clearly better than `other`.

        Both must hold the same pairs in the same order. They are compared pair by pair, because in
        sorted files even the wrong records, being neighbours, are more alike than random ones.
        """
        mine, theirs = np.nan_to_num(self.similarity), np.nan_to_num(other.similarity)
        wins, losses = (
            int((a > 1.25 * b + 0.02).sum()) for a, b in ((mine, theirs), (theirs, mine))
        )
        return self.alike and wins >= len(mine) / 5 and clear_majority(wins, losses)


def clear_majority(wins: int, losses: int) -> bool:
    """Whether wins lead by four to one, and by more than a coin gives once in 200 tries."""
    return wins > 4 * losses and bool(bdtrc(wins - 1, wins + losses, 0.5) < 0.005)


def likeness(left: pd.DataFrame, right: pd.DataFrame) -> Likeness:
    """Measure how alike the records of some pairs are, such as a linker's best links.

    Args:
        left: The fields of each pair's left record, without its id. Give at most about
            `SAMPLE_SIZE` rows. A record that was not found is a row of missing values.
        right: The fields of each pair's right record, in the same order.

    Returns:
        The likeness. To choose between two ways of reading the ids, use `Likeness.beats`.
    """
    lefts, rights = (_as_text(records) for records in (left, right))
    cosines = _cosines(lefts, rights)
    ranks = _ranks(cosines)
    fields = _identifying_fields(lefts, rights)
    if fields:
        # Many columns for analysis could drown the few that identify a record.
        of_left, of_right = (list(dict.fromkeys(names)) for names in zip(*fields, strict=True))
        focused = _ranks(_cosines(lefts.select(of_left), rights.select(of_right)))
        ranks = max(ranks, focused, key=lambda each: np.nansum(each - 0.5))
    return Likeness(cosines.diagonal().copy(), ranks, len({name for name, _ in fields}))


def _as_text(records: pd.DataFrame) -> pa.Table:
    return pa.table(
        {str(name): pa.array(cells.astype("str"), pa.string()) for name, cells in records.items()}
    )


def _cosines(left: pa.Table, right: pa.Table) -> NDArray[np.float64]:
    """Each left record against each right one, with a feature weighted by its rarity."""
    size = max(left.num_rows, right.num_rows)
    if not (left.num_rows and right.num_rows):
        return np.full((size, size), np.nan)
    others = set(map(fold, right.column_names))
    shared = [name for name in left.column_names if fold(name) in others]
    features = vstack([record_features(side, shared) for side in (left, right)], format="csr")
    _, positions, holders = np.unique(features.indices, return_inverse=True, return_counts=True)
    rarity = np.log((2 * size + 1) / holders)
    weighted = csr_array(
        (np.sqrt(rarity)[positions], positions, features.indptr), shape=(2 * size, len(holders) + 1)
    )
    lengths = np.sqrt(weighted.power(2).sum(axis=1))
    lengths[lengths == 0] = np.nan
    products = (weighted[:size] @ weighted[size:].T).toarray()
    cosines: NDArray[np.float64] = (products / np.outer(lengths[:size], lengths[size:])).round(9)
    return cosines


def _ranks(cosines: NDArray[np.float64]) -> NDArray[np.float64]:
    """Where each diagonal value stands among the others in its row. A tie counts as a half."""
    own = cosines.diagonal()[:, None]
    below = (cosines < own).sum(axis=1) + ((cosines == own).sum(axis=1) - 1) / 2
    others = np.isfinite(cosines).sum(axis=1) - 1
    return np.where(np.isfinite(own[:, 0]) & (others > 0), below / np.maximum(others, 1), np.nan)


def _identifying_fields(left: pa.Table, right: pa.Table) -> list[tuple[str, str]]:
    """The left and right names of fields that draw on one stock of words, however rows are paired.

    Fields that were hashed with different keys, or that hold different things, share no words.
    """
    lefts, rights = (
        {name: _words(side, name) for name in side.column_names} for side in (left, right)
    )
    found = []
    for (name, words), (other, others) in product(lefts.items(), rights.items()):
        needed = 0 if fold(name) == fold(other) else max(len(words), len(others)) / 5
        if len(words & others) >= max(needed, _FEWEST_SHARED_WORDS):
            found.append((name, other))
    return found


def _words(records: pa.Table, name: str) -> set[str]:
    """Unrelated fields share their numbers, so those count only in a date of birth."""
    values = plain_words(records[name].combine_chunks().drop_null()).to_pylist()
    words = set(" ".join(values).split())
    return words if _BIRTH.search(fold(name)) else {word for word in words if not word.isdigit()}
