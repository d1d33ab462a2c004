"""What counts as a space, and as a missing value, in every table. The frame makes SQL of it."""

import re
from collections.abc import Iterable

SPACES = (
    " \t\n\v\f\r\x85\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009"
    "\u200a\u2028\u2029\u202f\u205f\u3000\u200b\u200e\u200f\u2060\ufeff"
)
"""Unicode's spaces, and the invisible characters that come with text pasted from a web page."""

MISSING_WORDS = frozenset(
    {"", ".", "-", "\N{EN DASH}", "\N{EM DASH}", "?", r"\n"}
    | {"na", "n/a", "n.a.", "<na>", "#n/a", "#null!", "nan", "nat", "null", "(null)", "none"}
)
"""How programs and people write "no value", in lower case. A few can also be categories."""

MISSING_IDS = ("NA", "N/A", "#N/A", "<NA>", "nan", "NaN", "null", "NULL", "None", r"\N", ".", "-")
"""The spellings of those words that programs use. In any other letter case one may be an id."""

_COUNTRY_CODE = re.compile("[A-Z]{2}")


def trim(text: str) -> str:
    """A cell without the spaces around it."""
    return text.strip(SPACES)


def is_missing(text: str) -> bool:
    """Whether a cell says "no value", in a column where no category could be meant."""
    return trim(text).lower() in MISSING_WORDS


def missing_categories(cells: Iterable[str]) -> frozenset[str]:
    """The words that mean "no value" in a column of categories, given its trimmed cells.

    NA among two-letter codes is Namibia, a dash beside a plus is a test's result, and None among
    words is an answer, such as to which qualification one holds. These keep their own names.

    >>> "na" in missing_categories(["ZA", "BW", "NA"]), "na" in missing_categories(["F", "M", "NA"])
    (False, True)
    """
    others = {cell for cell in cells if not is_missing(cell)}
    are_categories = {
        "na": bool(others) and all(map(_COUNTRY_CODE.fullmatch, others)),
        "-": "+" in others,
        "none": any(cell[0].isalpha() for cell in others),
    }
    return MISSING_WORDS - {word for word, is_category in are_categories.items() if is_category}
