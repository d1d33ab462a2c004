"""A release's regression: naive, corrected and robust side by side, safe to publish."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from linkqa.core.arrays import Codes
from linkqa.core.errors import InputError
from linkqa.core.pairs import IDENTITY
from linkqa.regression.equations.families import FAMILIES
from linkqa.regression.estimators.registry import IGNORE_LINKAGE, SIGNED_ROWS, estimator_name
from linkqa.regression.estimators.two_lines.variance import LEAST_PRECISION
from linkqa.regression.formulas.formula import find_column, parse_formula
from linkqa.regression.linkage import Linkage
from linkqa.regression.model import Model, needs_signed_rows
from linkqa.regression.publishing.disclosure import publishable_terms, shown_terms
from linkqa.regression.publishing.side_by_side import fit_side_by_side
from linkqa.regression.rates import shift_rates
from linkqa.regression.results import Results
from linkqa.regression.signed.calibration import analyst_weights, variance_factor
from linkqa.regression.signed.from_audit import Cohort, SampledErrors, rows_from_audit
from linkqa.regression.signed.rows import LINKED, SignedRows
from linkqa.results.estimates import Interval
from linkqa.results.regression import AtPrecision, Diagnostic, Fits, RegressionDetails
from linkqa.study.regressions import Regression

VERDICTS = {"confirmed": 1.0, "found": 1.0, "false": 0.0}
BLOCK, CLUSTER = "(block)", "(cluster)"
RECORDS = ("(left record)", "(right record)")
"""Columns of the hand-off table, under names that no record's column can take."""

_EVERY_LINK_RIGHT = Linkage(precision=1.0, variance=0.0, records=RECORDS, shared_ids=True)
_AUDITED = Linkage(
    precision="(precision)",
    audited="(audited)",
    stratum="(stratum)",
    verdict="(verdict)",
    records=RECORDS,
    shared_ids=True,
)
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


@dataclass(frozen=True)
class AuditFindings:
    """What a release's audit gives its analyses.

    Args:
        reviewed: For each stratum of links, by number, how many were reviewed with a decision.
        precision: The release's estimate of precision.
        errors: The errors found, with their weights.
        one_partner: Whether a left record, and a right one, has at most one true partner.
        unlisted: The links of clusters too large to list, which no analysis sees.
    """

    reviewed: Mapping[int, int]
    precision: Interval
    errors: SampledErrors
    one_partner: tuple[bool, bool] = (True, True)
    unlisted: int = 0


def fit_release(
    regression: Regression,
    table: pd.DataFrame,
    audit: AuditFindings,
    *,
    minimum_cell: int,
    export: Callable[[pd.DataFrame], str] | None = None,
) -> Published:
    """Fit one of a study's regressions. A fit that is refused gives its reason, and others stand.

    Args:
        regression: The study's settings for it.
        table: One row a link or found match, with its ids, its review and the formula's columns.
            With `regression.records`, each unlinked record of that file has a row too.
        audit: The verdicts' findings.
        minimum_cell: The fewest records that a published term may describe.
        export: Keeps the weighted rows of a regression on every record, and returns their file.

    Returns:
        The coefficients and details, with nothing that singles out a small group.
    """
    signed = needs_signed_rows(parse_formula(regression.formula), FAMILIES[regression.family])
    fitted, details = (_fit_signed if signed or regression.records else _fit_links)(
        regression, table, audit, minimum_cell, export
    )
    if details.rows < minimum_cell:
        raise InputError(f"Too few rows: fewer than {minimum_cell} links have every value.")
    if audit.unlisted:
        dropped = details.dropped | {"unlisted": audit.unlisted}
        details = details.model_copy(update={"dropped": dropped})
    return Published(fitted, details)


def _fit_signed(
    regression: Regression,
    table: pd.DataFrame,
    audit: AuditFindings,
    minimum_cell: int,
    export: Callable[[pd.DataFrame], str] | None,
) -> Published:
    """Correct both kinds of error from the errors found."""
    as_linked, cohort = (table["review_status"] != "found").to_numpy(), None
    if regression.records:
        own = int(regression.records == "right")
        end, other = "lr"[own], "rl"[own]
        partner = [name for name in table.columns if name.casefold().endswith(f"_{other}")]
        record = table[RECORDS[own]].to_numpy(np.intp)
        confirmed = (table["review_status"] == "confirmed").to_numpy()
        cohort = Cohort(
            end, record, [*partner, RECORDS[1 - own]], audit.one_partner[own], confirmed
        )
    data, rows = rows_from_audit(table, as_linked, audit.errors, cohort)
    model = _model(regression, data, _EVERY_LINK_RIGHT, rows, minimum_cell)

    def fit(name: str) -> Results:
        estimator = estimator_name(name)
        if estimator == SIGNED_ROWS:
            _require_reviews(audit.precision)
            return replace(model.fit(estimator), corrects=audit.errors.measured)
        return model.fit(estimator)

    fitted, written = fit_side_by_side(model, regression.estimators, fit), None
    shown, kept = publishable_terms(model, minimum_cell), model.design.kept
    if export and cohort and "corrected" in fitted.results and not model.family.tabulates:
        try:
            written = export(
                _weighted_rows(model, data[kept], data[RECORDS[own]].to_numpy(np.intp)[kept])
            )
        except InputError as refusal:
            fitted.results["corrected"] = fitted.results["corrected"].with_note(str(refusal))
    details = RegressionDetails(
        **dict(fitted.details(shown)),
        refusals=fitted.refusals,
        review_status=_count_statuses(table["review_status"][kept[: len(table)]]),
        diagnostic=None,
        sensitivity=[],
        weights=written,
    )
    return Published(fitted.fits(shown), details)


def _weighted_rows(model: Model, data: pd.DataFrame, own: Codes) -> pd.DataFrame:
    """The rows that an analyst fits: ids, the formula's columns, the cluster and the weight."""
    assert model.analysis is not None
    weights = analyst_weights(model.analysis, data[LINKED].to_numpy() == 1)
    cluster = pd.factorize(own if model.clusters is None else model.clusters.code)[0]
    named = [find_column(name, data.columns) for name in model.design.coding.formula.columns()]
    columns = dict.fromkeys([*IDENTITY, LINKED, *named])
    factor = round(variance_factor(model.analysis, weights, cluster), 3)
    rows = data[list(columns)].assign(
        cluster=cluster + 1, analysis_weight=weights, variance_factor=factor
    )
    return rows[weights > 0]


def _fit_links(
    regression: Regression,
    table: pd.DataFrame,
    audit: AuditFindings,
    minimum_cell: int,
    _export: object,
) -> Published:
    """Correct false links with two lines, which is more efficient, and add the missed matches."""
    precision, linked = audit.precision, (table["review_status"] != "found").to_numpy()
    # A stratum with no review borrows the overall precision, and has the widest variance.
    known: dict[str, Any] = {
        "(precision)": table["probability_right"].fillna(precision.estimate or 1.0),
        "(audited)": table["stratum"].map(audit.reviewed).astype(float).fillna(0),
        "(stratum)": table["stratum"].fillna(-1),
        "(verdict)": table["review_status"].map(VERDICTS),
    }
    linkage = replace(_AUDITED, block=BLOCK if BLOCK in table else None)
    _, missed = rows_from_audit(table, linked, audit.errors.missed_only())
    model = _model(regression, table.assign(**known), linkage, missed, minimum_cell)
    linked = linked[model.design.kept]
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
    diagnostic, sensitivity = None, []
    if right_links := fitted.results.get("corrected"):
        corrected = fitted.results["corrected"] = _with_missed(model, right_links, audit.errors)
        diagnostic = _diagnostic(model, right_links, shown, minimum_cell)
        sensitivity = _sensitivity(model, right_links, corrected, precision, shown)
    details = RegressionDetails(
        **dict(fitted.details(shown)),
        refusals=fitted.refusals,
        review_status=_count_statuses(table["review_status"][model.design.kept]),
        diagnostic=diagnostic,
        sensitivity=sensitivity,
    )
    return Published(fitted.fits(shown), details)


def _model(
    regression: Regression, data: pd.DataFrame, linkage: Linkage, rows: SignedRows, minimum: int
) -> Model:
    return Model(
        regression.formula,
        data,
        linkage,
        family=regression.family,
        minimum_cell=minimum,
        cluster=CLUSTER if CLUSTER in data else None,
        ties=regression.ties or "breslow",
        signed=rows,
    )


def _with_missed(model: Model, right_links: Results, errors: SampledErrors) -> Results:
    if errors.measured == "false_links" or model.analysis is None:
        return right_links
    extend = partial(model.analysis.with_missed_matches, right=model.links.rates.right)
    try:
        return right_links.extended(extend, errors.measured)
    except InputError as refusal:
        return right_links.with_note(f"The missed matches could not be added. {refusal}")


def _count_statuses(statuses: "pd.Series[str]") -> dict[str, int]:
    return {str(status): int(count) for status, count in sorted(statuses.value_counts().items())}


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


def _require_reviews(precision: Interval) -> None:
    if precision.estimate is None:
        raise InputError("Too few links were reviewed to estimate precision, so none is corrected.")


def _require_correctable(estimator: str, precision: Interval) -> None:
    if estimator in _NOT_FOR_RELEASES:
        raise InputError(f"{estimator} cannot be used in a release. {_NOT_FOR_RELEASES[estimator]}")
    _require_reviews(precision)
    if (precision.low or 0) < LEAST_PRECISION:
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
    model: Model, right_links: Results, corrected: Results, precision: Interval, shown: list[str]
) -> list[AtPrecision]:
    """The corrected fit at each limit of precision's interval, and at its estimate."""
    points = []
    for value in sorted(filter(None, {precision.low, precision.estimate, precision.high})):
        rates = shift_rates(model.links.rates, value - (precision.estimate or value))
        moved = model.with_links(replace(model.links, rates=rates))
        with suppress(InputError):
            fit = right_links if rates is model.links.rates else moved.fit(corrected.estimator)
            params = corrected.params + (fit.params - right_links.params)
            points.append(AtPrecision(precision=value, estimates=dict(params[shown])))
    return points
