"""A release's regression: naive, corrected and robust side by side, safe to publish."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from linkqa.core.errors import InputError
from linkqa.regression.estimators.registry import IGNORE_LINKAGE, estimator_name
from linkqa.regression.estimators.two_lines.variance import LEAST_PRECISION
from linkqa.regression.linkage import Linkage
from linkqa.regression.model import Model
from linkqa.regression.publishing.disclosure import shown_terms
from linkqa.regression.publishing.side_by_side import fit_side_by_side
from linkqa.regression.rates import shift_rates
from linkqa.regression.results import Results
from linkqa.results.estimates import Interval
from linkqa.results.regression import AtPrecision, Diagnostic, Fits, RegressionDetails
from linkqa.study.regressions import Regression

VERDICTS = {"confirmed": 1.0, "found": 1.0, "false": 0.0}
BLOCK = "(block)"
RECORDS = ("(left record)", "(right record)")
"""Columns of the hand-off table, under names that no record's column can take."""

_SIGNIFICANCE = 0.05
_NOT_FOR_RELEASES = {
    "mle": "It needs two complete registers in which every record is linked.",
    "robust_mle": "It needs two complete registers in which every record is linked.",
    "donor_pool": "It needs the donors' moments, which only the library takes. Name free_pool.",
}
_READINGS = {
    (True, True): "False links follow a line of their own: they partly resemble right links, so a "
    "correction that takes them for random would overshoot.",
    (True, False): "False links follow much the same line as right links, so they do little harm.",
    (False, True): "False links differ from right links and show no slope of their own, as random "
    "partners would.",
    (False, False): "The confirmed false links cannot tell whether false links are random or "
    "resemble right ones.",
}


class Published(NamedTuple):
    """A regression's entries in the results, under `regressions` and `regression_details`."""

    fits: Fits
    details: RegressionDetails


def fit_release(
    regression: Regression,
    table: pd.DataFrame,
    *,
    audits: pd.DataFrame,
    precision: Interval,
    minimum_cell: int,
) -> Published:
    """Fit one of a study's regressions. A fit that is refused gives its reason, and others stand.

    Args:
        regression: The study's settings for it.
        table: One row a link or found match, with the formula's columns and the link's review.
        audits: For each `stratum` of links, the number `reviewed` with a decision.
        precision: The release's estimate of precision.
        minimum_cell: The fewest records that a published term may describe.

    Returns:
        The coefficients and details, with nothing that singles out a small group.
    """
    model = _model(regression, table, audits, precision, minimum_cell)
    status = table["review_status"][model.design.kept]
    if len(status) < minimum_cell:
        raise InputError(f"Too few rows: fewer than {minimum_cell} links have every value.")
    linked = (status != "found").to_numpy()
    as_linked = model.with_links(model.links.take(linked))

    def fit(name: str) -> Results:
        estimator = estimator_name(name)
        if estimator in IGNORE_LINKAGE:
            return as_linked.fit(estimator)
        _require_correctable(estimator, precision)
        return model.fit(estimator) if "two_lines" in estimator else _fit_one_line(model, estimator)

    fitted = fit_side_by_side(model, regression.estimators, fit)
    # The naive fit rests on no found match, and the right links' line on no false link.
    among_linked = shown_terms(model, minimum_cell, among=linked)
    among_right = shown_terms(model, minimum_cell, among=~model.links.rates.false)
    shown = [term for term in among_linked if term in among_right]
    corrected = fitted.results.get("corrected")
    details = RegressionDetails(
        **dict(fitted.details(shown)),
        refusals=fitted.refusals,
        review_status={str(key): int(n) for key, n in sorted(status.value_counts().items())},
        diagnostic=_diagnostic(model, corrected, shown, minimum_cell) if corrected else None,
        sensitivity=_sensitivity(model, corrected, precision, shown) if corrected else [],
    )
    return Published(fitted.fits(shown), details)


def _model(
    regression: Regression,
    table: pd.DataFrame,
    audits: pd.DataFrame,
    precision: Interval,
    minimum_cell: int,
) -> Model:
    # A stratum with no review borrows the overall precision, and has the widest variance.
    audited = table["stratum"].map(audits.set_index("stratum")["reviewed"])
    known: dict[str, Any] = {
        "(precision)": table["probability_right"].fillna(precision.estimate or 1.0),
        "(audited)": audited.astype(float).fillna(0),
        "(stratum)": table["stratum"].fillna(-1),
        "(verdict)": table["review_status"].map(VERDICTS),
    }
    linkage = Linkage(
        precision="(precision)",
        audited="(audited)",
        stratum="(stratum)",
        verdict="(verdict)",
        block=BLOCK if BLOCK in table else None,
        records=RECORDS,
        shared_ids=True,
    )
    data = table.assign(**known)
    return Model(
        regression.formula, data, linkage, family=regression.family, minimum_cell=minimum_cell
    )


def _fit_one_line(model: Model, estimator: str) -> Results:
    """A risky stratum often has no right link in its audit, and then says nothing about b."""
    links = model.links
    size = links.blocks.size[links.blocks.code]
    hopeless = ~links.rates.reviewed & (size > 1) & (links.rates.right * size <= 1 + 1e-9)
    results = model.with_links(links.take(~hopeless)).fit(estimator)
    if not hopeless.any():
        return results
    return results.with_note(
        f"{hopeless.sum():,} links were left out, being no more likely right than a random partner."
    )


def _require_correctable(estimator: str, precision: Interval) -> None:
    if estimator in _NOT_FOR_RELEASES:
        raise InputError(f"{estimator} cannot be used in a release. {_NOT_FOR_RELEASES[estimator]}")
    if precision.estimate is None or precision.low is None:
        raise InputError("Too few links were reviewed to estimate precision, so none is corrected.")
    if precision.low < LEAST_PRECISION:
        raise InputError(
            f"Precision is too low to correct: it is {precision.estimate:.2f}, with a lower "
            f"limit of {precision.low:.2f}. Under one half, a corrected fit stays biased and "
            "its interval does not hold. Raise the linker's threshold, or review more links."
        )


def _diagnostic(
    model: Model, corrected: Results, shown: list[str], minimum_cell: int
) -> Diagnostic:
    tests, line = corrected.diagnostic, corrected.false_line
    if line is None or tests["confirmed_false"] < minimum_cell:
        reading = "Too few links were confirmed false to show how false links behave."
        return Diagnostic(confirmed_false=tests["confirmed_false"], reading=reading)
    p_values = (tests["unrelated"]["p_value"], tests["harmless"]["p_value"])
    sloped, differs = (p is not None and p < _SIGNIFICANCE for p in p_values)
    among_false = shown_terms(model, minimum_cell, among=model.links.rates.false)
    false_line = line.coefficients(set(among_false) & set(shown))
    return Diagnostic(**tests, reading=_READINGS[sloped, differs], false_line=false_line)


def _sensitivity(
    model: Model, corrected: Results, precision: Interval, shown: list[str]
) -> list[AtPrecision]:
    """The corrected fit at each limit of precision's interval, and at its estimate."""
    points = []
    for value in sorted(filter(None, {precision.low, precision.estimate, precision.high})):
        rates = shift_rates(model.links.rates, value - (precision.estimate or value))
        moved = model.with_links(replace(model.links, rates=rates))
        with suppress(InputError):
            fit = corrected if rates is model.links.rates else moved.fit(corrected.estimator)
            points.append(AtPrecision(precision=value, estimates=dict(fit.params[shown])))
    return points
