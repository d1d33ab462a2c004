"""Pairs whose true status a study already knows, as a sample to learn from."""

import pandas as pd

from linkqa.core.errors import InputError
from linkqa.core.pairs import IDENTITY
from linkqa.frame.inputs.session import LINKS_SQL, Session
from linkqa.frame.intake.orientation import left_first
from linkqa.frame.model import Labels
from linkqa.frame.reading import cells
from linkqa.frame.strata.stratify import stratify
from linkqa.tables.label_columns import SCORE

_WEIGHT = "sampling_weight"
_UNSURE = 0.5
_SWAPPED = {"id_l": "id_r", "id_r": "id_l", "source_l": "source_r", "source_r": "source_l"}
_FIND_PAIRS = """
    SELECT pair.* EXCLUDE (row), label.label, label.matches, label.sampling_weight,
        pair.id_l = label.id_l AND pair.id_r = label.id_r AS exact
    FROM frame.stratified_pairs AS pair JOIN ({labels}) AS label ON {same}
    WHERE pair.place <> 'cut_off'
    ORDER BY pair.id_l, pair.id_r, pair.source_l, pair.source_r, label.label
"""
_STRATUM_SIZES = "SELECT stratum, count(*) FROM frame.stratified_pairs GROUP BY 1"


def join_labels(session: Session, labels: pd.DataFrame, name: str) -> Labels:
    """Join the labels to the session's pairs, for their scores, covariates and decisions.

    Labels without sampling weights are taken to be random within the default strata.
    """
    labels = labels.rename_axis("label").reset_index()
    labels = labels.assign(matches=labels[SCORE] > _UNSURE)[labels[SCORE] != _UNSURE]
    # A release gives no weight to a follow-up that stands for no other pair.
    labels = labels[labels[_WEIGHT] != 0]
    if session.ingested.several_sources and (labels["source_l"] == "").any():
        raise InputError(
            f"{name} does not say which source each record comes from, and the pairs have "
            "several. Add source_dataset_l and source_dataset_r to it."
        )
    stratify(session, 0, {}, searched=None)
    found = _find(session, labels, name)
    # A spreadsheet drops leading zeros, so an inexact id is taken if only one pair can be meant.
    found = found[found["exact"] | ~found["label"].duplicated(keep=False)]
    unused = len(labels) - found["label"].nunique()
    agreed = found.groupby(list(IDENTITY))["matches"].transform("nunique") == 1
    pairs = found[agreed].drop_duplicates(list(IDENTITY), ignore_index=True)
    pairs = pairs.assign(side=pairs["place"], error=pairs["matches"] != (pairs["place"] == "link"))
    if pairs[_WEIGHT].isna().any():
        sizes = dict(session.rows(_STRATUM_SIZES))
        in_stratum = pairs.groupby("stratum")["stratum"].transform("size")
        pairs[_WEIGHT] = pairs["stratum"].map(sizes) / in_stratum
    left_out = {
        "name no pair that this release samples": unused,
        "contradict another label of the same pair": int((~agreed).sum()),
    }
    remarks = [f"{count:,} rows of {name} {why}." for why, count in left_out.items() if count]
    return Labels(pairs, tuple(remarks))


def _find(session: Session, labels: pd.DataFrame, name: str) -> pd.DataFrame:
    several = session.ingested.several_sources
    if several or session.study.linkage.one_file:
        labels = pd.concat([labels, labels.rename(columns=_SWAPPED)])
    same = [f"{cells.loose(f'pair.{id_}')} = {cells.loose(f'label.{id_}')}" for id_ in IDENTITY[:2]]
    if several:
        same += [f"pair.{source} = label.{source}" for source in IDENTITY[2:]]
    session.connection.register("labels", labels)
    listed = "SELECT *, matches AS is_match FROM labels"
    if not several:
        listed = left_first(session, listed, LINKS_SQL, name, several=False)
    statement = _FIND_PAIRS.format(labels=listed, same=" AND ".join(same))
    return session.table(statement)
