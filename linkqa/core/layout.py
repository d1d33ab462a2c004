"""Text as it is laid out in a terminal."""

from collections.abc import Iterable, Sequence


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    """Rows of text as aligned lines."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "   ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def paragraphs(blocks: Iterable[Sequence[str]]) -> str:
    """Blocks of lines, with a blank line between those that have any."""
    return "\n\n".join("\n".join(block) for block in blocks if block)


def linkage_size(links: int, non_links: int | None, cut_off: int) -> str:
    others = "no" if non_links is None else f"{non_links:,}"
    return f"{links:,} links and {others} non-links; {cut_off:,} in the cut-off stratum."
