"""Where two values of a field differ, so that a clerk's eye goes straight there."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher

# Names and dates differ by letters, descriptions by words. Comparing takes quadratic time.
_LONGEST_BY_LETTER = 40
_MOST_WORDS = 400
_LEAST_LIKENESS = 0.5

Runs = list[tuple[str, bool]]
"""A value in pieces, each with whether it differs from the other value."""


@dataclass(frozen=True)
class Comparison:
    """How two values relate (same, alike, differs or missing), and each of them in runs."""

    relation: str
    left: Runs
    right: Runs


def compare(left: str, right: str) -> Comparison:
    """Compare the two records' values of one field.

    >>> compare("Anne", "Anna").right
    [('Ann', False), ('a', True)]
    """
    relation = _relation(left, right)
    if relation == "differs":
        return Comparison(relation, *_runs(left, right))
    return Comparison(relation, [(left, False)], [(right, False)])


def _relation(left: str, right: str) -> str:
    if not left.strip() or not right.strip():
        return "missing"
    if left == right:
        return "same"
    return "alike" if left.casefold().split() == right.casefold().split() else "differs"


def _runs(left: str, right: str) -> tuple[Runs, Runs]:
    by_letter = max(len(left), len(right)) <= _LONGEST_BY_LETTER
    # In dates and codes of one layout, a digit means something only in its own place.
    if by_letter and re.sub(r"\d", "0", left) == re.sub(r"\d", "0", right):
        differing = [one != other for one, other in zip(left, right, strict=True)]
        return list(zip(left, differing, strict=True)), list(zip(right, differing, strict=True))
    a, b = (
        list(text) if by_letter else re.findall(r"\w+\s*|\W\s*", text) for text in (left, right)
    )
    if max(len(a), len(b)) > _MOST_WORDS:
        return [(left, False)], [(right, False)]
    folded = ([piece.casefold().strip() for piece in pieces] for pieces in (a, b))
    matcher = SequenceMatcher(None, next(folded), next(folded), autojunk=False)
    # Unrelated names share a few letters by chance, and marking around those is only noise.
    if by_letter and matcher.ratio() < _LEAST_LIKENESS:
        return [(left, True)], [(right, True)]
    edits = matcher.get_opcodes()
    return (
        [("".join(a[i:j]), edit != "equal") for edit, i, j, _, _ in edits if j > i],
        [("".join(b[i:j]), edit != "equal") for edit, _, _, i, j in edits if j > i],
    )
