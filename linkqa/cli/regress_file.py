"""Regression on a linked file whose error rates came from someone else's audit."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from linkqa.core.errors import InputError
from linkqa.frame.preview import read_linked_file
from linkqa.regression.equations.cox import Ties
from linkqa.regression.estimators.registry import estimator_name
from linkqa.regression.formulas.formula import parse_formula
from linkqa.regression.linkage import Linkage, PerLink
from linkqa.regression.model import Model
from linkqa.regression.publishing.disclosure import publishable_terms
from linkqa.regression.publishing.side_by_side import fit_side_by_side
from linkqa.regression.results import describe_rows, describe_tests
from linkqa.results.regression import FileRegression
from linkqa.tables.numbers import parse_number

_PRECISION, _AUDITED, _RECALL, _MATCHES = "(precision)", "(audited)", "(recall)", "(matches)"


@dataclass(frozen=True, kw_only=True)
class FileLinkage:
    """The options of `linkqa regress` that describe the linkage. A rate is a number or a column."""

    precision: str | None = None
    error_rate: str | None = None
    audited: str | None = None
    known_rates: bool = False
    rates: Path | None = None
    block: str | None = None
    stratum: str | None = None
    verdict: str | None = None
    recall: str | None = None
    matches: str | None = None
    linked: str | None = None
    links_only: bool = False

    def __post_init__(self) -> None:
        ways = [way for way in (self.precision, self.error_rate, self.rates) if way is not None]
        if len(ways) > 1 or not (ways or self.verdict):
            raise InputError(
                "Say how often links are right with one of --precision, --error-rate and --rates, "
                "or give an audit's verdicts with --verdict."
            )
        if self.rates and not (self.stratum or self.block):
            raise InputError("--rates needs --block or --stratum, to say which rate is each row's.")
        if self.known_rates and self.audited:
            raise InputError("Give --audited or --known-rates, not both.")
        if ways and not (self.rates or self.audited or self.known_rates):
            raise InputError(
                "Give --audited, the number of links checked for each rate, so that the standard "
                "errors allow for the audit. If the rates are exact, say --known-rates."
            )
        if self.recall and not (self.matches or self.known_rates):
            raise InputError(
                "Give --matches, the number of true matches checked for each recall, so that the "
                "standard errors allow for that audit. If the rates are exact, say --known-rates."
            )


def fit_file(
    path: Path,
    formula: str,
    given: FileLinkage,
    *,
    family: str = "gaussian",
    estimators: Sequence[str] = (),
    population: Path | None = None,
    minimum_cell: int = 10,
    cluster: str | None = None,
    ties: Ties = "breslow",
    encoding: str | None = None,
) -> FileRegression:
    """Naive, corrected and robust fits and any others named, in the form that a release keeps."""
    parsed, extra = parse_formula(formula), [estimator_name(name) for name in estimators]
    groups = dict.fromkeys(filter(None, (given.block, given.stratum, cluster)), True)
    values: tuple[str | None, ...] = (
        given.precision,
        given.error_rate,
        given.audited,
        given.verdict,
    )
    values += (given.recall, given.matches, given.linked)
    numbers = {value: False for value in values if value and _number(value) is None}
    data = read_linked_file(path, groups | parsed.columns() | numbers, encoding=encoding)
    register = None
    if population is not None:
        needed = dict.fromkeys(filter(None, [given.block]), True) | parsed.columns(response=False)
        register = read_linked_file(
            population, needed, optional=parsed.response.columns(), encoding=encoding
        )
    data, linkage = _with_rates(data, given, encoding)
    model = Model(
        formula,
        data,
        linkage,
        family=family,
        population=register,
        minimum_cell=minimum_cell,
        cluster=cluster,
        ties=ties,
    )
    fitted, shown = (
        fit_side_by_side(model, extra, model.fit),
        publishable_terms(model, minimum_cell),
    )
    return FileRegression(
        **dict(fitted.details(shown)),
        refusals=fitted.refusals,
        fits=fitted.fits(shown),
        estimators=fitted.estimators,
        diagnostics={
            name: fit.diagnostic for name, fit in fitted.results.items() if fit.diagnostic
        },
    )


def describe(fitted: FileRegression) -> str:
    """The fits as text for a terminal."""
    blocks = [f"{fitted.formula}\n{describe_rows(fitted.rows, fitted.dropped, fitted.unit)}"]
    if fitted.withheld_terms:
        blocks.append(f"Terms withheld for describing too few rows: {fitted.withheld_terms}.")
    for name, terms in fitted.fits.items():
        table = pd.DataFrame(map(dict, terms.values()), [_printable(term) for term in terms])
        title = fitted.title(name)
        lines = [
            title if name == fitted.estimators[name] else f"{title}, by {fitted.estimators[name]}",
            table.to_string(float_format="{:.6g}".format),
            *fitted.notes.get(name, ()),
            *describe_tests(fitted.diagnostics.get(name, {})),
        ]
        blocks.append("\n".join(lines))
    return "\n\n".join(blocks)


def _printable(label: str) -> str:
    """A category's label must not reach the terminal as a control sequence."""
    return "".join(character if character.isprintable() else " " for character in label)


def _with_rates(
    data: pd.DataFrame, given: FileLinkage, encoding: str | None
) -> tuple[pd.DataFrame, Linkage]:
    precision, audited = _per_link(given.precision), _per_link(given.audited)
    recall, matches = _per_link(given.recall), _per_link(given.matches)
    if (error_rate := _per_link(given.error_rate)) is not None:
        precision = 1 - error_rate if isinstance(error_rate, float) else _PRECISION
        if isinstance(error_rate, str):
            data = data.assign(**{_PRECISION: 1 - _numeric(data[error_rate])})
    if given.rates is not None:
        needs_sizes = audited is None and not given.known_rates
        rates = _rates_of_rows(
            given.rates, data[given.stratum or given.block], needs_sizes, encoding
        )
        data, precision = data.assign(**rates), _PRECISION
        audited = _AUDITED if needs_sizes else audited
        recall = _RECALL if recall is None and _RECALL in rates else recall
        matches = _MATCHES if matches is None and _MATCHES in rates else matches
    return data, Linkage(
        precision=precision,
        audited=audited,
        variance=0.0 if given.known_rates else None,
        stratum=given.stratum,
        block=given.block,
        verdict=given.verdict,
        recall=recall,
        matches=None if given.known_rates else matches,
        linked=given.linked,
        links_only=given.links_only,
    )


def _rates_of_rows(
    path: Path, groups: "pd.Series[str]", needs_sizes: bool, encoding: str | None
) -> dict[str, "pd.Series[float]"]:
    key = str(groups.name)
    columns = {"precision": _PRECISION} | ({"audited": _AUDITED} if needs_sizes else {})
    as_labels = not pd.api.types.is_numeric_dtype(groups)
    wanted = {key: as_labels} | dict.fromkeys(columns, False)
    optional = {"recall": False, "matches": False}
    rates = read_linked_file(path, wanted, optional=optional, encoding=encoding).set_index(key)
    columns |= {name: f"({name})" for name in optional if name in rates}
    if not rates.index.is_unique:
        raise InputError(f"{path.name} lists a {key} twice. Keep one row for each.")
    if lacking := groups[~groups.isin(rates.index)].nunique():
        raise InputError(
            f"{path.name} has no row for {lacking:,} of the values of {key}. Add them."
        )
    return {target: groups.map(_numeric(rates[name])) for name, target in columns.items()}


def _numeric(column: "pd.Series[float]") -> "pd.Series[float]":
    if not pd.api.types.is_numeric_dtype(column):
        raise InputError(f"{column.name} must hold numbers.")
    return column


def _per_link(option: str | None) -> PerLink | None:
    number = None if option is None else _number(option)
    return option if number is None else number


def _number(option: str) -> float | None:
    try:
        return parse_number(option)
    except ValueError:
        return None
