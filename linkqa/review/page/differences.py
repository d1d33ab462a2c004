"""Where two values of a field differ, so that a clerk's eye goes straight there."""

import re
import unicodedata
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal

# Names and dates differ by letters, descriptions by words. Comparing takes quadratic time.
_LONGEST_BY_LETTER = 40
_MOST_WORDS = 400
_LEAST_LIKENESS_OF_LETTERS = 0.5
_LEAST_LIKENESS_OF_WORDS = 0.75
# A short number is one thing: 9 is not most of 29. An accent stays with its letter.
_LETTER = re.compile(r"(?<!\d)\d{1,4}(?!\d)|.[\u0300-\u036f]*", re.DOTALL)
_WORD = re.compile(r"\w+\s*|\W\s*")

Relation = Literal["same", "alike", "differs", "unlike", "overlaps", "missing"]
Runs = list[tuple[str, bool]]
"""A value in pieces, each with whether it is marked. An empty piece marks a gap."""


@dataclass(frozen=True)
class Comparison:
    """How two values relate, and each of them in runs.

    What differs is marked, and that is the whole of values that are `unlike`. But long text that
    mostly differs only `overlaps`, and there the shared words are marked.
    """

    relation: Relation
    left: Runs
    right: Runs


def compare(left: str, right: str) -> Comparison:
    """Compare the two records' values of one field.

    >>> compare("Anne", "Anna").right
    [('Ann', False), ('a', True)]
    """
    left, right = (unicodedata.normalize("NFC", text) for text in (left, right))
    unmarked = [(left, False)], [(right, False)]
    if not left.strip() or not right.strip():
        return Comparison("missing", *unmarked)
    if left.casefold().split() == right.casefold().split():
        return Comparison("same" if left == right else "alike", *unmarked)
    short = max(len(left), len(right)) <= _LONGEST_BY_LETTER
    return _by_letter(left, right) if short else _by_word(left, right)


def _by_letter(left: str, right: str) -> Comparison:
    # In dates and codes of one layout, a digit means something only in its own place.
    if re.sub(r"\d", "0", left) == re.sub(r"\d", "0", right):
        differing = [one != other for one, other in zip(left, right, strict=True)]
        runs = (list(zip(text, differing, strict=True)) for text in (left, right))
        return Comparison("differs", *runs)
    # Unrelated names share a few letters by chance, and marking around those is only noise.
    if _matcher(list(left), list(right)).ratio() < _LEAST_LIKENESS_OF_LETTERS:
        return Comparison("unlike", [(left, True)], [(right, True)])
    a, b = _LETTER.findall(left), _LETTER.findall(right)
    return _edits(_matcher(a, b), a, b)


def _by_word(left: str, right: str) -> Comparison:
    a, b = _WORD.findall(left), _WORD.findall(right)
    if max(len(a), len(b)) <= _MOST_WORDS:
        matcher = _matcher(a, b)
        if matcher.ratio() >= _LEAST_LIKENESS_OF_WORDS:
            return _edits(matcher, a, b)
    shared = {word for word in set(_folded(a)) & set(_folded(b)) if word.isalnum()}
    runs = (list(zip(one, (w in shared for w in _folded(one)), strict=True)) for one in (a, b))
    return Comparison("overlaps", *runs)


def _edits(matcher: SequenceMatcher[str], a: list[str], b: list[str]) -> Comparison:
    edits = matcher.get_opcodes()
    return Comparison(
        "differs",
        [("".join(a[i:j]), edit != "equal") for edit, i, j, _, _ in edits],
        [("".join(b[i:j]), edit != "equal") for edit, _, _, i, j in edits],
    )


def _matcher(a: list[str], b: list[str]) -> SequenceMatcher[str]:
    return SequenceMatcher(None, _folded(a), _folded(b), autojunk=False)


def _folded(pieces: list[str]) -> list[str]:
    return [piece.casefold().strip() for piece in pieces]
