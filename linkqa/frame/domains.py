"""Domains: the groups of pairs, cutting across strata, for which the report gives figures."""

import math
from collections.abc import Sequence

from linkqa.frame import cells
from linkqa.frame.attributes import covariate_columns, with_record_fields
from linkqa.frame.model import IDENTITY
from linkqa.frame.session import Session
from linkqa.frame.sql import aliased, literal, literals, names
from linkqa.sampling.strata import Side

MISSING = "missing"

_PROBABILITIES = (0.001, 0.01, 0.05, *(tenths / 10 for tenths in range(1, 10)), 0.95, 0.99, 0.999)
_WEIGHTS = (-30.0, -20.0, -15.0, -12.0, -8.0, 8.0, 12.0, 16.0, 20.0, 25.0, 30.0, 40.0)
SCORE_EDGES = tuple(sorted((*_WEIGHTS, *(math.log2(p / (1 - p)) for p in _PROBABILITIES))))
"""The lower edges of the score's bins, in log2 odds. A first bin reaches down without end."""

SCORE_LABELS = (MISSING, "-inf", *(f"{edge:.12g}" for edge in SCORE_EDGES))

# A probability of exactly 0.9 belongs above the edge at 0.9, however its logarithm was rounded.
_ROUNDING = 1e-6


def described(session: Session, pairs: str, side: Side) -> str:
    """Add the "domain:..." and "covariate:..." columns to a query for one side's pairs."""
    bins = _bin_sql([edge - _ROUNDING for edge in SCORE_EDGES], first=1)
    joined = with_record_fields(session, pairs)
    binned = (
        f"SELECT *, (CASE WHEN weight IS NULL THEN 0 ELSE {bins} END)::TINYINT AS score_bin "
        f"FROM ({joined})"
    )
    columns = {
        "domain:pass": _or_missing("pair.pass") if side == "link" else cells.NO_TEXT,
        "domain:match_key": _or_missing("nullif(match_key, '')"),
        "domain:score": score_label_sql("score_bin"),
    }
    for name in session.study.report.subgroups:
        first, *_ = session.ingested.attributes[name].values().values()
        columns[f"domain:{name}"] = _or_missing(first)
    columns |= covariate_columns(session)
    own_pass = "pass" if side == "link" else cells.NO_TEXT
    return f"SELECT * REPLACE ({own_pass} AS pass), {aliased(columns)} FROM ({binned}) AS pair"


def domain_variables(session: Session) -> list[str]:
    return ["pass", "match_key", "score", *session.study.report.subgroups]


def public_columns(session: Session) -> str:
    """The columns that other packages may read."""
    domains = [f"domain:{variable}" for variable in domain_variables(session)]
    return names(
        [*IDENTITY, "probability", "weight", "pass", *domains, *covariate_columns(session)]
    )


def score_label_sql(score_bin: str) -> str:
    return f"[{literals(SCORE_LABELS)}][{score_bin} + 1]"


def _or_missing(value: str) -> str:
    return f"coalesce({value}, {literal(MISSING)})"


def _bin_sql(edges: Sequence[float], *, first: int) -> str:
    """A binary search for the weight's bin."""
    if not edges:
        return str(first)
    middle = len(edges) // 2
    below = _bin_sql(edges[:middle], first=first)
    above = _bin_sql(edges[middle + 1 :], first=first + middle + 1)
    return f"CASE WHEN weight < {literal(edges[middle])} THEN {below} ELSE {above} END"
