"""What a report is made of. All text is plain: the template escapes it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from matplotlib.figure import Figure

from linkqa.report.table import Table
from linkqa.results.cautions import Caution


@dataclass(frozen=True)
class Chart:
    """A figure. `description` stands in for it where it cannot be seen."""

    kind: ClassVar = "chart"

    figure: Figure
    caption: str
    description: str


@dataclass(frozen=True)
class Heading:
    """A heading within a section."""

    kind: ClassVar = "heading"

    text: str


Block = str | Table | Chart | Heading | Caution
"""A string is a paragraph, and an empty one is left out."""


@dataclass(frozen=True)
class Section:
    """A part of the evidence. One with no blocks is left out."""

    anchor: str
    title: str
    blocks: Sequence[Block]


def chart(figure: Figure | None, caption: str, description: str) -> list[Chart]:
    """The chart, if there was anything to draw."""
    return [] if figure is None else [Chart(figure, caption, description)]
