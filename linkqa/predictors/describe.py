"""A fit in the words and figures that a report may show."""

import numpy as np
import pandas as pd

from linkqa.core.arrays import Codes, Floats, Mask
from linkqa.core.pairs import MISSING
from linkqa.core.wording import listed
from linkqa.predictors.model import ErrorModel
from linkqa.predictors.select import Labelled, Selection
from linkqa.predictors.variables import Variable, covariate_columns
from linkqa.results.predictors import Conflict, Effect, Predictor

_FEW_ERRORS = 50


def findings(model: ErrorModel, errors: int) -> str:
    """One or two sentences on what the model found."""
    names = listed([term.name for term in model.covariates])
    if names:
        found = f"Predicted by {names}"
        found += ", over and above the score." if model.covariates != model.terms else "."
    else:
        found = "Predicted by the score alone." if model.terms else "No predictor was found."
    if errors < _FEW_ERRORS:
        found += f" With {errors} errors to learn from, only a strong predictor can show."
    return found


def describe_variables(
    selection: Selection, pairs: Labelled, weights: Floats, *, minimum_cell: int
) -> list[Predictor]:
    """Each variable that was tried, most often chosen first, with its merged categories."""
    final = selection.final
    effects = dict(zip(final.groupings, final.logistic.effects, strict=True))

    def categories(number: int) -> list[Effect]:
        group_of, codes = final.groupings[number].group_of, pairs.codes[number]
        banded = pairs.variables[number].kind == "band"
        order = list(dict.fromkeys(group_of) if banded else range(len(effects[number])))
        described = []
        for group in order:
            rows = group_of[codes] == group
            rate = np.average(pairs.errors[rows], weights=weights[rows])
            odds_ratio = np.exp(effects[number][group] - effects[number][order[0]])
            label = _label(pairs.variables[number], group_of == group, codes[rows])
            shown = _rounded(rate) if rows.sum() >= minimum_cell else None
            described.append(Effect(label=label, odds_ratio=_rounded(odds_ratio), error_rate=shown))
        return described

    variables = [
        Predictor(
            name=variable.name,
            times_chosen=selection.times_chosen[number],
            in_model=number in effects,
            categories=categories(number) if number in effects else [],
        )
        for number, variable in enumerate(pairs.variables)
    ]
    return sorted(variables, key=lambda variable: variable.times_chosen, reverse=True)


def conflicts(
    pairs: pd.DataFrame, covariates: tuple[str, ...], *, minimum_cell: int
) -> list[Conflict]:
    """For each field of both records, the share of pairs that differ on it where both have it.

    A model takes the left record's value, which says little about a pair where this share is high.
    """
    found = []
    for name in covariates:
        columns = covariate_columns(name)[1:]
        if set(columns) <= set(pairs.columns):
            codes = Variable(name=name, kind="conflict", columns=columns).codes(pairs)
            agree, differ, _ = np.bincount(codes, pairs["sampling_weight"], minlength=3)
            shown = (codes < 2).sum() >= minimum_cell
            share = _rounded(differ / (agree + differ)) if shown else None
            found.append(Conflict(name=name, share=share))
    return found


def _label(variable: Variable, members: Mask, seen: Codes) -> str:
    labels = variable.labels
    if variable.kind != "band":
        return ", ".join(labels[code] or "the rest" for code in np.unique(seen))
    bands = np.flatnonzero(members[:-1])
    span = [variable.span(bands[0], bands[-1])] if bands.size else []
    return ", ".join(span + [MISSING] * (len(labels) - 1 in seen))


def _rounded(number: float) -> float:
    return float(f"{number:.4g}")
