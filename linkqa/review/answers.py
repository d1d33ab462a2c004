"""What a returned file says of each review, and what was wrong with the rows that say nothing."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field

from linkqa.review.ledger import FOUND, MATCH, NON_MATCH, NONE, UNSURE, WITHDRAWN

# The columns of a sheet that are read back.
REVIEW_ID = "review_id"
VERDICT = "verdict"
COMMENT = "comment"
OTHER_ID = "other_id"
REVIEWER = "reviewer"

TWO_VERDICTS = "two different verdicts for one review_id, so neither counts. Keep the right one."

_ALLOWED = {
    "pair": {MATCH, NON_MATCH, UNSURE, WITHDRAWN},
    "record": {FOUND, NONE, UNSURE, WITHDRAWN},
}
_SPELLINGS = {
    MATCH: "match matched matches ismatch m y yes t true same",
    NON_MATCH: "nonmatch nonmatched nomatch notmatch notamatch mismatch nm n no f false different",
    UNSURE: "unsure u ? ?? ??? notsure uncertain unclear unknown maybe dontknow donotknow",
    NONE: "none nopartner notfound nonefound",
}
_VERDICTS = {word: verdict for verdict, words in _SPELLINGS.items() for word in words.split()}
_NUMBER = re.compile(r"([01])(?:[.,]0*)?(?:e[+-]?0+)?")
_ROWS_LISTED = 10


@dataclass(frozen=True)
class Answer:
    """One review's verdict, as a file gives it. `partners` is encoded as the ledger holds it."""

    review_id: str
    verdict: str
    partners: str = ""
    comment: str = ""
    reviewer: str = ""
    file: str = ""
    row: int = 0
    sha256: str = ""
    simulated: bool = False

    @property
    def says(self) -> tuple[str, str]:
        return self.verdict, self.partners


@dataclass(frozen=True)
class Problems:
    """Faults by file, gathered so that a cause is told once however many rows have it."""

    _rows: dict[tuple[str, str], set[int]] = field(default_factory=lambda: defaultdict(set))

    def add(self, file: str, cause: str, *rows: int) -> None:
        """`cause` says what is wrong and how to mend it, and never quotes a cell."""
        self._rows[file, cause].update(rows)

    def messages(self) -> list[str]:
        return [_message(file, cause, sorted(rows)) for (file, cause), rows in self._rows.items()]


def parse_verdict(cell: str) -> str | None:
    """The verdict that a cell spells, "" if it is empty, or None if it spells none.

    >>> [parse_verdict(cell) for cell in ("Non Match", "1,0", "don't know", "", "match?")]
    ['non-match', 'match', 'unsure', '', None]
    >>> parse_verdict("\uff59")  # A y from an East Asian keyboard.
    'match'
    """
    text = unicodedata.normalize("NFKC", cell).strip().lstrip("'").casefold()
    if number := _NUMBER.fullmatch(text):
        return MATCH if number[1] == "1" else NON_MATCH
    word = re.sub("[\\s_'\u2019\u200b\u2010-\u2015-]", "", text.rstrip(".!"))
    return _VERDICTS.get(word) if text else ""


def suits(kind: str, verdict: str, *, has_partners: bool) -> bool:
    """Whether this is an answer to a review of that kind of unit."""
    return verdict in _ALLOWED[kind] and has_partners == (verdict == FOUND)


def _message(file: str, cause: str, rows: list[int]) -> str:
    if not rows:
        return f"{file}: {cause}" if file else cause
    listed = ", ".join(map(str, rows[:_ROWS_LISTED]))
    more = f" and {len(rows) - _ROWS_LISTED:,} more" if len(rows) > _ROWS_LISTED else ""
    return f"{file}, {'row' if len(rows) == 1 else 'rows'} {listed}{more}: {cause}"
