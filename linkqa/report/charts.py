"""The report's figures, from a release's results. Each is None where there is nothing to draw."""

import math

import numpy as np
from matplotlib.figure import Figure

from linkqa.report import names
from linkqa.report.canvas import (
    BLUE,
    FONT_SIZE,
    GREEN,
    GREY,
    GRID,
    ORANGE,
    canvas,
    estimate_and_limits,
    interval_rows,
    plain,
    within_unit,
)
from linkqa.report.shown import shown_intervals
from linkqa.results.estimates import (
    MEASURE_NAMES,
    MeasureName,
    OutsideEstimates,
    SampleEstimates,
    measure_title,
)
from linkqa.results.release import Results

MOST_ROWS = 44
MOST_RELEASES = 12
_SIDES: tuple[MeasureName, ...] = ("precision", "recall")
_FOLLOWED: tuple[MeasureName, ...] = (*_SIDES, "recall_overall")
_LINES = {
    "precision": (BLUE, "-", "o"),
    "recall": (ORANGE, "--", "s"),
    "recall_overall": (GREY, ":", "D"),
    "f": (GREEN, "-.", "^"),
}


def headline(results: Results | OutsideEstimates) -> Figure | None:
    """Each measure with its interval, and what the gate requires of it."""
    estimates = {name: shown.interval for name, shown in shown_intervals(results).items()}
    if all(found.estimate is None for found in estimates.values()):
        return None
    figure, [axes] = canvas(0.6 + 0.28 * len(estimates))
    labels = [measure_title(name) for name in estimates]
    interval_rows(axes, list(estimates.values()), labels, [BLUE] * len(estimates))
    for judged in results.gate.measures.values() if results.gate else ():
        if judged.judged_on in estimates:
            place = list(estimates).index(judged.judged_on)
            axes.plot(judged.required, place, "|", color=ORANGE, markersize=16, mew=2)
    axes.set_xlim(within_unit(axes.get_xlim()))
    return figure


def strata(results: SampleEstimates) -> Figure | None:
    """The errors estimated in each stratum. With many strata, those that may hold most."""
    rows = [row for row in results.strata if row.reviewed]
    largest = sorted(rows, key=lambda row: -(row.total.high or 0))[:MOST_ROWS]
    rows = [row for row in rows if row in largest]
    if not rows:
        return None
    figure, [axes] = canvas(0.8 + 0.18 * len(rows))
    colours = {"link": BLUE, "non_link": ORANGE}
    labels = [f"{names.SIDES[row.side]}: {names.stratum_name(row, results)}" for row in rows]
    interval_rows(axes, [row.total for row in rows], labels, [colours[r.side] for r in rows])
    axes.set_xlim(0, max(1, axes.get_xlim()[1]))
    sides = dict.fromkeys(row.side for row in rows)
    axes.set_xlabel(
        f"Estimated {' or '.join(names.ERRORS[side] for side in sides)}", size=FONT_SIZE
    )
    return figure


def subgroups(results: Results) -> Figure | None:
    """Precision and recall in each subgroup, against the whole linkage's."""
    rows = [
        (f"{subgroup.variable}: {names.category(row.category, subgroup.pooled)}", row.estimates)
        for subgroup in results.breakdowns.subgroups
        for row in subgroup.categories
    ][:MOST_ROWS]
    whole = {
        name: one.estimate for name, one in results.estimates.items() if one.estimate is not None
    }
    shown = [
        name
        for name in MEASURE_NAMES
        if name in whole
        and name in (*_SIDES, "recall_overall")
        and all(name in row for _, row in rows)
    ]
    if not rows or not shown:
        return None
    figure, panels = canvas(0.8 + 0.2 * len(rows), len(shown))
    for axes, name in zip(panels, shown, strict=True):
        found = [estimates[name] for _, estimates in rows]
        colours = [ORANGE if one.against_rest == "lower" else BLUE for one in found]
        labels = [label for label, _ in rows] if name == shown[0] else []
        interval_rows(axes, found, labels, colours)
        axes.axvline(whole[name], color=GREY, linestyle=":", linewidth=1)
        axes.set_xlabel(measure_title(name), size=FONT_SIZE)
        axes.set_xlim(within_unit(axes.get_xlim()))
    return figure


def thresholds(results: Results) -> Figure | None:
    """Precision, recall and F at each threshold, with their bands."""
    rows = results.breakdowns.thresholds
    if len(rows) < 2:
        return None
    recall, f = results.breakdowns.judged
    drawn: list[MeasureName] = ["precision", recall, f]
    curves = {
        name: estimate_and_limits([row.estimates[name] for row in rows])
        for name in drawn
        if name == "precision" or (name in rows[0].estimates and not results.pairs_cut)
    }
    leading = curves.get(f, curves["precision"])
    if np.isnan(leading[0]).all():
        return None
    figure, [axes] = canvas(3.3)
    axis = "a match weight (log2 odds; 0 is a probability of 0.5)"
    if results.own_scale:
        axis = "the linker's own score"
    weights = np.array([row.score if results.own_scale else row.weight for row in rows], float)
    for name, (middle, low, high) in curves.items():
        colour, dashes, _ = _LINES[name.removesuffix("_overall")]
        axes.fill_between(weights, low, high, color=colour, alpha=0.16, linewidth=0)
        axes.plot(weights, middle, dashes, color=colour, label=measure_title(name))
    present = results.estimates[f if f in curves else "precision"].estimate
    if present is not None:
        label = f"{'F' if f in curves else 'Precision'} of the present links"
        axes.axhline(present, color=GREY, linestyle=":", linewidth=1.2, label=label)
    # The choice lies near the best threshold, which the curves' far ends would squeeze flat.
    best = np.nanargmax(leading[0])
    floor = 1 - max(0.01, 8 * (1 - leading[0, best]), 2 * (1 - leading[1, best]))
    if f not in curves:
        floor = float(np.nanmin(leading[1])) - 0.002
    axes.set_ylim(max(0.0, min(floor, (present or 1) - 0.002)), 1)
    visible = np.flatnonzero(leading[0] >= floor)
    axes.set_xlim(weights[max(visible[0] - 1, 0)], weights[min(visible[-1] + 1, len(rows) - 1)])
    axes.set_xlabel(f"Threshold, as {axis}", size=FONT_SIZE)
    axes.locator_params(axis="x", nbins=10)
    axes.grid(axis="y", color=GRID)
    figure.legend(loc="outside upper center", ncols=4, fontsize=FONT_SIZE, frameon=False)
    return figure


def calibration(results: Results) -> Figure | None:
    """The share of matches in each range of probability, against what the range claims."""
    rows = results.breakdowns.calibration
    middle, low, high = estimate_and_limits([row.matches for row in rows])
    if np.isnan(middle).all():
        return None
    figure, [axes] = canvas(2.9)
    places = np.arange(len(rows))
    starts, ends = np.array([(row.probability_from, row.probability_to) for row in rows]).T
    claimed = "What the scores claim"
    axes.bar(places, ends - starts, 0.6, starts, color="#d9dde3", ec="#aab1bb", label=claimed)
    axes.vlines(places, low, high, color=BLUE, linewidth=1.8)
    axes.scatter(places, middle, s=28, color=BLUE, zorder=3, label="Estimated from the reviews")
    axes.set_xticks(
        places, [f"{start:g} to\n{end:g}" for start, end in zip(starts, ends, strict=True)]
    )
    axes.set_ylim(-0.03, 1.03)
    axes.set_xlabel("The linker's match probability", size=FONT_SIZE)
    axes.set_ylabel("Share that are true matches", size=FONT_SIZE)
    figure.legend(loc="outside upper center", ncols=2, fontsize=FONT_SIZE, frameon=False)
    return figure


def trend(results: Results) -> Figure | None:
    """Precision and recall over the study's latest releases."""
    releases = results.trend.releases[-MOST_RELEASES:]
    shown = [name for name in _FOLLOWED if any(name in one.estimates for one in releases)]
    if len(releases) < 2 or not shown:
        return None
    figure, panels = canvas(2.6, len(shown))
    places = np.arange(len(releases))
    step = math.ceil(len(releases) * len(shown) / 18)
    labels = [plain(release.release, 16) for release in releases]
    crowded = max(map(len, labels)) * len(releases) * len(shown) > 70
    rotation, align = (35, "right") if crowded else (0, "center")
    for axes, name in zip(panels, shown, strict=True):
        middle, low, high = estimate_and_limits(
            [release.estimates.get(name) for release in releases]
        )
        colour, _, marker = _LINES[name]
        axes.vlines(places, low, high, color=colour, linewidth=1.8)
        axes.plot(places, middle, color=colour, marker=marker, markersize=5, lw=0.8, clip_on=False)
        axes.set_xticks(places[::-step], labels[::-step], rotation=rotation, ha=align)
        axes.set_xlim(-0.5, len(releases) - 0.5)
        axes.set_ylim(within_unit(axes.get_ylim()))
        axes.set_title(measure_title(name), size=FONT_SIZE + 1)
        axes.grid(axis="y", color=GRID)
    return figure
