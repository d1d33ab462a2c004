"""The draw rule: the order in which a stratum's pairs go to review.

The seed, as text, and a pair's two keys are each hashed. The hash of those three numbers is the
pair's digest, and a stratum is drawn in ascending order of digest. A digest only has to shuffle,
and keeps no secret.

A series keeps its seed, so each release draws mostly the pairs that the last one drew. It also has
a *rotation*, which grows by a small share with each release. A pair takes a new digest whenever the
rotation passes a point of its own, and so once in every full turn.
"""

import hashlib
from itertools import count

import numpy as np
import pyarrow as pa

from linkqa.core.arrays import Counts, Floats, Mask
from linkqa.frame.engine.database import Database
from linkqa.frame.engine.fingerprints import Fingerprints, hash_texts, hash_words

DEEPEST_LEVEL = 31


def digests(
    seed: int, left: Fingerprints, right: Fingerprints, rotation: float = 0
) -> Fingerprints:
    """The digests of the pairs whose keys have these hashes."""
    start = hash_texts(pa.array([str(seed)]))
    return hash_words(start + turns(left, right, rotation) if rotation else start, left, right)


def turns(left: Fingerprints, right: Fingerprints, rotation: float | Floats) -> Fingerprints:
    """How many new digests each pair has taken, once its series has rotated so far."""
    return ((hash_words(left, right) >> 11) / 2**53 + rotation).astype(np.uint64)


def order_sql(database: Database, seed: int) -> str:
    """What to sort rows with `key_l` and `key_r` by."""

    def digest(left: pa.ChunkedArray, right: pa.ChunkedArray) -> pa.Array:
        hash_l, hash_r = (hash_texts(keys.combine_chunks()) for keys in (left, right))
        return pa.array(digests(seed, hash_l, hash_r, database.rotation))

    database.provide("digest", digest, ["VARCHAR", "VARCHAR"], "UBIGINT")
    return "digest(key_l, key_r), key_l, key_r"


def levels(digest: Fingerprints) -> Counts:
    """Each digest's number of leading zero bits, up to DEEPEST_LEVEL.

    Every pair of a higher level is drawn before any of a lower one, so a few bits a pair are enough
    to find those that can be in a reserve.
    """
    _, bits = np.frexp((digest >> (64 - DEEPEST_LEVEL)).astype(np.int32))
    return DEEPEST_LEVEL - bits


def twins(digest: Fingerprints) -> Mask:
    """The digest's last bit, which has no bearing on the order, picks a pair's twin."""
    return (digest & 1).astype(bool)


def draw_numbers(seed: int, population: int, size: int) -> list[int]:
    """The first `size` of the numbers below `population`, in draw order."""
    drawn: dict[int, None] = {}
    turns = count()
    while len(drawn) < min(size, population):
        text = f"{seed}\x1e{next(turns)}".encode()
        drawn[int(hashlib.sha1(text, usedforsecurity=False).hexdigest(), 16) % population] = None
    return list(drawn)
