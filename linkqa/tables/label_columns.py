"""The names that people and linkers give to a column that says whether a pair is a match."""

import re

from linkqa.tables.header import Header

SCORE = "clerical_match_score"
"""Splink's label, which is the chance that a pair is a match."""

_OF_PEOPLE = re.compile(
    r"clericalmatchscore|(z?is|true|clerical)?match(ed|es)?|(is|true)(dup(licate)?|same)"
    r"|(true|gold|match|clerical)?(label|verdict)|(ground)?truth|gold|istrue"
)
_OF_LINKERS = re.compile(
    r"z?pred(icted|iction)?(label|match|link)?|(match|link|final)?decision|(is)?link(ed)?"
    r"|select(ed)?|accept(ed)?"
)
_VAGUE = re.compile(
    r"(match|link|review)?(status|class(ification)?|result)|(match|link)(outcome|flag|ind(icator)?)"
    r"|keep|correct|confirmed|dup(licate)?|same"
)


def label_columns(header: Header, *, of_linker: bool) -> list[str]:
    """Find the columns that may say whether each row is a match.

    Args:
        header: The table's header.
        of_linker: Whether the table is a linker's output. Where a table has both a linker's
            decision and a person's label, this says which of the two counts.

    Returns:
        The columns, as the table spells them.
    """
    kinds = (_OF_LINKERS, _OF_PEOPLE) if of_linker else (_OF_PEOPLE, _OF_LINKERS)
    found = (
        [name for name in header.columns if kind.fullmatch(_letters(name))]
        for kind in (*kinds, _VAGUE)
    )
    return next(filter(None, found), [])


def is_vague(name: str) -> bool:
    """Whether a name, such as status, is as often given to something other than a label."""
    return bool(_VAGUE.fullmatch(_letters(name)))


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
