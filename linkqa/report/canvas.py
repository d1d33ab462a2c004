"""The look that all charts share. Without pyplot, a figure leaves no global state behind."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from linkqa.report.table import is_unreliable
from linkqa.results.estimates import Interval

# From Okabe and Ito's palette, which survives colour blindness. Shapes and dashes survive print.
BLUE, ORANGE, GREEN, GREY = "#0072b2", "#d55e00", "#007a5a", "#59626d"
GRID = "#e3e6ea"
WIDTH = 8.0
FONT_SIZE = 8.5
_LONGEST_LABEL = 56


def canvas(height: float, panels: int = 1) -> tuple[Figure, list[Axes]]:
    """A figure as wide as the page, with panels side by side."""
    figure = Figure(figsize=(WIDTH, height), layout=ConstrainedLayoutEngine(wspace=0.07))
    row = [figure.add_subplot(1, panels, place + 1) for place in range(panels)]
    for axes in row:
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["left", "bottom"]].set_color(GREY)
        axes.tick_params(labelsize=FONT_SIZE, color=GREY)
        axes.ticklabel_format(useOffset=False, style="plain")
        axes.xaxis.set_major_locator(MaxNLocator(8 // min(panels, 2) + 1, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.set_axisbelow(True)
    return figure, row


def plain(text: str, longest: int = _LONGEST_LABEL) -> str:
    """A user's text as a label: one short line, in which $ starts no mathematics."""
    line = "".join(letter if letter.isprintable() else " " for letter in text)
    if len(line) > longest:
        line = f"{line[: longest // 2]}\N{HORIZONTAL ELLIPSIS}{line[1 - longest // 2 :]}"
    return line.replace("$", r"\$")


def estimate_and_limits(estimates: Sequence[Interval | None]) -> NDArray[np.float64]:
    """Three rows: the estimates, their lower limits and their upper limits. Unknown is NaN."""
    rows = [(one.estimate, one.low, one.high) if one else (None,) * 3 for one in estimates]
    return np.array(rows, dtype=float).reshape(-1, 3).T


def interval_rows(
    axes: Axes, estimates: Sequence[Interval], labels: Sequence[str], colours: Sequence[str]
) -> None:
    """A dot and a line for each estimate, from the top down. An unreliable one's dot is hollow."""
    middle, low, high = estimate_and_limits(estimates)
    places = np.arange(len(estimates))
    fills = [
        "white" if is_unreliable(found) else colour
        for found, colour in zip(estimates, colours, strict=True)
    ]
    axes.hlines(places, low, high, colors=list(colours), linewidth=1.8)
    axes.scatter(middle, places, s=26, c=fills, edgecolors=list(colours), zorder=3, clip_on=False)
    axes.set_yticks(places[: len(labels)], [plain(label) for label in labels])
    axes.tick_params(axis="y", length=0, pad=7)
    axes.set_ylim(len(estimates) - 0.4, -0.6)
    axes.grid(axis="x", color=GRID)
    axes.spines.left.set_visible(False)


def within_unit(limits: tuple[float, float]) -> tuple[float, float]:
    """An axis for a proportion, which has no ticks below 0 or above 1."""
    return max(limits[0], 0), min(limits[1], 1)
