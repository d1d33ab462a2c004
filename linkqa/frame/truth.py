"""A table of true pairs, which stands in for the clerks in a demonstration or a simulation."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from linkqa.errors import InputError
from linkqa.frame import cells
from linkqa.frame.clusters import half_sql, pairs_in_large_clusters
from linkqa.frame.files import InputFile, open_file, read_errors, select_rows
from linkqa.frame.model import IDENTITY
from linkqa.frame.pair_tables import identity_cells, with_keys
from linkqa.frame.rules import Broken, id_conditions, judge_rows, why_ids_differ
from linkqa.frame.session import Session, open_session
from linkqa.frame.sources import first_sources, source_columns, sources_needed
from linkqa.frame.sql import literal, names
from linkqa.study.model import Study

MOST_LABELLED_PAIRS = 20_000_000

_IDENTITY = names(IDENTITY)


@dataclass(frozen=True)
class TrueErrors:
    """The errors in each stratum, and the matches in the cut-off and outside the candidates."""

    strata: tuple[int, ...]
    cut_off: int
    outside: int


def truth_sql(session: Session, truth: Path) -> str:
    """A query for the identity of each true pair, once. A dedupe's has the frame's order."""
    file, ids = _open(session, truth)
    left, right = first_sources(session)
    own = _own_sources(session, file) if left else None
    several = session.ingested.several_sources if hasattr(session, "ingested") else bool(own)
    if several and not own:
        raise sources_needed(file)
    sources = own if own and several else (literal(left), literal(right))
    _store_truth(session, file, ids, sources)
    return f"SELECT {_IDENTITY} FROM frame.truth"


def is_match(study: Study, truth: Path, pairs: pd.DataFrame, scratch: Path) -> NDArray[np.bool_]:
    """Whether each of `pairs` is in the truth. It reads none of the study's inputs."""
    asked = pairs[list(IDENTITY)].astype("str").assign(turn=np.arange(len(pairs)))
    sources = asked[["source_l", "source_r"]]
    several = (
        sources.stack().nunique() > 1 if study.linkage == "dedupe" else sources.nunique().max() > 1
    )
    with open_session(study, scratch) as session:
        file, ids = _open(session, truth)
        own = _own_sources(session, file) if sources.ne("").any(axis=None) else None
        if several and not own:
            raise sources_needed(file)
        _store_truth(session, file, ids, own or ("''", "''"))
        session.connection.register("asked", asked)
        keyed = with_keys(session, "FROM asked", several=bool(own))
        on = _IDENTITY if own else "id_l, id_r"
        _refuse_altered_ids(session, truth, f"({keyed})")
        found = session.rows(f"SELECT turn FROM ({keyed}) SEMI JOIN frame.truth USING ({on})")
    return np.isin(np.arange(len(pairs)), [turn for (turn,) in found])


def true_errors(session: Session, truth: Path) -> TrueErrors:
    """Count the errors that a review of every pair would find. It needs a stratified session."""
    strata = session.stratification.strata
    true_pairs = _checked_truth(session, truth)
    matches = dict(
        session.rows(
            f"SELECT stratum, count(*) FROM ({session.pairs_sql()}) "
            f"SEMI JOIN ({true_pairs}) USING ({_IDENTITY}) GROUP BY stratum"
        )
    )
    if session.decision.unlisted:
        keyed = with_keys(session, true_pairs, several=session.ingested.several_sources)
        stratum = f"{session.stratification.first_unlisted} + {half_sql(session)} AS stratum"
        implied = pairs_in_large_clusters(f"({keyed})", stratum)
        matches |= dict(session.rows(f"SELECT stratum, count(*) FROM ({implied}) GROUP BY stratum"))
    errors = tuple(
        each.population - matches.get(number, 0) if each.side == "link" else matches.get(number, 0)
        for number, each in enumerate(strata)
    )
    outside = session.count("SELECT count(*) FROM frame.truth") - sum(matches.values())
    return TrueErrors(errors, matches.get(None, 0), outside)


def labelled_pairs(session: Session, truth: Path) -> pd.DataFrame:
    """Every pair in a stratum, with `side` and `error`, in order of stratum and identity."""
    size = sum(stratum.population for stratum in session.stratification.strata)
    if size > MOST_LABELLED_PAIRS or session.decision.unlisted:
        raise InputError(
            f"This linkage has {size:,} pairs in its strata, too many to label one by one. "
            "Use a part of it, such as one region."
        )
    return session.connection.execute(
        f"""SELECT pair.*, place AS side, (place = 'link') <> coalesce(is_true, false) AS error
        FROM ({session.pairs_sql()}) AS pair
        LEFT JOIN (SELECT *, true AS is_true FROM ({_checked_truth(session, truth)}))
        USING ({_IDENTITY}) WHERE stratum IS NOT NULL ORDER BY stratum, {_IDENTITY}"""
    ).df()


def _open(session: Session, truth: Path) -> tuple[InputFile, tuple[str, str]]:
    """The ids are id_l and id_r, or else have the names that they have in the pairs."""
    ids = (session.study.columns.id_l, session.study.columns.id_r)
    try:
        file = open_file(session, truth, ids)
    except InputError:
        file = open_file(session, truth, ("id_l", "id_r"))
    return file, ids if file.column(ids[0]) else ("id_l", "id_r")


def _own_sources(session: Session, file: InputFile) -> tuple[str, str] | None:
    plain = [column for name in ("source_l", "source_r") if (column := file.column(name))]
    found = source_columns(session, file, of_pairs=True) or plain
    return (cells.text(found[0]), cells.text(found[1])) if len(found) == 2 else None


def _store_truth(
    session: Session, file: InputFile, ids: tuple[str, str], sources: tuple[str, str]
) -> None:
    columns = identity_cells(session, file, ids, sources)
    stated = select_rows(session, file, columns)
    broken: Broken = {
        rule: f"SELECT row FROM ({stated}) WHERE {condition}"
        for rule, condition in id_conditions(file).items()
    }
    with read_errors(file.source):
        judge_rows(
            session, "pairs", file, broken, rows=session.count(f"SELECT count(*) FROM ({stated})")
        )
        distinct = "key_l <> key_r" if session.study.linkage == "dedupe" else "true"
        keyed = with_keys(session, stated, several=True)
        session.store("truth", f"SELECT DISTINCT {_IDENTITY} FROM ({keyed}) WHERE {distinct}")


def _checked_truth(session: Session, truth: Path) -> str:
    true_pairs = truth_sql(session, truth)
    _refuse_altered_ids(session, truth, "frame.links")
    return true_pairs


def _refuse_altered_ids(session: Session, truth: Path, pairs: str) -> None:
    """Ids that lost their zeros would make every link look false."""
    ids = "SELECT unnest([id_l, id_r]) AS id FROM {}"
    strange = f"FROM ({ids.format('frame.truth')}) ANTI JOIN ({ids.format(pairs)}) USING (id)"
    unknown = f"FROM ({ids.format(pairs)}) ANTI JOIN ({ids.format('frame.truth')}) USING (id)"
    loose = f"{cells.loose('id_l')} AS loose_l, {cells.loose('id_r')} AS loose_r"
    altered = session.rows(
        f"SELECT 1 FROM (SELECT {loose} FROM {pairs} ANTI JOIN frame.truth USING (id_l, id_r)) "
        f"SEMI JOIN (SELECT {loose} FROM frame.truth) USING (loose_l, loose_r) LIMIT 1"
    )
    if altered and (cause := why_ids_differ(session, strange, unknown, "the pairs")):
        raise InputError(f"{truth.name} does not write its ids as the pairs do.\n{cause}")
