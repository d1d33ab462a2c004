"""What to change in the linker: its passes, its threshold and its scores."""

from linkqa.breakdowns.thresholds import ROUND_PROBABILITIES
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
from linkqa.results.breakdowns import Calibration, StepName, Threshold
from linkqa.results.estimates import MEASURE_NAMES, MeasureName, measure_title
from linkqa.results.release import Results

_STEPS: dict[StepName | None, str] = {
    None: "These figures are for a plain threshold: every scored pair at or above it is a link, "
    "and no other.",
    "clusters": "At each threshold the records are clustered again: those that a chain of pairs "
    "at or above it joins are one cluster, and any two of its members are a link.",
    "best_first": "At each threshold rival links are resolved again: the pairs at or above it are "
    "linked best first, unless a record is already taken.",
    "best_of_both": "At each threshold rival links are resolved again: a pair at or above it is a "
    "link if none of its rivals scores higher.",
}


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
    best, step, (recall, f) = (
        _best(results),
        results.breakdowns.last_step,
        results.breakdowns.judged,
    )
    on_page: list[MeasureName] = ["precision", recall, f]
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
            Column("added"),
            Column("dropped"),
            Estimated("false_links", "False links", count),
            Estimated("missed_matches", "Missed matches" if f == "f" else "", count),
            *(
                Estimated(f"estimates.{name}", measure_title(name) if name in on_page else "")
                for name in dict.fromkeys(["precision", "recall", "f", *on_page])
            ),
            Column("better"),
        ],
        rows,
        note="The row in bold is recommended." if best and best.better else "",
        show=lambda row: row in shown,
        stress=lambda row: row is best and bool(row.better),
    )
    rule = sentences(
        _STEPS[step],
        "Unscored pairs keep their decision, and the score alone decides the others, whatever "
        "pass linked them.",
        _closest(results),
        "No records were searched, so the further links that clusters imply have limits only."
        if step == "clusters" and f == "f"
        else None,
        "Pairs in the cut-off stay non-links."
        if results.cut_off.size and step != "clusters"
        else None,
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


def _best(results: Results) -> Threshold | None:
    """The threshold with the highest estimated F, among those shown to be better if any is."""
    rows, (_, name) = results.breakdowns.thresholds, results.breakdowns.judged
    known = [row for row in rows if (f := row.estimates.get(name)) and f.estimate is not None]

    def merit(row: Threshold) -> tuple[bool, float, int]:
        changes = (row.added or 0) + (row.dropped or 0)
        return bool(row.better), row.estimates[name].estimate or 0, -changes

    # Of thresholds that give the very same links, the highest is the safest for other data.
    return max(reversed(known), key=merit, default=None)


def _advice(results: Results, best: Threshold | None) -> str:
    _, name = results.breakdowns.judged
    present = results.estimates.get(name)
    if best is None or best.better is None or present is None or present.estimate is None:
        return ""
    figures = f"{interval(best.estimates[name])}, against {interval(present)} for the present links"
    if not best.better:
        return (
            "No threshold is recommended, since this sample shows none to be better than the "
            f"present decision. The highest estimated {MEASURE_NAMES[name]} is at "
            f"{_threshold(best)}: {figures}."
        )
    return (
        f"The recommended threshold is {_threshold(best)}. Its {MEASURE_NAMES[name]} is {figures}. "
        "On the links that would change, the gain is more than sampling error, allowing for the "
        "number of thresholds tried. Picking the best of many still flatters its size."
    )


def _closest(results: Results) -> str | None:
    """How well the rule stands for the linker's own, whose code is not known."""
    rows = results.breakdowns.thresholds
    differences = [(row.added or 0) + (row.dropped or 0) for row in rows]
    row = rows[differences.index(min(differences))]
    if row.added is None:
        return None
    if not min(differences):
        return f"At {_threshold(row)} this gives exactly the present links."
    return (
        f"This comes closest to the present links at {_threshold(row)}, where it adds "
        f"{counted(row.added, 'link')} and drops {count(row.dropped)}."
    )


def _threshold(row: Threshold) -> str:
    if row.weight is None:
        return f"a score of {_score(row.score)}"
    return f"a match weight of {number(row.weight)} (probability {_probability(row.probability)})"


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
