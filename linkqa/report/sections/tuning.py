"""What to change in the linker: its passes, its threshold and its scores."""

from linkqa.breakdowns.scores import ROUND_PROBABILITIES
from linkqa.core.wording import (
    count,
    counted,
    interval,
    listed,
    number,
    percent,
    proportion,
    sentences,
    signed,
)
from linkqa.report import charts, names
from linkqa.report.blocks import Block, Section, chart
from linkqa.report.sections.groups import group_table
from linkqa.report.table import Column, Estimated, Table
from linkqa.results.breakdowns import Calibration, Threshold
from linkqa.results.estimates import measure_title
from linkqa.results.release import Results


def passes(results: Results) -> Section:
    breakdowns = results.breakdowns
    blocks: list[Block] = []
    if rows := breakdowns.passes:
        columns = [
            Column("category", "Pass"),
            Column("links", "Links", count),
            Column("reviewed_links", "Reviewed", count),
            Column("found_false", "Found false", count),
            Estimated("false_links", "False links", count),
            Estimated("true_links"),
            Estimated("estimates.precision", "Precision"),
        ]
        caption = "False links by the pass that made them, with 95% intervals."
        blocks.append(group_table("passes", caption, columns, rows, results))
    if rows := breakdowns.match_keys:
        columns = [
            Column("category", "Match key"),
            Column("links", "Links", count),
            Column("non_links", "Non-links", count),
            Estimated("false_links", "False links", count),
            Estimated("missed_matches", "Missed matches", count),
            Estimated("estimates.precision", "Precision"),
            Estimated("estimates.recall", measure_title("recall")),
        ]
        caption = "Errors by the blocking rule that proposed the pair, with 95% intervals."
        blocks.append(group_table("match_keys", caption, columns, rows, results))
    if blocks:
        lead = (
            "Risky pairs are reviewed most, so the share found false among a pass's reviews "
            "is not its error rate. These estimates weight each review by its stratum."
        )
        blocks.insert(0, sentences(_worst_pass(results), lead))
    return Section("passes", "Passes and match keys", blocks)


def thresholds(results: Results) -> Section:
    rows = results.breakdowns.thresholds
    if len(rows) < 2 or not results.reviewed:
        return Section("thresholds", "Thresholds", [])
    best = _best(rows)
    if results.own_scale:
        shown, scale = list[Threshold | None](rows), [Column("score", "Score", _score)]
    else:
        rounds = [row for row in rows if row.probability in ROUND_PROBABILITIES]
        shown = [*rounds, best] if len(rounds) > 2 else [*rows[:: len(rows) // 8 + 1], best]
        scale = [
            Column("probability", "Probability", _probability),
            Column("weight", "Weight", signed),
        ]
    table = Table[Threshold](
        "thresholds",
        "Accuracy at other thresholds, with 95% intervals.",
        [
            *scale,
            Column("links", "Links", count),
            Estimated("false_links", "False links", count),
            Estimated("missed_matches", "Missed matches", count),
            Estimated("estimates.precision", "Precision"),
            Estimated("estimates.recall", measure_title("recall")),
            Estimated("estimates.f", measure_title("f")),
        ],
        rows,
        note="The row in bold has the highest estimated F." if best else "",
        show=lambda row: row in shown,
        stress=lambda row: row is best,
    )
    rule = sentences(
        "These figures are for a plain threshold: every scored pair at or above it is a link, and "
        "no other. Unscored pairs keep their decision, and nothing resolves a record linked twice.",
        "Pairs in the cut-off stay non-links." if results.cut_off.size else None,
        "With links only, a threshold can remove links but add none."
        if results.non_links is None
        else None,
        "The pairs look cut, so missed matches are only those among the pairs that were kept."
        if results.pairs_cut
        else None,
    )
    figure = chart(
        charts.thresholds(results),
        "Accuracy across thresholds. Each band joins 95% intervals that hold point by point.",
        "Curves of accuracy against the threshold. The next table has points from them.",
    )
    return Section("thresholds", "Thresholds", [_advice(results, best), rule, *figure, table])


def calibration(results: Results) -> Section:
    rows = results.breakdowns.calibration
    if not results.reviewed:
        return Section("calibration", "Calibration", [])
    if results.own_scale:
        return Section("calibration", "Scores", [_own_scale(results)])
    if not rows:
        unscored = "No pair has a score, so neither thresholds nor calibration can be assessed."
        return Section("calibration", "Scores", [unscored])
    table = Table[Calibration](
        "calibration",
        "True matches by the linker's match probability, with 95% intervals.",
        [
            Column("probability", "Match probability", of=_range),
            Column("pairs", "Pairs", count),
            Column("reviewed", "Reviewed", count),
            Estimated("matches", "Share that are true matches", lambda x: proportion(x, 4)),
            Column("scores_are", "The scores are"),
        ],
        rows,
        note=sentences(
            "Scores are called too high or too low where the whole interval lies outside their "
            "range. A match weight is read as the log odds of a match.",
            "A range with no review has limits, but no share."
            if not all(row.reviewed for row in rows)
            else None,
            _left_out(results),
        ),
        stress=lambda row: row.scores_are is not None,
    )
    figure = chart(
        charts.calibration(results),
        "Calibration: well calibrated scores have each dot inside its grey range.",
        "The share of true matches in each range of probability. The next table has the figures.",
    )
    return Section("calibration", "Calibration", [_miscalibrated(results), *figure, table])


def _left_out(results: Results) -> str | None:
    """Why the ranges hold fewer pairs than the linkage has."""
    cut_off, rows = results.cut_off.size, results.breakdowns.calibration
    unscored = sum(row.population for row in results.strata) - sum(r.pairs for r in rows)
    sizes = {"in the cut-off": cut_off, "with no score": unscored}
    parts = [f"{counted(size, 'pair')} {which}" for which, size in sizes.items() if size]
    return f"The ranges leave out {listed(parts)}." if parts else None


def _range(row: Calibration) -> str:
    return f"{row.probability_from:g} to {row.probability_to:g}"


def _probability(value: float | None) -> str:
    return proportion(value).rstrip("0")


def _score(value: float | None) -> str:
    return f"{value:,.12g}".replace("-", "\N{MINUS SIGN}")


def _own_scale(results: Results) -> str:
    return sentences(
        "The study names the score as a weight, but its values are not those of log odds."
        if results.recorded.columns.weight
        else None,
        "The score is on a scale of its own. Only its order is used, and it claims no chance of a "
        "match that the reviews could check.",
    )


def _worst_pass(results: Results) -> str | None:
    rows = results.breakdowns.passes
    false_links = [n for row in rows if (n := row.false_links.estimate) is not None]
    if len(rows) < 2 or len(false_links) < len(rows) or not any(false_links):
        return None
    worst = rows[false_links.index(max(false_links))]
    return (
        f"The pass {names.quoted(worst.category)} made "
        f"{percent(worst.links / results.links)} of the links, and an estimated "
        f"{percent(max(false_links) / sum(false_links))} of the false ones."
    )


def _best(rows: list[Threshold]) -> Threshold | None:
    known = [row for row in rows if (f := row.estimates.get("f")) and f.estimate is not None]
    return max(known, key=lambda row: row.estimates["f"].estimate or 0, default=None)


def _advice(results: Results, best: Threshold | None) -> str:
    present = results.f
    if best is None or present is None or present.estimate is None:
        return ""
    found = best.estimates["f"]
    verdict = "The intervals overlap, so this sample does not show either to be better."
    if (found.low or 0) > (present.high or 0):
        verdict = "That threshold would do better, though picking the best of many flatters it."
    elif (found.high or 0) < (present.low or 0):
        verdict = "No plain threshold does as well as the present decision."
    if results.own_scale:
        threshold = f"a score of {_score(best.score)}"
    else:
        chance = _probability(best.probability)
        threshold = f"a match weight of {number(best.weight)} (probability {chance})"
    return (
        f"The best threshold tried is {threshold}. Its F among candidate pairs is "
        f"{interval(found)}, against {interval(present)} for the present links. {verdict}"
    )


def _miscalibrated(results: Results) -> str:
    rows = results.breakdowns.calibration
    said = [
        f"{verdict} at probabilities of {listed(ranges)}"
        for verdict in ("too high", "too low")
        if (ranges := [_range(row) for row in rows if row.scores_are == verdict])
    ]
    return sentences(
        f"The linker's scores are {'; and '.join(said)}."
        if said
        else "No range of scores is clearly miscalibrated.",
        "Only links were given, and they are likelier to match than other pairs of the same score."
        if results.non_links is None
        else None,
        "The estimates in this report hold whether or not the scores are calibrated.",
    )
