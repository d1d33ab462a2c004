"""A table of true pairs, which stands in for the clerks in a demonstration or a simulation."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from linkqa.core.pairs import IDENTITY
from linkqa.frame.drawing.rivals import find_rivals
from linkqa.frame.engine.sql import names
from linkqa.frame.inputs.clusters import half_sql, pairs_in_large_clusters
from linkqa.frame.inputs.pair_tables import with_keys
from linkqa.frame.inputs.session import LINKS_SQL, Session
from linkqa.frame.inputs.sources import first_sources
from linkqa.frame.known.tables import read_verdicts, refuse_altered_ids, refuse_partial_truth
from linkqa.frame.model import TrueErrors
from linkqa.frame.strata.placement import Placement
from linkqa.frame.strata.stratify import Stratification
from linkqa.simulation.population import NO_ERROR, RIVAL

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
    rivals = _rivals_of_errors(session, stratified) if stratified.ruling_keys else None
    return TrueErrors(errors, matches.get(None, 0), outside, rivals)


def _rivals_of_errors(session: Session, stratified: Stratification) -> NDArray[np.void]:
    """The errors are numbered through all strata, in order of stratum and then of their ids."""
    errors = session.table(
        f"""SELECT place, row FROM frame.stratified_pairs
        LEFT JOIN (SELECT *, true AS is_true FROM frame.truth) USING ({_IDENTITY})
        WHERE stratum IS NOT NULL AND (place = 'link') <> coalesce(is_true, false)
        ORDER BY stratum, {_IDENTITY}"""
    ).reset_index(names="unit")

    def errors_among(placement: Placement) -> pd.DataFrame:
        own = errors.loc[errors["place"] == placement.side, ["row", "unit"]]
        rows, hashed = np.sort(own["row"].to_numpy()), placement.hashed
        return placement.select(session, lambda part, _: hashed.among(part, rows)).merge(own)

    callers = {placement.side: errors_among(placement) for placement in stratified.placements}
    rivals = pd.concat(
        found.merge(callers[side][["row", "unit"]], how="left")
        for side, found in find_rivals(session, stratified, callers).items()
    ).sort_values(["follows", "rank"])
    rivals = rivals.assign(error=rivals["unit"].notna(), number=rivals["unit"].fillna(NO_ERROR))
    rows = rivals[["follows", "stratum", "rank", "error", "number"]].to_records(index=False)
    return np.asarray(rows).astype(RIVAL)


def store_truth(
    session: Session, truth: Path, links: str, sources: tuple[str, str], *, several: bool
) -> None:
    """Keep the matches in `frame.truth`. Unless there are several sources, they take `sources`."""
    read_verdicts(session, truth, links, sources, several=several, is_truth=True)
    session.store("truth", f"SELECT {_IDENTITY} FROM frame.verdicts WHERE is_match")


def check_truth(
    session: Session, truth: Path, links: str, *, several: bool, evenly: str = "true"
) -> None:
    """Refuse a stored truth unless it could rightly answer for a query's links.

    `evenly` is a condition for a uniform sample of all links, where the query is not one.
    """
    refuse_altered_ids(session, truth, f"({links})", "frame.truth")
    refuse_partial_truth(session, truth, f"FROM ({links}) WHERE {evenly}", several=several)


def _checked_truth(session: Session, truth: Path) -> str:
    """A query for the identity of each true pair, once, and in the frame's order."""
    several = session.ingested.several_sources
    store_truth(session, truth, LINKS_SQL, first_sources(session), several=several)
    check_truth(session, truth, LINKS_SQL, several=several)
    sought = "source_l <> source_r" if session.study.linkage.across_sources else "true"
    session.store("truth", f"FROM frame.truth WHERE {sought}")
    return "FROM frame.truth"
