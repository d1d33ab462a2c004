"""The draw rule: the order in which a stratum's pairs go to review.

A pair's digest is the SHA-1, in hexadecimal, of the seed and its two keys, joined by the character
U+001E and encoded as UTF-8. A stratum is drawn in ascending order of digest. The digest only has to
shuffle, and keeps no secret; in DuckDB SHA-1 costs little more than half as much as SHA-256.
"""

import hashlib
from itertools import count

from linkqa.frame.sql import literal

DRAW_VERSION = 1

_SEPARATOR = "\x1e"
_DEEPEST_LEVEL = 32


def digest_sql(seed: int) -> str:
    return f"sha1(concat({literal(f'{seed}{_SEPARATOR}')}, key_l, {literal(_SEPARATOR)}, key_r))"


def level_sql(digest: str) -> str:
    """The digest's number of leading zero bits.

    Every pair of a higher level is drawn before any of a lower one, so one byte a pair is enough to
    find the few that can be in a reserve.
    """
    below = (
        f"{1 << (_DEEPEST_LEVEL - 1 - level):08x}".rstrip("0") for level in range(_DEEPEST_LEVEL)
    )
    steps = " ".join(
        f"WHEN {digest} >= '{limit}' THEN {level}" for level, limit in enumerate(below)
    )
    return f"(CASE {steps} ELSE {_DEEPEST_LEVEL} END)::TINYINT"


def twin_sql(digest: str) -> str:
    """The digest's last digit, which has no bearing on the order, picks a pair's twin."""
    return f"({digest}[40] >= '8')::TINYINT"


def draw_numbers(seed: int, population: int, size: int) -> list[int]:
    """The first `size` of the numbers below `population`, in draw order."""
    drawn: dict[int, None] = {}
    turns = count()
    while len(drawn) < min(size, population):
        text = f"{seed}{_SEPARATOR}{next(turns)}".encode()
        drawn[int(hashlib.sha1(text, usedforsecurity=False).hexdigest(), 16) % population] = None
    return list(drawn)
