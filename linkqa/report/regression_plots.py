"""Figures of a release's regression, drawn from its results alone."""

import math
import textwrap
from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from linkqa.results.regression import Fits, RegressionDetails

MAX_PANELS = 12

_COLUMNS = 3
_COLOURS = {"naive": "#6b6b6b", "corrected": "#0072b2", "robust": "#009e73", "false": "#d55e00"}
_OTHER = "#7b5aa6"


def coefficient_plot(fits: Fits, what: str = "Coefficients") -> Figure:
    """Each term's estimate and 95% interval under every fit, on an axis of its own."""
    colours = {name: _COLOURS.get(name, _OTHER) for name in fits}
    return _intervals(fits, colours, f"{what} with 95% intervals")


def false_line_plot(fits: Fits, details: RegressionDetails) -> Figure | None:
    """The false links' line against the right links' line and against no slope."""
    false_line = details.diagnostic.false_line if details.diagnostic else None
    if not false_line:
        return None
    lines = {
        "right links": {term: fits["corrected"][term] for term in false_line},
        "false links": false_line,
    }
    colours = dict(zip(lines, (_COLOURS["corrected"], _COLOURS["false"]), strict=True))
    title = "How false links behave: random partners would have slopes of zero"
    return _intervals(lines, colours, title, show_zero=True)


def sensitivity_plot(fits: Fits, details: RegressionDetails) -> Figure | None:
    """The corrected estimates as precision moves across its interval."""
    points = details.sensitivity
    if len(points) < 2:
        return None
    title = "The corrected fit across precision's interval (band: its 95% interval)"
    figure, panels = _panels(list(points[0].estimates), title, height=1.9)
    precisions = [point.precision for point in points]
    for term, axes in panels.items():
        corrected, estimates = fits["corrected"][term], [p.estimates[term] for p in points]
        colour = _COLOURS["corrected"]
        axes.axhspan(corrected.low, corrected.high, color=colour, alpha=0.12, linewidth=0)
        axes.plot(precisions, estimates, "o-", color=colour, markersize=4, label="corrected")
        if "naive" in fits:
            naive = fits["naive"][term].estimate
            axes.axhline(naive, color=_COLOURS["naive"], linestyle="--", lw=1, label="naive")
        axes.set_xlabel("precision", fontsize=8)
    if panels:
        handles, labels = figure.axes[0].get_legend_handles_labels()
        figure.legend(
            handles, labels, loc="outside lower right", ncols=2, fontsize=8, frameon=False
        )
    return figure


def _intervals(
    fits: Fits, colours: Mapping[str, str], title: str, *, show_zero: bool = False
) -> Figure:
    terms = list(next(iter(fits.values())))
    figure, panels = _panels(terms, title, height=0.75 + 0.24 * len(fits))
    for number, (term, axes) in enumerate(panels.items()):
        for place, (name, fit) in enumerate(fits.items()):
            row = fit[term]
            axes.plot([row.low, row.high], [place, place], color=colours[name], lw=2)
            axes.plot([row.estimate], [place], "o", color=colours[name], markersize=5)
        low, high = axes.get_xlim()
        if (show_zero and term != "Intercept") or low < 0 < high:
            axes.axvline(0, color="#444444", linewidth=0.7, linestyle=":")
        labels = [name.replace("_", " ") if number % _COLUMNS == 0 else "" for name in fits]
        axes.set_yticks(range(len(fits)), labels, parse_math=False)
        axes.set_ylim(len(fits) - 0.4, -0.6)
    return figure


def _panels(terms: Sequence[str], title: str, *, height: float) -> tuple[Figure, dict[str, Axes]]:
    """Slopes come first: they are what linkage error attenuates."""
    shown = sorted(terms, key=lambda term: term == "Intercept")[:MAX_PANELS]
    if len(terms) > len(shown):
        title += f"\nThe first {len(shown)} of {len(terms)} terms"
    rows = max(math.ceil(len(shown) / _COLUMNS), 1)
    figure = Figure(figsize=(8, 0.5 + rows * height), layout="constrained")
    figure.suptitle(title, fontsize=10, x=0.01, ha="left")
    panels = {}
    for place, term in enumerate(shown, 1):
        axes = panels[term] = figure.add_subplot(rows, min(len(shown), _COLUMNS), place)
        # A label is the user's text, in which $ must not start mathematics.
        axes.set_title("\n".join(textwrap.wrap(term, 30, max_lines=3)), size=9, parse_math=False)
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=8)
        axes.ticklabel_format(useOffset=False)
        axes.locator_params(nbins=4)
    return figure, panels
