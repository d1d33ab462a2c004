"""The pairs that a trusted id, or a table of known verdicts, settles before any review."""

from linkqa.core.errors import InputError
from linkqa.core.pairs import IDENTITY
from linkqa.estimation.records import File
from linkqa.frame.engine.sql import names, quote
from linkqa.frame.inputs.pair_tables import with_keys
from linkqa.frame.inputs.records import record_field, record_role, records_sql
from linkqa.frame.inputs.session import LINKS_SQL, Session
from linkqa.frame.inputs.sources import FILES, first_sources
from linkqa.frame.known.tables import read_verdicts, refuse_altered_ids
from linkqa.frame.reading import cells
from linkqa.results.known import KnownInputs
from linkqa.tables.header import no_such_column

MOST_COPIES, MOST_RECORDS = 5, 1000
"""An id on more records of one file is a placeholder: the first if a person should be there once,
or if it has no digit or only one repeated, as UNKNOWN and 9999999999 have."""
_FEWEST_COMPARED, _LEAST_AGREEING = 20, 0.1

_IDENTITY = names(IDENTITY)
_TRUE_IDS = """
    SELECT key, id, source, true_id, count(*) OVER (PARTITION BY true_id) > if(
        {once} OR NOT regexp_matches(true_id, '[0-9]') OR trim(true_id, true_id[1]) = '',
        {most_copies}, {most_records}
    ) OR is_rounded AS is_placeholder
    FROM (SELECT *, {plain} AS true_id, {rounded} AS is_rounded FROM ({records}))
    WHERE true_id <> ''
"""
_LOST = f"""
    FROM (
        SELECT one.id AS id_l, other.id AS id_r, one.source AS source_l, other.source AS source_r
        FROM frame.left_ids AS one JOIN frame.right_ids AS other USING (true_id) WHERE {{order}}
        UNION SELECT {_IDENTITY} FROM frame.known
        SEMI JOIN ({{left}}) AS one ON one.id = id_l AND one.source = source_l
        SEMI JOIN ({{right}}) AS other ON other.id = id_r AND other.source = source_r
        EXCEPT SELECT {_IDENTITY} FROM frame.known WHERE NOT is_match
    ) ANTI JOIN (FROM frame.placed_pairs WHERE place <> 'cut_off') USING ({_IDENTITY})
    WHERE {{sought}}
"""


def settle(session: Session) -> KnownInputs | None:
    """Read the ids and the known verdicts, once the cut-off is known. None if there are neither.

    They are kept in `frame.known`, `frame.left_ids` and `frame.right_ids`. `frame.known_lost` has
    the matches that they name outside the sampled pairs.
    """
    study = session.study
    if not study.has_known_verdicts:
        return None
    _store_known(session)
    placeholders = [_store_ids(session, side) for side in FILES]
    _refuse_ids_that_never_agree(session)
    lost = None
    # The links that a large cluster implies are not listed, and would pass for lost.
    if study.inputs.left and not session.decision.unlisted:
        left, right = (f"SELECT id, source FROM ({records_sql(session, side)})" for side in FILES)
        order = "one.key < other.key" if study.linkage.one_file else "true"
        sought = "source_l <> source_r" if study.linkage.across_sources else "true"
        query = _LOST.format(left=left, right=right, order=order, sought=sought)
        lost = session.store("known_lost", query)
    return KnownInputs(lost=lost, placeholders=sum(placeholders[: 2 - study.linkage.one_file]))


def _store_known(session: Session) -> None:
    path, several = session.study.inputs.known, session.ingested.several_sources
    verdicts = f"SELECT {_IDENTITY}, true AS is_match FROM frame.links WHERE false"
    if path:
        read_verdicts(session, path, LINKS_SQL, first_sources(session), several=several)
        refuse_altered_ids(session, path, "frame.links", "frame.verdicts")
        verdicts = "FROM frame.verdicts"
    session.store("known", with_keys(session, verdicts, several=several))
    named = f"FROM frame.known SEMI JOIN frame.placed_pairs USING ({_IDENTITY})"
    if path and session.exists("FROM frame.known") and not session.exists(named):
        ids = "SELECT unnest([id_l, id_r]) FROM frame.placed_pairs"
        if not session.exists(f"FROM frame.known WHERE id_l IN ({ids})"):
            raise InputError(
                f"{path.name} names no record of the pairs. Write its ids as the pairs do, or "
                "remove inputs.known from the study file."
            )


def _store_ids(session: Session, side: File) -> int:
    """Keep a side's usable ids, and count the records that hold a placeholder."""
    study = session.study
    plain = f"upper(regexp_replace({cells.category('cell')}, '[^\\pL\\pN]', '', 'g'))"
    ids = _TRUE_IDS.format(
        records=_stated_ids(session, side),
        plain=f"ltrim({plain}, '0')",
        rounded=cells.is_rounded("cell"),
        once=study.linkage.one_partner[side == "left"],
        most_copies=MOST_COPIES,
        most_records=MOST_RECORDS,
    )
    stated = session.store("stated_ids", ids)
    usable = session.store(f"{side}_ids", "FROM frame.stated_ids WHERE NOT is_placeholder")
    if stated and usable < _LEAST_AGREEING * stated:
        raise InputError(
            f"columns.true_id names {study.columns.true_id}, but {stated - usable:,} of its "
            f"{stated:,} values are shared by many records, or have lost digits in a spreadsheet. "
            "Name a column that has one value for each person, or remove the setting."
        )
    return stated - usable


def _stated_ids(session: Session, side: File) -> str:
    """A query for the `key`, `id` and `source` of a side's records, and their id as a `cell`."""
    name, ingested = session.study.columns.true_id, session.ingested
    if name is None:
        return "SELECT '' AS key, '' AS id, '' AS source, '' AS cell"
    if session.study.inputs.left:
        role = record_role(session, side)
        if (field := record_field(session, role, name)) is None:
            raise no_such_column(name, "columns.true_id", [session.files[role]])
        columns = f"{session.key()} AS key, id, source, {quote(field)} AS cell"
        return f"SELECT {columns} FROM ({records_sql(session, side)})"
    stated = " UNION ALL ".join(
        f"SELECT key_{end[0]} AS key, id_{end[0]} AS id, source_{end[0]} AS source, "
        f"{ingested.attributes[name].cells()[end]} AS cell FROM frame.{role}_file"
        for role in ingested.stated
        for end in (FILES if session.study.linkage.one_file else [side])
    )
    return f"SELECT key, id, source, min(cell) AS cell FROM ({stated}) GROUP BY ALL"


def _refuse_ids_that_never_agree(session: Session) -> None:
    """A prefix in one file alone would make every link look false."""
    ((compared, agreeing),) = session.rows(
        """SELECT count(*), count(*) FILTER (one.true_id = other.true_id) FROM frame.links
        JOIN frame.left_ids AS one ON one.key = key_l
        JOIN frame.right_ids AS other ON other.key = key_r"""
    )
    if compared >= _FEWEST_COMPARED and agreeing < _LEAST_AGREEING * compared:
        name = session.study.columns.true_id
        raise InputError(
            f"columns.true_id names {name}, but it agrees in only {agreeing:,} of the {compared:,} "
            f"links that have it on both records. Write {name} the same way for both, or remove "
            "the setting if it is not a person's id."
        )
