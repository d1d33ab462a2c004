"""Tables that say which pairs are matches: a truth, or the verdicts that a study already holds.

One has a row for each pair, with a label unless all are matches. A truth may instead have a row for
each record, with its entity.
"""

from contextlib import suppress
from pathlib import Path

from linkqa.core.errors import InputError
from linkqa.core.pairs import IDENTITY
from linkqa.frame.engine.sql import aliased, literal, names
from linkqa.frame.inputs.pair_tables import identity_cells, with_keys
from linkqa.frame.inputs.records import records_sql
from linkqa.frame.inputs.session import Session, key_sql
from linkqa.frame.inputs.sources import FILES, source_columns, sources_needed
from linkqa.frame.intake.orientation import left_first
from linkqa.frame.intake.rules import Broken, id_conditions, judge_rows, why_ids_differ
from linkqa.frame.reading import cells
from linkqa.frame.reading.files import open_file, read_errors, refuse_rows, select_rows
from linkqa.frame.reading.input_file import Column, InputFile
from linkqa.frame.reading.labelled import find_label
from linkqa.tables.header import is_by_position

MOST_IMPLIED = 200_000_000
UNMENTIONED, _FEWEST_LINKS = 0.15, 40
"""With this share of the safer links unknown to it, a truth plainly covers part of the records."""

_IDENTITY = names(IDENTITY)
_ENTITY_NAMES = ("entity_id", "entity", "person_id", "person", "true_id", "cluster_id", "cluster")
_OF_ONE_ENTITY = """
    SELECT one.id AS id_l, other.id AS id_r, one.source AS source_l, other.source AS source_r,
        true AS is_match
    FROM frame.entities AS one JOIN frame.entities AS other USING (entity) WHERE {}
"""
_COVERAGE = """
    SELECT count(*), count(*) FILTER (NOT mentioned), count(*) FILTER (mentioned AND NOT is_true)
    FROM (
        SELECT key_l IN (FROM frame.left_keys) OR key_r IN (FROM frame.right_keys) AS mentioned,
            coalesce(is_match, false) AS is_true
        FROM ({links}) LEFT JOIN ({verdicts}) USING (key_l, key_r)
        QUALIFY 2 * row_number() OVER (ORDER BY weight DESC NULLS FIRST, md5(key_l), key_r)
            <= count(*) OVER ()
    )
"""


def read_verdicts(
    session: Session,
    path: Path,
    links: str,
    sources: tuple[str, str],
    *,
    several: bool,
    is_truth: bool = False,
) -> None:
    """Keep each pair that a table decides in `frame.verdicts`, once, with `is_match`.

    Args:
        session: The session, whose `frame.entities` then has any records that the table lists.
        path: The table.
        links: A query for the identity and `weight` of the links, or of a sample of them.
        sources: Those that the pairs are given, unless there are `several`.
        several: Whether it takes a source as well as an id to identify a record.
        is_truth: Whether the table claims to know every match. Otherwise a row may be unsure.

    Raises:
        InputError: The table cannot be read as either kind, or a truth covers only some records.
    """
    file, ids = _open(session, path)
    entity = None if file.column(ids[0]) or not is_truth else _entity_columns(session, file)
    with read_errors(file.source):
        if entity:
            placed = _pairs_of_entities(session, file, entity, links, several=several)
        else:
            session.store("entities", "SELECT '' AS id, '' AS source WHERE false")
            stated = _listed_pairs(session, file, ids, several=several, unsure=not is_truth)
            placed = left_first(session, stated, links, path.name, several=several)
        if not several:
            only = aliased({"source_l": literal(sources[0]), "source_r": literal(sources[1])})
            placed = f"SELECT * REPLACE ({only}) FROM ({placed})"
        keyed = with_keys(session, placed, several=True)
        if not entity and session.exists(f"FROM ({keyed}) WHERE NOT is_match"):
            both = "count(DISTINCT is_match) OVER (PARTITION BY key_l, key_r) > 1"
            fault = "a label that another row for the same pair contradicts"
            refuse_rows(
                session, file, f"FROM ({keyed}) QUALIFY {both}", fault, "Keep the right one."
            )
        distinct = "key_l <> key_r" if session.study.linkage.one_file else "true"
        decided = f"FROM ({keyed}) WHERE is_match IS NOT NULL AND {distinct}"
        session.store("verdicts", f"SELECT DISTINCT {_IDENTITY}, is_match {decided}")


def refuse_partial_truth(session: Session, path: Path, links: str, *, several: bool) -> None:
    """Refuse a truth that knows nothing of many good links, and would have them all false.

    A linker's real errors are rare among its safer links, and often take a record from its partner.
    """
    keyed = with_keys(session, "FROM frame.verdicts", several=several)
    listed = f"SELECT {key_sql('id', 'source', several=several)} FROM frame.entities"
    for side in FILES:
        ends = "lr" if session.study.linkage.one_file else side[0]
        keys = " UNION ALL ".join([listed, *(f"SELECT key_{end} FROM ({keyed})" for end in ends)])
        session.define(f"{side}_keys", keys)
    linked = with_keys(session, f"SELECT {_IDENTITY}, weight FROM ({links})", several=several)
    ((safer, unknown, refuted),) = session.rows(_COVERAGE.format(links=linked, verdicts=keyed))
    if safer >= _FEWEST_LINKS and unknown >= max(UNMENTIONED * safer, 4 * refuted):
        raise InputError(
            f"{path.name} seems to cover only part of the records. It names neither record of "
            f"{unknown / safer:.0%} of the best-scoring links, and --truth would call them all "
            "false.\nFor an id that only some records have, name its column as columns.true_id. "
            "For verdicts on some pairs, give the table as inputs.known. Clerks then review the "
            "rest. If the table is whole, give it as a row for every record, with its id and an "
            "entity_id."
        )


def refuse_altered_ids(session: Session, path: Path, pairs: str, table: str) -> None:
    """Ids that lost their zeros would make every link look false."""
    ids = "SELECT unnest([id_l, id_r]) AS id FROM {}"
    strange = f"FROM ({ids.format(table)}) ANTI JOIN ({ids.format(pairs)}) USING (id)"
    unknown = f"FROM ({ids.format(pairs)}) ANTI JOIN ({ids.format(table)}) USING (id)"
    loose = f"{cells.loose('id_l')} AS loose_l, {cells.loose('id_r')} AS loose_r"
    altered = session.exists(
        f"SELECT 1 FROM (SELECT {loose} FROM {pairs} ANTI JOIN {table} USING (id_l, id_r)) "
        f"SEMI JOIN (SELECT {loose} FROM {table}) USING (loose_l, loose_r)"
    )
    if altered and (cause := why_ids_differ(session, strange, unknown, "the pairs")):
        raise InputError(f"{path.name} does not write its ids as the pairs do.\n{cause}")


def _open(session: Session, path: Path) -> tuple[InputFile, tuple[str, str]]:
    """The ids have the names that they have in the pairs, or else are id_l and id_r or Splink's."""
    columns, plain = session.study.columns, ("id_l", "id_r")
    named = plain if any(map(is_by_position, (columns.id_l, columns.id_r))) else None
    options = [named or (columns.id_l, columns.id_r), plain, ("unique_id_l", "unique_id_r")]
    for expected in (*options, [columns.record_id], ["id"]):
        with suppress(InputError):
            file = open_file(session, path, expected)
            if file.column(expected[0]):
                return file, next((ids for ids in options if file.column(ids[0])), plain)
    return open_file(session, path, plain), plain


def _listed_pairs(
    session: Session, file: InputFile, ids: tuple[str, str], *, several: bool, unsure: bool
) -> str:
    plain = [column for name in ("source_l", "source_r") if (column := file.column(name))]
    own = [*map(cells.text, source_columns(session, file, of_pairs=True) or plain)]
    if several and len(own) < 2:
        raise sources_needed(file)
    label = find_label(session, file, session.study.columns, of_linker=False, unsure=unsure)
    columns = identity_cells(session, file, ids, own if len(own) == 2 else ("''", "''"))
    stated = select_rows(session, file, columns | {"is_match": label.sql if label else "true"})
    broken: Broken = {
        rule: f"SELECT row FROM ({stated}) WHERE {condition}"
        for rule, condition in id_conditions(file, ids).items()
    }
    rows = session.count(f"SELECT count(*) FROM ({stated})")
    judge_rows(session, "pairs", file, broken, rows=rows)
    return stated


def _entity_columns(session: Session, file: InputFile) -> list[Column] | None:
    """A record's id, its entity and any source. None if the table has no id of a record."""
    named = session.study.columns
    if (record := file.column(named.record_id) or file.column("id")) is None:
        return None
    plain = file.column("source")
    source = source_columns(session, file, of_pairs=False) or ([plain] if plain else [])
    others = [file.column_at(place) for place, name in enumerate(file.columns) if name]
    others = [column for column in others if column not in (record, *source)]
    likely = (file.column(name) for name in (*_ENTITY_NAMES, named.cluster))
    if (entity := others[0] if len(others) == 1 else next(filter(None, likely), None)) is None:
        raise InputError(
            f"{file.source.name} has a row for each record, but no column named entity_id. Give "
            "that name to the one that says which records are of one person."
        )
    return [record, entity, *source]


def _pairs_of_entities(
    session: Session, file: InputFile, columns: list[Column], links: str, *, several: bool
) -> str:
    record, entity, *source = columns
    if several and not source:
        raise sources_needed(file)
    wanted = {
        "id": cells.identifier(record),
        "entity": cells.category(cells.identifier(entity)),
        "source": cells.label(source[0]) if source else "''",
    }
    rows = select_rows(session, file, wanted)
    refuse_rows(
        session,
        file,
        f"FROM ({rows}) WHERE {cells.is_rounded('id')} OR {cells.is_rounded('entity')}",
        "an id or an entity that has lost its last digits",
        "Export the file again, keeping both as text.",
    )
    refuse_rows(
        session,
        file,
        f"FROM ({rows}) QUALIFY count(*) OVER (PARTITION BY id, source) > 1",
        "a record that another row has too",
        "Give each record one row. If two files number their records alike, add source_dataset.",
    )
    session.store("entities", f"FROM ({rows}) WHERE entity IS NOT NULL")
    sizes = "SELECT count(*) AS size FROM frame.entities GROUP BY entity"
    if session.count(f"SELECT coalesce(sum(size * size), 0) FROM ({sizes})") > 2 * MOST_IMPLIED:
        raise InputError(
            f"The entities of {file.source.name} imply more than {MOST_IMPLIED:,} matches. If one "
            "value stands for no entity, give each of its records an entity of its own."
        )
    if session.study.linkage.one_file or source:
        ordered = "(one.source, one.id) < (other.source, other.id)"
        ordered = ordered if session.study.linkage.one_file else "one.source < other.source"
        pairs = _OF_ONE_ENTITY.format(ordered)
        return left_first(session, pairs, links, file.source.name, several=several)
    # With no source to go by, the record files say which record is the left one.
    in_files = [
        f"{alias}.id IN (SELECT id FROM ({records_sql(session, side)}))"
        for alias, side in zip(("one", "other"), FILES, strict=True)
        if session.study.inputs.left
    ]
    return _OF_ONE_ENTITY.format(" AND ".join(["one.id <> other.id", *in_files]))
