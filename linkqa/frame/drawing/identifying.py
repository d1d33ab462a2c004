"""Telling identifying fields from a linker's additions and from columns for analysis.

Names are a weak guide, so each field is also tried on a sample of the pairs and their records.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from linkqa.core.arrays import Floats
from linkqa.frame.blinding import LINKER, ONE_FILE, is_named_by_a_linker, name_words
from linkqa.frame.engine.features import FEATURE_BITS, record_features
from linkqa.study.model import Study

_FEWEST = 5
"""The pairs or records that it takes to judge a field by its values."""
_MOST_COMPARED = 300

# What two files may call one thing, and may write so differently that the values do not show it.
_KINDS = [
    re.compile(pattern)
    for pattern in (
        r"(full|first|fore|given|middle|last|sur|family|maiden|[fl])?names?",
        r"dob|yob|born|age|birth(date|day|year|month)?|(date|day|year|month)(of)?birth",
        r"sex|gender",
        r"(home|street)?address|street(name)?|town|city|post(al)?code|zip(code)?",
    )
]
_IDENTIFYING_WORD = re.compile(
    r".*(name|birth|phone|mail|address).*|dob|yob|born|age|sex|gender|street|house|post(al)?(code)?"
    r"|zip(code)?|nhs|ssn|passport|isbn|price|amount|date|year|lat(itude)?|lon(gitude)?"
)
_DATE = r"(1[89]|20)\d\d(\d{4})?|\d{1,4}([-/.])\d\d?[-/.]\d{1,4}"
_DIGEST = r"[0-9a-fA-F-]{16,}"
_FRACTION = r"0?[.,]\d+|[01]([.,]0*)?|\d([.,]\d+)?[eE]-\d+"


@dataclass(frozen=True)
class FieldSample:
    """Some pairs with their records. Every value is text, and a missing one is "".

    `pairs` has `key_l`, `key_r`, `source_l`, `source_r` and `is_link`, with the best scores first.
    `left` and `right` have the same rows, and the fields that their file has. `unlinked` has some
    records that are in no link, for each side.
    """

    pairs: pd.DataFrame
    left: pd.DataFrame
    right: pd.DataFrame
    unlinked: tuple[pd.DataFrame, pd.DataFrame]


def reasons_to_withhold(study: Study, sample: FieldSample) -> dict[str, str]:
    """Judge each field of the records.

    Args:
        study: The study, for its kind of linkage and the columns that it names.
        sample: The pairs and records to judge by.

    Returns:
        Every field, with LINKER, ONE_FILE or "" if it is identifying. A field stands next to the
        one that the other file has in its place.
    """
    fields = list(dict.fromkeys([*sample.left.columns, *sample.right.columns]))
    reasons = {field: LINKER if _is_linkers(study, sample, field) else "" for field in fields}
    others = [field for field in fields if not reasons[field]]
    homes = {field: _only_file(study, sample, field) for field in others}
    lone = {field: home for field, home in homes.items() if home is not None}
    counterparts = dict(_alike_in_name(lone)) | dict(_alike_in_values(sample, others, list(lone)))
    place = {field: float(number) for number, field in enumerate(fields)}
    for field in lone:
        if (other := counterparts.get(field)) is None:
            reasons[field] = ONE_FILE
        elif _is_cluster(sample, *((field, other) if field in sample.left else (other, field))):
            reasons[field] = LINKER
        else:
            place[field] = min(place[field], place[other] + 0.5)
    return {field: reasons[field] for field in sorted(fields, key=place.__getitem__)}


def _is_linkers(study: Study, sample: FieldSample, field: str) -> bool:
    holders = [side for side in (sample.left, sample.right) if field in side]
    if is_named_by_a_linker(study, field) or any(_is_probability(side[field]) for side in holders):
        return True
    if _sounds_identifying(field):
        return False
    links = sample.pairs["is_link"]
    return _is_cluster(sample, field, field) or any(
        _marks_the_linked(side.loc[links, field], unlinked[field])
        for side, unlinked in zip((sample.left, sample.right), sample.unlinked, strict=True)
        if field in side
    )


def _sounds_identifying(field: str) -> bool:
    return any(map(_IDENTIFYING_WORD.fullmatch, name_words(field)))


def _is_probability(values: "pd.Series[str]") -> bool:
    stated = values[values != ""]
    return stated.nunique() >= _FEWEST and bool(stated.str.fullmatch(_FRACTION).all())


def _marks_the_linked(linked: "pd.Series[str]", unlinked: "pd.Series[str]") -> bool:
    """Whether one value, which may be a blank, tells linked records from the others."""
    if min(len(linked), len(unlinked)) < _FEWEST:
        return False
    shares = [values.value_counts(normalize=True) for values in (linked, unlinked)]
    return bool(shares[0].sub(shares[1], fill_value=0).abs().max() > 0.95)


def _is_cluster(sample: FieldSample, of_left: str, of_right: str) -> bool:
    """Whether the fields hold a code that each group of linked records has to itself."""
    if of_left not in sample.left or of_right not in sample.right:
        return False
    links = sample.pairs["is_link"]
    same = (sample.left[of_left] == sample.right[of_right]) & (sample.left[of_left] != "")
    codes = sample.left.loc[links, of_left]
    if len(codes) < _FEWEST or not same[links].all() or same[~links].sum() > (~links).sum() / 2:
        return False
    if _sounds_identifying(of_left) or _sounds_identifying(of_right) or not _are_codes(codes):
        return False
    unlinked = pd.concat([sample.unlinked[0][of_left], sample.unlinked[1][of_right]])
    own = unlinked.isin(codes).sum() <= 0.02 * len(unlinked)
    return bool(own and codes.nunique() >= 0.8 * _linked_groups(sample.pairs[links]))


def _are_codes(values: "pd.Series[str]") -> bool:
    """Numbers, numbers after a fixed prefix, or digests. Names, postcodes and dates are not."""
    patterns = values.str.replace(r"[\d.,]", "", regex=True).nunique()
    numbered = values.str.contains(r"\d").all() and patterns <= 2
    dates = values.str.fullmatch(_DATE).all()
    return bool((numbered and not dates) or values.str.fullmatch(_DIGEST).all())


def _linked_groups(links: pd.DataFrame) -> int:
    nodes, keys = pd.factorize(pd.concat([links["key_l"], links["key_r"]]))
    ends = nodes[: len(links)], nodes[len(links) :]
    graph = csr_array((np.ones(len(links)), ends), shape=(len(keys), len(keys)))
    return int(connected_components(graph, directed=False)[0])


def _only_file(study: Study, sample: FieldSample, field: str) -> str | None:
    """The side, or a dedupe's source, that alone holds a field. None if several do."""
    if field not in sample.left or field not in sample.right:
        return "left" if field in sample.left else "right"
    # Splink wants the same columns in every file, so people add an empty one.
    files = pd.Series(np.repeat(["left", "right"], len(sample.pairs)))
    if study.linkage.one_file:
        files = pd.concat([sample.pairs["source_l"], sample.pairs["source_r"]], ignore_index=True)
    stated = pd.concat([sample.left[field], sample.right[field]], ignore_index=True) != ""
    holders = files[stated].unique()
    is_lone = len(holders) == 1 < files.nunique() and stated.sum() >= _FEWEST
    return str(holders[0]) if is_lone else None


def _alike_in_name(homes: dict[str, str]) -> Iterator[tuple[str, str]]:
    """Each field with one of the same kind in another file, such as sex and gender."""
    for kind in _KINDS:
        of_kind = [field for field in homes if kind.fullmatch("".join(name_words(field)))]
        for field in of_kind:
            yield from ((field, other) for other in of_kind[::-1] if homes[other] != homes[field])


def _alike_in_values(
    sample: FieldSample, fields: Sequence[str], lone: Sequence[str]
) -> Iterator[tuple[str, str]]:
    """Each lone field with the field that repeats its text across the best links, if one does."""
    best = sample.pairs.index[sample.pairs["is_link"]][:_MOST_COMPARED]
    if not lone or len(best) < _FEWEST:
        return
    left, right = (
        side.loc[best].reindex(columns=list(fields), fill_value="")
        for side in (sample.left, sample.right)
    )
    # In a dedupe of several sources, a field may stand at either end of a pair.
    own, partners = pd.concat([left, right]), pd.concat([right, left])
    strangers = partners.iloc[np.roll(np.arange(len(partners)), len(best) // 2)]
    chance = _shared_text(own, strangers)
    # A field with two values agrees half the time by chance, and must then agree nine times in ten.
    excess = _shared_text(own, partners) - chance - (0.25 + 0.3 * chance)
    for field in lone:
        row = excess[fields.index(field)]
        if row.max() > 0:
            yield field, fields[int(row.argmax())]


def _shared_text(first: pd.DataFrame, second: pd.DataFrame) -> Floats:
    """For each two fields, the mean share of one's text that the other has in the same row.

    It is the larger of the two ways round, so that a surname is found in a full name.
    """
    (fields_a, runs_a, shares_a), (fields_b, runs_b, shares_b) = _runs(first), _runs(second)
    places, runs = pd.factorize(np.concatenate([runs_a, runs_b]))
    shape = (first.shape[1], len(runs) + 1)
    a = csr_array((shares_a, (fields_a, places[: len(runs_a)])), shape=shape)
    b = csr_array((shares_b, (fields_b, places[len(runs_a) :])), shape=shape)
    shared = np.maximum((a @ b.sign().T).toarray(), (a.sign() @ b.T).toarray())
    compared = (first != "").to_numpy(float).T @ (second != "").to_numpy(float)
    return np.where(compared >= _FEWEST, shared / np.maximum(compared, 1), 0.0)


def _runs(records: pd.DataFrame) -> tuple[Floats, ...]:
    """For each run of three characters: its field, its row and code, and its share of its cell."""
    cells = pa.table({"cell": pa.array(records.to_numpy().ravel(), pa.string())})
    features = record_features(cells, [])
    counts = np.diff(features.indptr)
    rows, fields = np.divmod(np.repeat(np.arange(len(counts)), counts), records.shape[1])
    return fields, (rows << FEATURE_BITS) + features.indices, 1 / np.repeat(counts, counts)
