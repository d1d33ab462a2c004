"""Domains: the groups of pairs, cutting across strata, for which the report gives figures."""

from linkqa.core.pairs import IDENTITY, MISSING, Side
from linkqa.frame.engine.sql import aliased, literal, names
from linkqa.frame.inputs.attributes import covariate_columns, with_record_fields
from linkqa.frame.inputs.session import Session
from linkqa.frame.reading import cells


def described(session: Session, pairs: str, side: Side) -> str:
    """Add the "domain:..." and "covariate:..." columns to a query for one side's pairs."""
    bins = session.score_bins
    binned = f"SELECT *, {bins.sql()} AS score_bin FROM ({with_record_fields(session, pairs)})"
    columns = {
        "domain:pass": _or_missing("pair.pass") if side == "link" else cells.NO_TEXT,
        "domain:match_key": _or_missing("nullif(match_key, '')"),
        "domain:score": bins.label_sql("score_bin"),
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


def _or_missing(value: str) -> str:
    return f"coalesce({value}, {literal(MISSING)})"
