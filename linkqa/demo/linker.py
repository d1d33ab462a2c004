"""A small linker to audit: blocking, a Fellegi-Sunter score, and three passes."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

BLOCKING_RULES = (["postcode"], ["dob"], ["first_name", "surname"])
AMONG_MATCHES = {
    "first_name": (0.06, 0.05, 0.89),
    "surname": (0.05, 0.05, 0.90),
    "dob": (0.15, 0.05, 0.80),
    "postcode": (0.13, 0.01, 0.86),
    "sex": (0.01, 0.99),
}
"""For each field, how often a true match has each level of agreement, from none to exact."""
RULES = {
    "exact": ("first_name", "surname", "dob", "postcode"),
    "name and postcode": ("first_name", "surname", "postcode"),
}
THRESHOLD = 0.8
_RANDOM_PAIRS = 50_000


def score_pairs(left: pd.DataFrame, right: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Every pair that a blocking rule finds, scored, under Splink's column names."""
    blocked = _block(left, right)
    pairs = _side_by_side(left, right, blocked["row_l"].to_numpy(), blocked["row_r"].to_numpy())
    strangers = _side_by_side(
        left, right, rng.choice(len(left), _RANDOM_PAIRS), rng.choice(len(right), _RANDOM_PAIRS)
    )
    weight = np.full(len(pairs), -np.log2(len(right)))
    for field, among_matches in AMONG_MATCHES.items():
        by_chance = _agreement(strangers, field)
        counts = 1 + np.bincount(by_chance[by_chance >= 0], minlength=len(among_matches))
        pairs[f"gamma_{field}"] = levels = _agreement(pairs, field)
        evidence = np.log2(np.array(among_matches) * counts.sum() / counts)
        weight += np.where(levels >= 0, evidence[levels], 0)
    pairs.insert(0, "match_weight", weight)
    pairs.insert(1, "match_probability", 1 / (1 + 2.0**-weight))
    return pairs.assign(match_key=blocked["match_key"])


def decide(pairs: pd.DataFrame) -> pd.DataFrame:
    """The links and their passes. A record keeps its first link, by pass and then by score."""
    passes = {
        name: np.all([pairs[f"{field}_l"] == pairs[f"{field}_r"] for field in fields], axis=0)
        for name, fields in RULES.items()
    } | {"probabilistic": pairs["match_probability"].to_numpy() >= THRESHOLD}
    best_first = pairs[["unique_id_l", "unique_id_r"]].iloc[
        np.argsort(-pairs["match_weight"].to_numpy(), kind="stable")
    ]
    linked: set[str] = set()
    links = []
    for name, accepted in passes.items():
        for left, right in best_first[accepted[best_first.index]].itertuples(index=False):
            if left not in linked and right not in linked:
                linked |= {left, right}
                links.append((left, right, name))
    return pd.DataFrame(sorted(links), columns=["unique_id_l", "unique_id_r", "pass"])


def _block(left: pd.DataFrame, right: pd.DataFrame) -> pd.DataFrame:
    left, right = left.reset_index(names="row_l"), right.reset_index(names="row_r")
    found = [
        left[["row_l", *rule]].merge(right[["row_r", *rule]]).assign(match_key=str(key))
        for key, rule in enumerate(BLOCKING_RULES)
    ]
    return pd.concat(found).drop_duplicates(["row_l", "row_r"], ignore_index=True)


def _side_by_side(
    left: pd.DataFrame, right: pd.DataFrame, rows_l: NDArray[np.int64], rows_r: NDArray[np.int64]
) -> pd.DataFrame:
    return pd.DataFrame(
        {
            field + suffix: records[field].array.take(rows)
            for field in ("unique_id", *AMONG_MATCHES)
            for suffix, records, rows in (("_l", left, rows_l), ("_r", right, rows_r))
        }
    )


def _agreement(pairs: pd.DataFrame, field: str) -> NDArray[np.int64]:
    """Splink's gamma: -1 where a value is missing, 0 for no agreement, highest for exact."""
    left, right = pairs[f"{field}_l"], pairs[f"{field}_r"]

    def same(part: slice) -> pd.Series:
        return left.str[part] == right.str[part]

    if field == "dob":
        close = same(slice(7))
    elif field == "postcode":
        close = same(slice(-4))
    else:
        shorter = (left.str.len() - right.str.len()).abs() == 1
        close = shorter & same(slice(1)) & (same(slice(3)) | same(slice(-3, None)))
    exact = len(AMONG_MATCHES[field]) - 1
    return np.select([left.isna() | right.isna(), left == right, close], [-1, exact, 1], 0)
