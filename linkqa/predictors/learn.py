"""Learn where a release's errors are likely to be, from verdicts that it will never count.

Strata formed from the verdicts that they weight would bias the estimates. These come from earlier
releases or a labels file, so a wrong model can cost reviews but cannot move an estimate.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from linkqa.core.errors import InputError
from linkqa.core.pairs import Side
from linkqa.frame.session import Session
from linkqa.predictors.earlier import EarlierRelease, open_earlier
from linkqa.predictors.explain import fit_side, side_note
from linkqa.predictors.labels import labelled_pairs
from linkqa.predictors.model import ERROR_NAMES, ErrorModel
from linkqa.predictors.prior import Prior
from linkqa.study.design import Design

MOST_RELEASES = 4
# The balanced samples are random, but the same verdicts should always give the same strata.
_SEED = 0


def learn(session: Session, earlier: Sequence[Path]) -> Prior:
    """The prior for a session whose cut-off is known. `earlier` are release folders, oldest first.

    Each side takes the model that the last release kept. If there is none, or there are labels, it
    is fitted afresh to the labels and the last few releases together.
    """
    study = session.study
    wanted = earlier[-MOST_RELEASES:] if study.predictors.use_earlier_releases else []
    opened = {root.name: open_earlier(root) for root in wanted}
    releases = [release for release in opened.values() if release is not None]
    remarks = [
        f"Release {name} was passed over, because a file of it is missing or altered."
        for name, release in opened.items()
        if release is None
    ]
    if not releases and study.predictors.labels is None:
        return Prior(remarks=(*remarks, _why_none(session, earlier)))

    columns = set(session.connection.sql(session.pairs_sql(stratified=False)).columns)
    samples, labelled = [release.pairs for release in releases], 0
    if study.predictors.labels is None:
        models = _kept_models(session, releases[-1], columns)
    else:
        labels = labelled_pairs(session, study.predictors.labels)
        models, labelled = {}, len(labels.pairs)
        if not labelled and not releases:
            raise InputError(
                f"{study.predictors.labels.name} has no verdict on any pair that this release "
                "samples. Check that its ids are those of the pairs, left and right the same way "
                "round, or remove predictors.labels."
            )
        samples.append(labels.pairs)
        remarks += labels.remarks
    refitted, notes = _refit(session, _pooled(samples, columns), skip=set(models))
    used = releases if refitted else releases[-1:]
    models |= refitted
    if not _takes_new_strata(study.design):
        models = {side: replace(model, split=None) for side, model in models.items()}
    return Prior(
        models,
        releases[-1].rates() if releases else {},
        tuple(release.name for release in used),
        labelled if refitted else 0,
        (*remarks, *notes),
    )


def _why_none(session: Session, earlier: Sequence[Path]) -> str:
    if not earlier:
        reason = "this is the study's first release and it has no predictors.labels"
    elif not session.study.predictors.use_earlier_releases:
        reason = "predictors.use_earlier_releases is off"
    else:
        reason = "no earlier release could be read"
    return f"No predictors were used: {reason}."


def _kept_models(
    session: Session, last: EarlierRelease, columns: set[str]
) -> dict[Side, ErrorModel]:
    return {
        side: model
        for side, model in last.models(session.study).items()
        if all(set(term.variable.columns) <= columns for term in model.covariates)
    }


def _pooled(samples: Sequence[pd.DataFrame], columns: set[str]) -> pd.DataFrame:
    """Only covariates that this release and every sample have: a gap would pass for "missing"."""
    shared = columns.intersection(*(sample.columns for sample in samples))
    pairs = pd.concat(samples, ignore_index=True)
    named = [name for name in pairs.columns if name.startswith(("covariate:", "domain:"))]
    return pairs.drop(columns=[name for name in named if name not in shared])


def _refit(
    session: Session, pairs: pd.DataFrame, *, skip: set[Side]
) -> tuple[dict[Side, ErrorModel], list[str]]:
    models, notes = {}, []
    for side in ERROR_NAMES:
        if side not in skip and (pairs["side"] == side).any():
            fit = fit_side(pairs, side, session.study, _SEED)
            if fit.model is None:
                notes.append(side_note(side, fit))
            else:
                models[side] = fit.model
    return models, notes


def _takes_new_strata(design: Design) -> bool:
    """Strata that a study names, or gives rates for, are left as it asked.

    An inverse design reviews each stratum until it finds errors, so a clean one is its worst case.
    """
    has_rates = any(isinstance(rates, tuple | dict) for _, rates in design.rates)
    return design.method in ("adaptive", "neyman") and design.strata is None and not has_rates
