"""Which of the records' fields clerks see.

A clerk who can tell what the linker decided tends to agree with it, and one who sees an outcome
judges by that, which biases any analysis of it. So by default clerks see identifying fields only.
"""

import re
from collections.abc import Iterable, Mapping, Sequence

from linkqa.results.review import ClerkFields
from linkqa.study.model import Study
from linkqa.tables.header import Header, fold, no_such_column

# Why a field is withheld, as a frame and a status state it.
LINKER = "linker"
ONE_FILE = "one_file"
RESPONSE = "response"
TRUE_ID = "true_id"
AS_ASKED = "as_asked"

Reasons = Mapping[str, str]
"""Every field in order, with why the inputs say that it should be withheld, or else ""."""

_SPLINK = re.compile(
    r"(gamma|tf|bf|mw)_.*|_.*|match_(weight|probability|key)|cluster(_id)?|source_dataset"
)
_LINKERS_WORD = re.compile(
    r"(min|max|match|link)?(score|prob)s?|confidence|proba(bility)?|[mu](post|prob)|posterior"
    r"|clusters?(id)?|canonical|dedupe?|dup(licate)?|(is)?match(ed|es|id|key)?|linked|linkage"
    r"|predict(ed|ion)|decision|threshold|sim(ilarity)?|gamma|jw|jaro|jaccard|levenshtein"
)
_LINKERS_NAME = re.compile(
    r"(total_)?weights?|(is_)?link(_.*)?|select(ed)?|z_z?(id|source)"
    r"|(entity|group|master|golden|component)_?(id|key|size)"
)


def fields_for_clerks(
    study: Study, fields: Iterable[str], reasons: Reasons | None, files: Sequence[Header] = ()
) -> list[str]:
    """Choose the fields that clerks see.

    Args:
        study: Its `review.fields`, if set, are shown whatever they hold.
        fields: The fields to choose from.
        reasons: The frame's `clerk_fields`.
        files: Where the fields come from, for the error if `review.fields` names no field.

    Returns:
        The fields in the order of showing.
    """
    spelling: dict[str, str] = {}
    for field in fields:
        spelling.setdefault(fold(field), field)
    if study.review.fields is not None:
        if unknown := [name for name in study.review.fields if fold(name) not in spelling]:
            raise no_such_column(unknown[0], "review.fields", files)
        return list(dict.fromkeys(spelling[fold(name)] for name in study.review.fields))
    hidden = withheld(study, spelling.values(), reasons)
    order = dict.fromkeys([*map(fold, reasons or ()), *spelling])
    return [spelling[name] for name in order if name in spelling and spelling[name] not in hidden]


def withheld(study: Study, fields: Iterable[str], reasons: Reasons | None) -> dict[str, str]:
    """Those of the fields that clerks do not see by default, each with its reason.

    A frame from linkqa 0.1.0 has no `reasons`. Its release goes on hiding only what it began with.
    """
    if reasons is None:
        return {field: LINKER for field in fields if _is_known_to_study(study, field)}
    # A regression may be added at any time, so its response is not among the frame's reasons.
    found = dict.fromkeys(_responses(study), RESPONSE)
    found |= {fold(field): reason for field, reason in reasons.items() if reason}
    found |= dict.fromkeys(map(fold, study.review.withhold), AS_ASKED)
    found |= {fold(name): TRUE_ID for name in [study.columns.true_id] if name}
    return {field: found[fold(field)] for field in fields if fold(field) in found}


def clerks_view(study: Study, reasons: Reasons) -> ClerkFields:
    """For a status: the fields that clerks are `shown`, and those `withheld` with their reasons."""
    chosen = study.review.fields
    shown = fields_for_clerks(study, reasons, reasons) if chosen is None else list(chosen)
    return ClerkFields(
        shown=shown, withheld=withheld(study, reasons, reasons) if chosen is None else {}
    )


def is_named_by_a_linker(study: Study, field: str) -> bool:
    """Whether a field's name is one that linkers give to a score, a cluster or a decision."""
    words = name_words(field)
    return (
        _is_known_to_study(study, field)
        or any(map(_LINKERS_WORD.fullmatch, words))
        or bool(_LINKERS_NAME.fullmatch("_".join(words)))
    )


def name_words(field: str) -> list[str]:
    """The words of a column's name, in lower case.

    >>> name_words("z_minScore2")
    ['z', 'min', 'score']
    """
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", field).casefold())


def _is_known_to_study(study: Study, field: str) -> bool:
    columns = study.columns
    named = (columns.cluster, columns.probability, columns.weight, columns.score)
    added = {fold(name) for name in (*named, study.inputs.decision) if name}
    return fold(field) in added or bool(_SPLINK.fullmatch(fold(field)))


def _responses(study: Study) -> list[str]:
    """The fields before each formula's ~. Even a formula that cannot be fitted names them.

    Where every record of one file is fitted, its own fields, such as a birth date, are no outcome.
    """
    ends = {None: ("_l", "_r"), "left": ("_r",), "right": ("_l",)}
    return [
        fold(quoted or plain)[:-2]
        for regression in study.regressions.values()
        for quoted, plain in re.findall(r"`([^`]+)`|([\w.]+)", regression.formula.split("~")[0])
        if fold(quoted or plain).endswith(ends[regression.records])
    ]
