"""A table of true pairs, which stands in for the clerks in a demonstration or a simulation."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from linkqa.core.errors import InputError
from linkqa.core.pairs import IDENTITY
from linkqa.frame import cells
from linkqa.frame.clusters import half_sql, pairs_in_large_clusters
from linkqa.frame.files import InputFile, open_file, read_errors, select_rows
from linkqa.frame.labelled import find_label, refuse_rows
from linkqa.frame.model import RESERVE
from linkqa.frame.orientation import left_first
from linkqa.frame.pair_tables import identity_cells, with_keys
from linkqa.frame.records import record_role, records_view
from linkqa.frame.rules import Broken, id_conditions, judge_rows, why_ids_differ
from linkqa.frame.session import Session, open_session
from linkqa.frame.sources import first_sources, source_columns, sources_needed
from linkqa.frame.sql import aliased, literal, names
from linkqa.release.folder import numbered
from linkqa.study.model import Study
from linkqa.tables.header import is_by_place

MOST_LABELLED_PAIRS = 20_000_000

_IDENTITY = names(IDENTITY)


@dataclass(frozen=True)
class TrueErrors:
    """The errors in each stratum, and the matches in the cut-off and outside the candidates."""

    strata: tuple[int, ...]
    cut_off: int
    outside: int


def truth_sql(session: Session, truth: Path) -> str:
    """A query for the identity of each true pair, once, and in the frame's order."""
    if hasattr(session, "decision"):
        links, several = session.links_sql(), session.ingested.several_sources
    else:
        links, several = _drawn_links(session, pd.DataFrame(columns=[*IDENTITY], dtype="str"))
        several = several or _records_have_several_sources(session)
    _store_truth(session, truth, links, first_sources(session), several=several)
    return f"SELECT {_IDENTITY} FROM frame.truth"


def is_match(study: Study, truth: Path, pairs: pd.DataFrame, scratch: Path) -> NDArray[np.bool_]:
    """Whether each of `pairs` is in the truth. It reads none of the study's inputs."""
    asked = pairs[list(IDENTITY)].astype("str")
    with open_session(study, scratch) as session:
        links, several = _drawn_links(session, asked)
        _store_truth(session, truth, links, ("", ""), several=several)
        session.connection.register("asked", asked.assign(turn=np.arange(len(pairs))))
        keyed = with_keys(session, "FROM asked", several=several)
        on = _IDENTITY if several else "id_l, id_r"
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
    if any(map(is_by_place, ids)):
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


def _records_have_several_sources(session: Session) -> bool:
    """A lost partner may be in a source from which no pair was drawn."""
    roles = {record_role(session, "left"), record_role(session, "right")}
    return any(
        session.count(f"SELECT min(source) <> max(source) FROM {records_view(session, role)}")
        for role in roles
    )


def _drawn_links(session: Session, asked: pd.DataFrame) -> tuple[str, bool]:
    """A query for the release's first reserve of links, and whether it has several sources.

    Every batch is judged by the same links, so that the truth is read the same way round in each.
    Where no release has begun, the `asked` pairs stand in for them.
    """
    reserve = session.study.release_dir / numbered("frames", 1) / RESERVE
    pairs = links = asked
    if reserve.exists():
        drawn = pd.read_parquet(reserve, columns=[*IDENTITY, "side"])
        pairs, links = pd.concat([drawn, asked]), drawn[drawn["side"] == "link"]
    sources = pairs[["source_l", "source_r"]]
    sides = [sources] if session.study.linkage.one_file else [sources[end] for end in sources]
    session.connection.register("drawn_links", links)
    return "FROM drawn_links", any(len(set(side.to_numpy().ravel())) > 1 for side in sides)


def _store_truth(
    session: Session, truth: Path, links: str, sources: tuple[str, str], *, several: bool
) -> None:
    """Keep the matches in `frame.truth`. Unless there are several sources, they take `sources`."""
    file, ids = _open(session, truth)
    own = _own_sources(session, file)
    if several and not own:
        raise sources_needed(file)
    label = find_label(session, file, of_linker=False)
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
