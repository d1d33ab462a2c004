"""Errors crowd at the risky end of a ranking, so bands are narrow there and wide in the tail."""

GROWTH = 2
MOST_BANDS = 12
SMALLEST_BAND = 30


def band_edges(size: int, *, smallest: int = SMALLEST_BAND) -> tuple[int, ...]:
    """The upper edges of the bands of `size` ranked pairs, riskiest band first.

    With ranks counted from 1, band k holds the ranks above edge k - 1, up to and including edge k.
    The last edge is `size`, and an empty group has no bands.

    >>> band_edges(1000)
    (31, 62, 125, 250, 500, 1000)
    """
    if size <= 0:
        return ()
    edges = [size]
    while len(edges) < MOST_BANDS and edges[-1] // GROWTH >= smallest:
        edges.append(edges[-1] // GROWTH)
    return tuple(reversed(edges))
