"""Domains: the groups of pairs, cutting across strata, for which the report gives figures."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from linkqa.core.pairs import IDENTITY, MISSING, Side
from linkqa.frame.engine.parts import PART
from linkqa.frame.engine.sql import aliased, literal, names, unquote
from linkqa.frame.engine.traits import Traits, join_traits, read_traits
from linkqa.frame.inputs.attributes import covariate_columns, with_record_fields
from linkqa.frame.inputs.decision import non_link_role
from linkqa.frame.inputs.pair_tables import check_match_keys
from linkqa.frame.inputs.session import Session
from linkqa.frame.inputs.sources import first_role
from linkqa.frame.reading import cells
from linkqa.frame.reading.files import read_errors


def described(session: Session, pairs: str, side: Side) -> str:
    """Add the "domain:..." and "covariate:..." columns to a query for one side's pairs."""
    return with_domains(session, with_record_fields(session, pairs), side)


def with_domains(session: Session, pairs: str, side: Side) -> str:
    """As `described`, for pairs that already have the fields of their records."""
    bins = session.score_bins
    binned = f"SELECT *, {bins.sql()} AS score_bin FROM ({pairs})"
    columns = {
        "domain:pass": _or_missing("pair.pass") if side == "link" else cells.NO_TEXT,
        "domain:match_key": _or_missing("nullif(match_key, '')"),
        "domain:score": bins.label_sql("score_bin"),
    }
    columns |= _subgroups(session) | covariate_columns(session)
    own_pass = "pass" if side == "link" else cells.NO_TEXT
    return f"SELECT * REPLACE ({own_pass} AS pass), {aliased(columns)} FROM ({binned}) AS pair"


def domain_traits(session: Session, side: Side) -> Traits:
    """Each hashed pair's subgroups, its `match_key` and, for a link, its `pass`, read once."""
    if side not in session.domains:
        subgroups, attributes = session.study.report.subgroups, session.ingested.attributes
        labels = ["match_key", *["pass"] * (side == "link")]
        # The cells are read as they stand, and only their few combinations are made categories.
        stated = [*labels, *(next(iter(attributes[name].cells().values())) for name in subgroups)]
        traits = side_traits(session, side, {unquote(cell): cell for cell in stated}, subgroups)
        session.connection.register("traits", traits.table)
        columns = {name: name for name in ("trait", *labels)} | _subgroups(session)
        columns["match_key"] = "nullif(match_key, '')"
        table = session.connection.sql(f"SELECT {aliased(columns)} FROM traits ORDER BY trait")
        session.domains[side] = replace(traits, table=table.to_arrow_table())
        check_match_keys(session, "traits")
    return session.domains[side]


def side_traits(
    session: Session,
    side: Side,
    traits: Mapping[str, str],
    attributes: Iterable[str],
    prepare: Callable[[str], str] = str,
    *,
    joins: bool = False,
) -> Traits:
    """Work out some expressions for all of a side's hashed pairs.

    Args:
        session: The session.
        side: The side.
        traits: The expressions, by name.
        attributes: The names of those that the expressions use.
        prepare: Adds to a query for pairs whatever else they use.
        joins: Whether that takes a table of the session's, which the workers do not have.
    """
    hashed, role = session.decision.hashed[side], non_link_role(session) or first_role(session)
    whole = "FROM frame.links" if side == "link" else f"FROM frame.{role}_file"
    pairs = with_record_fields(session, whole, attributes)
    with read_errors(session.files[role].source):
        if traits and (joins or pairs != whole):
            return join_traits(session, hashed, prepare(pairs), traits)
        return read_traits(session.workers, hashed, prepare(f"FROM {PART}"), traits)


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


def _subgroups(session: Session) -> dict[str, str]:
    """A subgroup goes by the left record, unless the study names the right one."""
    return {
        f"domain:{name}": _or_missing(
            next(iter(session.ingested.attributes[name].values().values()))
        )
        for name in session.study.report.subgroups
    }
