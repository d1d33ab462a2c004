"""Text as offices save it: UTF-8, Excel's UTF-16, or Windows' Western code page."""

from pathlib import Path

from charset_normalizer import CharsetMatch, from_bytes

from linkqa.errors import InputError


def recognise_text(data: bytes, path: Path) -> CharsetMatch:
    """The reading of bytes from `path`: `str()` gives the text and `.encoding` its encoding."""
    # Left to choose among all code pages, the library takes short lists of Western names for
    # Baltic or Chinese. Ids and scores are not prose, so it samples nothing for plausibility
    # either: the first candidate that decodes the whole wins.
    match = from_bytes(
        data,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        steps=1,
        chunk_size=0,
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise InputError(
            f"{path.name} is not UTF-8, UTF-16 or Windows-1252 text. Save it again as UTF-8."
        )
    return match
