"""The estimates in full, and the strata that they are built from."""

from typing import NamedTuple

from linkqa.core.wording import count, counted, cv, number, percent, proportion, sentences
from linkqa.report import charts, names
from linkqa.report.blocks import Block, Section, chart
from linkqa.report.shown import shown_intervals, with_intervals
from linkqa.report.sums import against_the_headline
from linkqa.report.table import Column, Estimated, Table
from linkqa.results.estimates import (
    TARGET_NAMES,
    EstimatedMeasure,
    EstimatedTotal,
    OutsideEstimates,
    SampleEstimates,
    StratumEstimate,
    measure_title,
)
from linkqa.results.release import Results


class _Named(NamedTuple):
    """A figure, with its best and worst cases where verdicts in doubt set them apart."""

    name: str
    estimate: EstimatedMeasure | EstimatedTotal
    best_case: float | None
    worst_case: float | None


class _Rate(NamedTuple):
    estimate: float | None
    low: float | None
    high: float | None
    se: float | None


def estimates(results: Results) -> Section:
    marks = " A bar marks what the gate requires." if results.gate else ""
    return Section(
        "estimates",
        "Estimates",
        [
            *chart(
                charts.headline(results),
                f"Estimates, {with_intervals(results)}.{marks}",
                "A dot and a line for each measure. The next table has the same figures.",
            ),
            measures_table(results),
            _totals(results),
            _target(results),
        ],
    )


def strata(results: SampleEstimates) -> Section:
    rows = results.strata
    table = Table[StratumEstimate](
        "strata",
        "The sample by stratum, riskiest first.",
        [
            Column("name", "Stratum", of=lambda row: names.stratum_name(row, results)),
            Column("pairs", "Side", of=lambda row: names.SIDES[row.side]),
            Column("stratum"),
            Column("population", "Pairs", count),
            Column("issued"),
            Column("reviewed", "Reviewed", count),
            Column(
                "follow_ups",
                "Follow-ups" if any(r.follow_ups for r in rows) else "",
                count,
                of=lambda row: row.follow_ups or 0,
            ),
            Column("errors", "Errors found", count),
            Column("unsure", "Unsure" if any(row.unsure for row in rows) else "", count),
            Column("weight", "Weight", number),
            Estimated("error_rate", "Error rate", percent, of=_error_rate),
            Estimated("estimated_errors", "Estimated errors", count, of=lambda row: row.total),
            Column("sets_upper_limit"),
        ],
        rows,
        note=sentences(
            "An error is a false link among links, and a missed match among non-links. The weight "
            "is the pairs that one review stands for. A row in bold has its side's largest weight.",
            "A stratum that links rule out needs no sample: its errors are estimated from the "
            "follow-ups, which are the pairs reviewed behind each false link that was found."
            if any(row.owned for row in rows)
            else None,
            "No sample is drawn from the faintest pairs of unlinked records: the record search "
            "covers those."
            if any(row.faint for row in rows)
            else None,
            against_the_headline(results),
        ),
        stress=lambda row: row.sets_upper_limit,
    )
    blocks: list[Block] = [
        "Each stratum is sampled at its own rate. A stratum in which no error was found still adds "
        "uncertainty, the more so the more pairs each of its reviews stands for. The strata's "
        "limits do not add up to the total's, since they would rarely all be reached at once.",
        sentences(
            *(_widest(row, results) for row in rows if row.sets_upper_limit and row.reviewed)
        ),
        *chart(
            charts.strata(results),
            sentences(
                "Where the errors are, and where the uncertainty is: estimates with 95% intervals.",
                f"Only the {charts.MOST_ROWS} strata with the highest limits are drawn."
                if len(rows) > charts.MOST_ROWS
                else None,
            ),
            "A dot and a line for each stratum. The next table has the same figures.",
        ),
        table,
    ]
    return Section("strata", "Strata", blocks)


def measures_table(results: Results | OutsideEstimates) -> Table[_Named]:
    found, shown = names.estimates_in_order(results), shown_intervals(results)
    by_title = {measure_title(name): one.interval for name, one in shown.items()}
    # The CSV keeps its 95% limits, and has the stricter ones that the page shows beside them.
    stricter = results.gate is not None and results.gate.look > 1
    return Table(
        "estimates",
        f"Accuracy, {with_intervals(results)}.",
        [
            Column("measure", "Measure", of=lambda row: row.name),
            Estimated("estimate", "" if stricter else "Estimate"),
            *[Estimated[_Named]("shown", "Estimate", of=lambda row: by_title[row.name])] * stricter,
            Column("estimate.se", "Standard error", cv),
            Column("estimate.cv", "cv", cv),
            Column("estimate.error_cv", "cv of its error", cv),
            Column("best_case", "Best case", proportion),
            Column("worst_case", "Worst case", proportion),
        ],
        [_named(measure_title(name), one) for name, one in found.items()],
        note="The cv is the standard error over the estimate, and the cv of its error is the "
        "standard error over one minus the estimate. An interval can be wider than standard "
        "errors suggest, as it allows for errors in strata where the sample found few or none.",
        intervals="Interval" if stricter else "95% interval",
    )


def _totals(results: Results) -> Table[_Named]:
    totals = results.totals
    among = "the pairs that were kept" if results.pairs_cut else "candidate pairs"
    counts = {
        "True links": totals.true_links,
        "False links": totals.false_links,
        f"Missed matches among {among}": totals.missed_matches,
        f"Missed matches {names.outside(results)}": results.search.lost if results.search else None,
    }
    return Table(
        "totals",
        f"The counts behind those measures, for {counted(results.links, 'link')}"
        + (f" and {counted(results.non_links, 'non-link')}." if results.non_links else "."),
        [
            Column("count", "Count", of=lambda row: row.name),
            Estimated("estimate", "Estimate", count),
            Column("estimate.se", "Standard error", cv),
            Column("estimate.cv", "cv", cv),
            Column("best_case", "Best case", count),
            Column("worst_case", "Worst case", count),
        ],
        [_named(name, one) for name, one in counts.items() if one],
    )


def _named(name: str, found: EstimatedMeasure | EstimatedTotal) -> _Named:
    in_doubt = found.best_case != found.worst_case
    return _Named(name, found, *((found.best_case, found.worst_case) if in_doubt else (None, None)))


def _error_rate(row: StratumEstimate) -> _Rate:
    return _Rate(row.rate, row.rate_low, row.rate_high, row.rate_se)


def _target(results: Results) -> str:
    target = results.target
    aim = "The design had a fixed budget and no target."
    if target.target_cv is not None:
        aim = (
            f"The sample's own target, a cv of {target.target_cv:g} on "
            f"{TARGET_NAMES[target.measure]}, was {'reached' if target.met else 'not reached'}"
            + ("." if target.error_cv is None else f": it is {number(target.error_cv)}.")
        )
    reason = "an operator closed the release" if results.closed else results.stop_reason
    issued = sum(row.issued + (row.follow_ups or 0) for row in results.strata)
    unreturned = issued - results.reviewed
    return sentences(
        aim,
        f"Reviewing took {counted(results.round, 'round')} and {count(issued)} of a budget of "
        f"{counted(target.budget, 'pair')}.",
        f"Of those, {count(results.reviewed)} came back and {count(unreturned)} did not."
        if unreturned > 0
        else None,
        f"It stopped because {reason}.",
    )


def _widest(row: StratumEstimate, results: SampleEstimates) -> str:
    return (
        f"The upper limit for {names.ERRORS[row.side]} is set by the stratum "
        f"{names.quoted(names.stratum_name(row, results))}, where each "
        f"review stands for {number(row.weight)} pairs."
    )
