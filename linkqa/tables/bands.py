"""Bands of a number. Each includes its lower edge, and the lowest and highest are open-ended."""

from collections.abc import Sequence


def band_label(edges: Sequence[str], first: int, last: int, *, top: str = "and over") -> str:
    """Name a run of neighbouring bands.

    Args:
        edges: The edges between all the bands, in ascending order and as they are to be written.
        first: The run's lowest band. Band 0 is below the first edge.
        last: Its highest band, which is `first` for one band alone.
        top: The words after the edge of a run that has no upper end.

    Returns:
        The label. With edges at 18 and 65 there are three bands:

    >>> [band_label(["18", "65"], band, band) for band in range(3)]
    ['under 18', '18 to under 65', '65 and over']
    """
    if last == len(edges):
        return f"{edges[first - 1]} {top}" if first else "any value"
    return f"{edges[first - 1]} to under {edges[last]}" if first else f"under {edges[last]}"
