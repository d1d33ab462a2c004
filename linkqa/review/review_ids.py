"""Review ids, such as KQZTB-MWXRDHNP: a tag for the release, then a code for the assignment.

They hold consonants alone, so no spreadsheet takes one for a number or a date. They derive from
the release's key, so they say nothing of a pair's stratum, or of whether it was shown before.
"""

import hmac
import re
from collections.abc import Iterable
from itertools import count

_LETTERS = "BCDFGHJKLMNPQRSTVWXZ"
_TAG, _CODE = 5, 8
_SHAPE = re.compile(rf"([{_LETTERS}]{{{_TAG}}}-[{_LETTERS}]{{{_CODE}}})(?:-(\d{{1,2}}))?")
_DASHES = re.compile("[\u2010-\u2015\u2212]")


def new_review_ids(key: str, reviews: Iterable[tuple[str, int]], taken: Iterable[str]) -> list[str]:
    """An id for each unit and attempt, unlike each other and unlike those taken."""
    tag, used, ids = _letters(key, "release", _TAG), set(taken), []
    for unit, attempt in reviews:
        tries = (f"{tag}-{_letters(key, f'{unit} {attempt} {n}', _CODE)}" for n in count())
        ids.append(next(review_id for review_id in tries if review_id not in used))
        used.add(ids[-1])
    return ids


def row_id(review_id: str, proposal: int) -> str:
    """The id of a sheet's row. Each record that a search proposes has its own."""
    return f"{review_id}-{proposal}" if proposal else review_id


def parse_row_id(cell: str) -> tuple[str, int] | None:
    """The review id and the proposal's number, or None if the cell has not that shape.

    >>> parse_row_id("'kqztb-mwxrdhnp-2")
    ('KQZTB-MWXRDHNP', 2)
    """
    shape = _SHAPE.fullmatch(_DASHES.sub("-", "".join(cell.split())).lstrip("'").upper())
    return (shape[1], int(shape[2] or 0)) if shape else None


def release_tag(review_id: str) -> str:
    """The opening letters, which all review ids of one release share."""
    return review_id[:_TAG]


def _letters(key: str, message: str, length: int) -> str:
    digest = hmac.digest(key.encode(), message.encode(), "sha256")
    return "".join(_LETTERS[byte % len(_LETTERS)] for byte in digest[:length])
