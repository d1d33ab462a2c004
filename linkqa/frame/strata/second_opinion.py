"""A second opinion on each pair, from evidence that the linker did not use.

A linker errs where its score is wrong, so the score alone cannot point at its errors. But it is
right about most pairs. So a logistic model is fitted to its *decisions*, from how alike the two
records' text is, and a pair on which that model and the linker disagree is suspect. The fit finds
which fields matter with no setting and no verdict, so the strata stay independent of the sample.

Where records have one partner, the linker's agreement levels say something more: a pattern of
agreement whose pairs often lose to a rival is weaker than its weight claims.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import csr_array
from scipy.special import expit, log_expit, logit

from linkqa.core.arrays import Codes, Counts, Floats, Mask
from linkqa.core.pairs import Side
from linkqa.frame.engine.features import record_features
from linkqa.frame.engine.sql import aliased, names, quote
from linkqa.frame.inputs.decision import non_link_role
from linkqa.frame.inputs.records import record_fields, record_role, records_view
from linkqa.frame.inputs.session import Session
from linkqa.frame.inputs.sources import FILES
from linkqa.frame.reading import cells
from linkqa.frame.reading.files import read_errors, select_rows
from linkqa.tables.header import fold

MOST_LINKS = 100_000
"""A linkage with more links gets no second opinion, which would take longer than all the rest."""
MOST_PAIRS = 250_000
"""The links, and the non-links of highest weight, that are compared."""
MOST_FIELDS = 12
FEWEST_ON_A_SIDE = 30
MARGIN_CAP = 30
PATTERN_WEIGHT = 0.3
RIDGE = 10
FULL_TRUST = 0.5
"""The share of the deviance that the text must explain to weigh as much as the margin does."""

_PAIRS_AT_ONCE = 20_000
_EXAMINED = """
    SELECT true AS is_link, row, pair_row, key_l, key_r FROM frame.links
    UNION ALL (
        SELECT false, row, row, key_l, key_r FROM frame.non_links
        ORDER BY weight DESC NULLS LAST, key_l, key_r LIMIT {most}
    )"""


@dataclass(frozen=True)
class SecondOpinion:
    """How far each pair's margin moves, in standard deviations of the links' margins.

    For each side, `rows` are those of the compared pairs, in order.
    """

    rows: dict[Side, Counts]
    shifts: dict[Side, Floats]
    otherwise: float

    def of_rows(self, side: Side, rows: Counts) -> Floats:
        at = self.rows[side].searchsorted(rows)
        is_compared = np.append(self.rows[side], -1).take(at) == rows
        return np.where(is_compared, np.append(self.shifts[side], 0).take(at), self.otherwise)


def second_opinion(session: Session, one_partner: Sequence[str]) -> SecondOpinion | None:
    """Form the opinion, if the linkage has the evidence for one and is not too large.

    Args:
        session: A session whose links are known.
        one_partner: The keys, "key_l" or "key_r", of the records that have at most one partner.
    """
    decision = session.decision
    fewest = min(decision.links - decision.unlisted, decision.non_links or 0)
    if fewest < FEWEST_ON_A_SIDE or decision.links > MOST_LINKS:
        return None
    session.store("examined", _EXAMINED.format(most=MOST_PAIRS - decision.links))
    # In order of key, so that no sum depends on the order of the rows in a file.
    pairs = session.table("FROM frame.examined ORDER BY key_l, key_r")
    is_link = pairs["is_link"].to_numpy()
    shift = _text_opinion(session, pairs, one_partner)
    if one_partner:
        shift += PATTERN_WEIGHT * _pattern_opinion(session, pairs)
    if not shift.any():
        return None
    rows, shifts = {}, {}
    for side in decision.hashed:
        own = is_link == (side == "link")
        found = pairs["row"].to_numpy()[own]
        rows[side], shifts[side] = np.sort(found), shift[own][np.argsort(found)]
    return SecondOpinion(rows, shifts, float(np.quantile(shift[~is_link], 0.1)))


def _text_opinion(session: Session, pairs: pd.DataFrame, one_partner: Sequence[str]) -> Floats:
    tables = [_records(session, side, fields) for side, fields in _shared_fields(session).items()]
    if not tables or not all(table.num_rows for table in tables):
        return np.zeros(len(pairs))
    # The last row stands for any record that the files lack.
    blank = pa.table({name: pa.array([None], pa.string()) for name in tables[0].column_names})
    records = pa.concat_tables([*tables, blank], promote_options="permissive").drop_columns("key")
    ends, start = {}, 0
    for key, table in zip(("key_l", "key_r"), tables, strict=True):
        found = pd.Index(table["key"].to_pandas()).get_indexer(pd.Index(pairs[key]))
        ends[key], start = np.where(found < 0, len(records) - 1, start + found), len(table)
    fields = [record_features(records.select([name]), ()) for name in records.column_names]
    whole = _cosines(sum(fields[1:], fields[0]), *ends.values())
    columns = [whole]
    for field in fields:
        is_blank = np.diff(field.indptr) == 0
        columns += [
            _cosines(field, *ends.values()),
            np.any([*map(is_blank.take, ends.values())], 0),
        ]
    if one_partner:
        columns.append(np.mean([_best_rival(whole, ends[key]) for key in one_partner], axis=0))
    is_link = pairs["is_link"].to_numpy()
    log_odds, explained = _fit(np.column_stack(columns), is_link)
    return min(explained / FULL_TRUST, 1) * _standardised(log_odds, is_link)


def _shared_fields(session: Session) -> dict[str, list[str]]:
    """The fields that both records have, as each side spells them."""
    if session.study.inputs.left is None:
        shared = list(session.ingested.clerk_fields[:MOST_FIELDS])
        return dict.fromkeys(FILES, shared) if shared else {}
    left, right = (
        {fold(name): name for name in record_fields(session, record_role(session, side))}
        for side in FILES
    )
    # Where there are too many, those that the linker kept beside its pairs come first.
    kept = fold(" ".join(session.files[non_link_role(session) or "pairs"].columns))
    shared = sorted((name for name in left if name in right), key=lambda name: name not in kept)
    spelled = ([file[name] for name in shared[:MOST_FIELDS]] for file in (left, right))
    return dict(zip(FILES, spelled, strict=True)) if shared else {}


def _records(session: Session, side: str, fields: list[str]) -> pa.Table:
    """The `key` and the fields of each compared record on one side, in order of key."""
    key = f"key_{side[0]}"
    if session.study.inputs.left is None:
        source, own_key = f"frame.{non_link_role(session)}_file", key
        fields = [f"{side}:{name}" for name in fields]
    else:
        role = record_role(session, "left" if side == "left" else "right")
        source, own_key = records_view(session, role), session.key()
    values = aliased({f"field {n}": f"min({quote(name)})" for n, name in enumerate(fields)})
    return session.connection.sql(
        f"SELECT {own_key} AS key, {values} FROM {source} "
        f"WHERE {own_key} IN (SELECT {key} FROM frame.examined) GROUP BY 1 ORDER BY 1"
    ).to_arrow_table()


def _cosines(features: csr_array, left: Codes, right: Codes) -> Floats:
    """The cosine of each pair's features, each weighted by how few records have it."""
    used, columns = np.unique(features.indices, return_inverse=True)
    rarity = np.log(features.shape[0] / np.bincount(columns))
    weighted = csr_array(
        (rarity[columns], columns, features.indptr), (features.shape[0], len(used))
    )
    lengths = np.sqrt(np.maximum(weighted.power(2).sum(axis=1), 1e-12))
    starts = range(0, len(left), _PAIRS_AT_ONCE)
    some = (slice(start, start + _PAIRS_AT_ONCE) for start in starts)
    products = np.concatenate([(weighted[left[s]] * weighted[right[s]]).sum(axis=1) for s in some])
    cosines: Floats = products / (lengths[left] * lengths[right])
    return cosines


def _best_rival(values: Floats, record: Codes) -> Floats:
    """The highest value among each pair's rivals for one record; 0 if it has none."""
    order = np.lexsort((-values, record))
    _, first, count = np.unique(record[order], return_index=True, return_counts=True)
    best = np.repeat(values[order][first], count)
    best[first] = np.where(count > 1, np.append(values[order], 0)[first + 1], 0)
    return best[np.argsort(order)]


def _fit(columns: Floats, is_link: Mask) -> tuple[Floats, float]:
    """Ridge logistic regression by Newton's method: the log odds, and the deviance explained."""
    scaled = (columns - columns.mean(axis=0)) / np.maximum(columns.std(axis=0), 1e-9)
    design = np.column_stack([np.ones(len(scaled)), scaled])
    coefficients = np.zeros(design.shape[1])
    for _ in range(12):
        chance = expit(design @ coefficients)
        information = (design.T * (chance * (1 - chance))) @ design
        information += RIDGE * np.eye(len(coefficients))
        gradient = design.T @ (is_link - chance) - RIDGE * coefficients
        coefficients += np.linalg.solve(information, gradient)
    log_odds, signs = design @ coefficients, np.where(is_link, 1, -1)
    fitted, blind = (log_expit(signs * one).sum() for one in (log_odds, logit(is_link.mean())))
    return log_odds, max(1 - fitted / blind, 0)


def _pattern_opinion(session: Session, pairs: pd.DataFrame) -> Floats:
    """From the share of links among the pairs that have the same `gamma_` levels."""
    file = session.files[non_link_role(session) or "pairs"]
    places = [n for n, name in enumerate(file.columns) if fold(name).startswith("gamma_")]
    if not places:
        return np.zeros(len(pairs))
    levels = {f"level {place}": cells.text(file.column_at(place)) for place in places}
    with read_errors(file.source):
        stated = session.table(
            f"SELECT row, dense_rank() OVER (ORDER BY {names(levels)}) AS pattern "
            f"FROM ({select_rows(session, file, levels)}) "
            "WHERE row IN (SELECT pair_row FROM frame.examined)"
        )
    pattern = pairs["pair_row"].map(stated.set_index("row")["pattern"]).fillna(0).to_numpy(np.intp)
    is_link, known = pairs["is_link"].to_numpy(), pattern > 0
    shares = (np.bincount(pattern, is_link) + 0.5) / (np.bincount(pattern) + 1)
    return known * _standardised(logit(shares)[pattern], is_link & known)


def _standardised(values: Floats, among: Mask) -> Floats:
    """In standard deviations from the mean of some of them. Less than one log odds is no spread."""
    if not among.any():
        return np.zeros(len(values))
    standardised: Floats = (values - values[among].mean()) / max(values[among].std(), 1)
    return standardised
