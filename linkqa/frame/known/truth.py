"""A table of true pairs, which stands in for the clerks in a demonstration or a simulation."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from linkqa.core.errors import InputError
from linkqa.core.pairs import IDENTITY
from linkqa.frame.drawing.rivals import keys_sql, store_rivals
from linkqa.frame.engine.sql import aliased, literal, literals, names
from linkqa.frame.inputs.clusters import half_sql, pairs_in_large_clusters
from linkqa.frame.inputs.pair_tables import identity_cells, with_keys
from linkqa.frame.inputs.session import LINKS_SQL, Session
from linkqa.frame.inputs.sources import first_sources, source_columns, sources_needed
from linkqa.frame.intake.orientation import left_first
from linkqa.frame.intake.rules import Broken, id_conditions, judge_rows, why_ids_differ
from linkqa.frame.model import TrueErrors
from linkqa.frame.reading import cells
from linkqa.frame.reading.files import open_file, read_errors, refuse_rows, select_rows
from linkqa.frame.reading.input_file import InputFile
from linkqa.frame.reading.labelled import find_label
from linkqa.frame.strata.stratify import Stratification
from linkqa.simulation.population import NO_ERROR, RIVAL
from linkqa.tables.header import is_by_position

_IDENTITY = names(IDENTITY)


def true_errors(session: Session, stratified: Stratification, truth: Path) -> TrueErrors:
    """Count the errors that a review of every pair would find."""
    strata = stratified.strata
    true_pairs = _checked_truth(session, truth)
    matches = dict(
        session.rows(
            f"SELECT stratum, count(*) FROM frame.stratified_pairs "
            f"SEMI JOIN ({true_pairs}) USING ({_IDENTITY}) GROUP BY stratum"
        )
    )
    if session.decision.unlisted:
        keyed = with_keys(session, true_pairs, several=session.ingested.several_sources)
        stratum = f"{stratified.first_unlisted} + {half_sql(session)} AS stratum"
        implied = pairs_in_large_clusters(f"({keyed})", stratum)
        matches |= dict(session.rows(f"SELECT stratum, count(*) FROM ({implied}) GROUP BY stratum"))
    errors = tuple(
        each.population - matches.get(number, 0) if each.side == "link" else matches.get(number, 0)
        for number, each in enumerate(strata)
    )
    outside = session.count("SELECT count(*) FROM frame.truth") - sum(matches.values())
    rivals = _rivals_of_errors(session, stratified, errors) if stratified.ruling_keys else None
    return TrueErrors(errors, matches.get(None, 0), outside, rivals)


def _rivals_of_errors(
    session: Session, stratified: Stratification, errors: tuple[int, ...]
) -> NDArray[np.void]:
    firsts = literals(np.cumsum([0, *errors]).tolist())
    store_rivals(
        session,
        stratified,
        f"""SELECT {keys_sql(session)}, [{firsts}][stratum + 1] - 1
            + row_number() OVER (PARTITION BY stratum ORDER BY {_IDENTITY}) AS unit
        FROM frame.stratified_pairs LEFT JOIN (SELECT *, true AS is_true FROM frame.truth)
        USING ({_IDENTITY})
        WHERE stratum IS NOT NULL AND (place = 'link') <> coalesce(is_true, false)""",
    )
    rivals = session.table(
        f"""SELECT follows AS owner, stratum, rank, unit IS NOT NULL AS error,
            coalesce(unit, {NO_ERROR}) AS number
        FROM frame.rivals LEFT JOIN frame.callers USING (key_l, key_r) ORDER BY owner, rank"""
    )
    return np.asarray(rivals.to_records(index=False)).astype(RIVAL)


def _open(session: Session, truth: Path) -> tuple[InputFile, tuple[str, str]]:
    """The ids are id_l and id_r, or else have the names that they have in the pairs."""
    ids = (session.study.columns.id_l, session.study.columns.id_r)
    if any(map(is_by_position, ids)):
        ids = ("id_l", "id_r")
    try:
        file = open_file(session, truth, ids)
    except InputError:
        file = open_file(session, truth, ("id_l", "id_r"))
    return file, ids if file.column(ids[0]) else ("id_l", "id_r")


def _own_sources(session: Session, file: InputFile) -> tuple[str, str] | None:
    plain = [column for name in ("source_l", "source_r") if (column := file.column(name))]
    found = source_columns(session, file, of_pairs=True) or plain
    return (cells.text(found[0]), cells.text(found[1])) if len(found) == 2 else None


def store_truth(
    session: Session, truth: Path, links: str, sources: tuple[str, str], *, several: bool
) -> None:
    """Keep the matches in `frame.truth`. Unless there are several sources, they take `sources`."""
    file, ids = _open(session, truth)
    own = _own_sources(session, file)
    if several and not own:
        raise sources_needed(file)
    label = find_label(session, file, session.study.columns, of_linker=False)
    columns = identity_cells(session, file, ids, own or ("''", "''"))
    stated = select_rows(session, file, columns | {"is_match": label.sql if label else "true"})
    broken: Broken = {
        rule: f"SELECT row FROM ({stated}) WHERE {condition}"
        for rule, condition in id_conditions(file, ids).items()
    }
    with read_errors(file.source):
        judge_rows(
            session, "pairs", file, broken, rows=session.count(f"SELECT count(*) FROM ({stated})")
        )
        placed = left_first(session, stated, links, truth.name, several=several)
        if not several:
            only = aliased({"source_l": literal(sources[0]), "source_r": literal(sources[1])})
            placed = f"SELECT * REPLACE ({only}) FROM ({placed})"
        keyed = with_keys(session, placed, several=True)
        if label and label.noes:
            both = "count(DISTINCT is_match) OVER (PARTITION BY key_l, key_r) > 1"
            fault = f"a {label.name} that another row for the same pair contradicts"
            refuse_rows(
                session, file, f"FROM ({keyed}) QUALIFY {both}", fault, "Keep the right one."
            )
        distinct = "key_l <> key_r" if session.study.linkage.one_file else "true"
        session.store(
            "truth", f"SELECT DISTINCT {_IDENTITY} FROM ({keyed}) WHERE is_match AND {distinct}"
        )


def _checked_truth(session: Session, truth: Path) -> str:
    """A query for the identity of each true pair, once, and in the frame's order."""
    several = session.ingested.several_sources
    store_truth(session, truth, LINKS_SQL, first_sources(session), several=several)
    refuse_altered_ids(session, truth, "frame.links")
    sought = "source_l <> source_r" if session.study.linkage.across_sources else "true"
    session.store("truth", f"FROM frame.truth WHERE {sought}")
    return "FROM frame.truth"


def refuse_altered_ids(session: Session, truth: Path, pairs: str) -> None:
    """Ids that lost their zeros would make every link look false."""
    ids = "SELECT unnest([id_l, id_r]) AS id FROM {}"
    strange = f"FROM ({ids.format('frame.truth')}) ANTI JOIN ({ids.format(pairs)}) USING (id)"
    unknown = f"FROM ({ids.format(pairs)}) ANTI JOIN ({ids.format('frame.truth')}) USING (id)"
    loose = f"{cells.loose('id_l')} AS loose_l, {cells.loose('id_r')} AS loose_r"
    altered = session.exists(
        f"SELECT 1 FROM (SELECT {loose} FROM {pairs} ANTI JOIN frame.truth USING (id_l, id_r)) "
        f"SEMI JOIN (SELECT {loose} FROM frame.truth) USING (loose_l, loose_r)"
    )
    if altered and (cause := why_ids_differ(session, strange, unknown, "the pairs")):
        raise InputError(f"{truth.name} does not write its ids as the pairs do.\n{cause}")
