"""Models fitted to the release: what predicts an error, and the study's regressions."""

import math

from linkqa.core.wording import (
    Format,
    capitalised,
    count,
    counted,
    listed,
    number,
    percent,
    proportion,
    sentences,
)
from linkqa.regression.results import describe_rows
from linkqa.report import names
from linkqa.report import regression_plots as plots
from linkqa.report.blocks import Block, Heading, Section, chart
from linkqa.report.table import Column, Estimated, Table
from linkqa.results.cautions import Caution
from linkqa.results.predictors import ErrorFit
from linkqa.results.regression import FailedRegression, Fits, RegressionDetails
from linkqa.results.release import Results

_CORRECTED = {
    "false_links": "corrected allows for false links only",
    "errors_among_candidates": "corrected allows for false links, and for missed matches among the "
    "candidate pairs",
    "all_errors": "corrected allows for false links and missed matches",
}
_TABLES = {"total": "Totals", "mean": "Means", "rate": "Events per unit of time"}
_SCALES = {"cox": "Log hazard ratios"}
_RATIOS = {"cox": "Hazard ratios", "logistic": "Odds ratios", "poisson": "Rate ratios"}


def predictors(results: Results) -> Section:
    found = results.predictors
    blocks: list[Block] = [Heading("Known before this audit"), found.used.message]
    sides = {"link": found.learned.false_links, "non_link": found.learned.missed_matches}
    for side, fit in sides.items():
        if fit:
            blocks.append(Heading(f"Learned from this audit: {names.ERRORS[side]}"))
            blocks += _predictors(side, fit)
    return Section("predictors", "What predicts an error", blocks)


def regressions(results: Results) -> Section:
    blocks: list[Block] = []
    for position, (name, details) in enumerate(results.regression_details.items(), 1):
        blocks.append(Heading(name))
        if isinstance(details, FailedRegression):
            blocks.append(Caution("Not fitted.", details.error))
        else:
            stem = names.file_stem(position, name)
            blocks += _regression(results.regressions[name], details, stem)
            blocks.append(_against_the_links(details, results.links))
    return Section("regressions", "Regressions on the linked data", blocks)


def _against_the_links(details: RegressionDetails, links: int) -> str:
    """Why the rows that were fitted are not as many as the linker's links."""
    found = details.review_status.get("found", 0)
    if details.rows == links or details.unit != "links":
        return ""
    return (
        f"The linker made {counted(links, 'link')}. The fit has "
        f"{count(sum(details.review_status.values()) - found)} of them, with any that clerks found "
        f"false, and {counted(found, 'match', 'matches')} that it missed and clerks found."
    )


def _predictors(side: str, fit: ErrorFit) -> list[Block]:
    rows = [
        dict(category) | {"variable": variable.name, "times_chosen": variable.times_chosen}
        for variable in fit.variables
        if variable.in_model
        for category in variable.categories
    ]
    blocks: list[Block] = [sentences(fit.note, _discrimination(fit))]
    if rows:
        columns = [
            Column("variable", "Variable"),
            Column("label", "Category"),
            Column("times_chosen", f"Chosen, of {fit.samples} samples", count),
            Column("odds_ratio", "Odds ratio", number),
            Column("error_rate", "Error rate", percent),
        ]
        caption = f"Predictors of {names.ERRORS[side]}."
        note = "Odds ratios are against each variable's first category."
        name = f"predictors of {names.ERRORS[side]}".replace(" ", "_")
        blocks.append(Table(name, caption, columns, rows, note))
    conflicts = [f"{one.name} in {percent(one.share)}" for one in fit.conflicts if one.share]
    if conflicts:
        blocks.append(f"The two records disagree on {listed(conflicts)} of {names.SIDES[side]}.")
    return blocks


def _discrimination(fit: ErrorFit) -> str | None:
    if fit.auc is None:
        return None
    return (
        f"From {counted(fit.errors, 'error')} in {counted(fit.reviewed, 'review')}, the "
        f"cross-validated area under the ROC curve is {proportion(fit.auc, 3)} with variables "
        f"chosen afresh in each fold, and {proportion(fit.auc_of_score, 3)} with the score "
        "alone."
    )


def _regression(fits: Fits, details: RegressionDetails, stem: str) -> list[Block]:
    withheld = details.withheld_terms
    explained = [
        _explained(fit, details) for fit in ("naive", "corrected", "robust") if fit in fits
    ]
    blocks: list[Block] = [
        sentences(
            f"The model is {details.formula} ({details.family}).",
            describe_rows(details.rows, details.dropped, details.unit),
            f"Of the fits, {listed(explained)}." if explained else None,
            f"{counted(withheld, 'term is', 'terms are')} withheld, for resting on too few records."
            if withheld
            else None,
            f"Its rows, weighted for use in other software, are in {details.weights}."
            if details.weights
            else None,
        ),
        *(Caution(f"No {_fit(fit)} fit.", why) for fit, why in details.refusals.items()),
    ]
    terms = dict.fromkeys(term for fit in fits.values() for term in fit)
    if not terms:
        return blocks
    rows = [{"term": term, **{name: fit.get(term) for name, fit in fits.items()}} for term in terms]
    columns = [_fit_column(name, details, _four_digits) for name in fits]
    what, heading = (_SCALES | _TABLES).get(details.family, "Coefficients"), "Term"
    if details.family in _TABLES:
        heading = "Cell"
    caption = f"{what}, with 95% intervals."
    return [
        *blocks,
        Table(f"regression_{stem}", caption, [Column("term", heading), *columns], rows),
        *_ratios(fits, details, stem),
        *_notes(details.notes),
        *chart(
            plots.coefficient_plot(fits, what),
            "The fits side by side.",
            "A dot and a line for each row and fit. The table above has the figures.",
        ),
        details.diagnostic.reading if details.diagnostic else "",
        *chart(
            plots.false_line_plot(fits, details),
            "Right links and confirmed false links, fitted apart.",
            "Each coefficient with its interval, among right links and among false links.",
        ),
        *chart(
            plots.sensitivity_plot(fits, details),
            "How far the correction depends on the estimate of precision.",
            "Each corrected coefficient at precision's lower limit, estimate and upper limit.",
        ),
    ]


def _ratios(fits: Fits, details: RegressionDetails, stem: str) -> list[Block]:
    """The exponentials of a model's coefficients, where those are what people publish."""
    terms = dict.fromkeys(term for fit in fits.values() for term in fit)
    # With no intercept, a category's coefficient is its own level, and not a contrast.
    has_baseline = details.family == "cox" or "Intercept" in terms
    terms.pop("Intercept", None)
    if not (details.family in _RATIOS and has_baseline and terms):
        return []
    rows = [
        {"term": term, **{name: fit.get(term) and fit[term].ratio() for name, fit in fits.items()}}
        for term in terms
    ]
    columns = [Column("term", "Term"), *(_fit_column(name, details, _ratio) for name in fits)]
    caption = f"{_RATIOS[details.family]}, with 95% intervals."
    return [Table(f"ratios_{stem}", caption, columns, rows)]


def _explained(fit: str, details: RegressionDetails) -> str:
    if fit == "corrected":
        return _CORRECTED[details.errors_corrected(fit)]
    if fit == "robust":
        return "robust allows for false links and resists outliers"
    return "naive takes the linker's links for the true ones"


def _fit_column(fit: str, details: RegressionDetails, form: Format) -> Column:
    """A naive total is a count of the links as they are, and would otherwise be called exact."""
    heading = capitalised(_fit(details.title(fit)))
    if (fit, details.family) == ("naive", "total"):
        return Column(fit, heading, form, of=lambda row: row[fit].estimate)
    return Estimated(fit, heading, form)


def _notes(by_fit: dict[str, list[str]]) -> list[str]:
    """Each note once, with the fits that it applies to."""
    fits_of: dict[str, list[str]] = {}
    for fit, notes in by_fit.items():
        for note in notes:
            fits_of.setdefault(note, []).append(_fit(fit))
    return [f"{capitalised(listed(fits))}: {note}" for note, fits in fits_of.items()]


def _fit(name: str) -> str:
    return name.replace("_", " ")


def _four_digits(value: float | None) -> str:
    return number(value, 4)


def _ratio(value: float | None) -> str:
    """Near 1, it takes more digits to show two of the difference.

    >>> _ratio(1.4321), _ratio(1.0000213)
    ('1.432', '1.000021')
    """
    if value is None or value == 1:
        return number(value)
    return number(value, min(max(4, 2 - math.floor(math.log10(abs(value - 1)))), 10))
