"""Text as offices save it: UTF-8, Excel's UTF-16, or one of Windows' code pages."""

import codecs
import io
import re
from itertools import filterfalse, islice
from pathlib import Path

import chardet

from linkqa.core.errors import InputError

_CODE_PAGES = {"cp1252": 7, "cp1250": 4, "cp1251": 1}
"""Western, Central European and Cyrillic, each with the weight of its score.

Spanish names score almost as well as Hungarian, and Italian ones as Bulgarian. Text that really
is Central European or Cyrillic wins by far.
"""
_WORD = re.compile(rb"[A-Za-z\x80-\xff]+")
_LINES = 2000


def code_page(name: str) -> str:
    """Python's name for the encoding that a user named. Raises InputError if there is none."""
    try:
        chardet.detect(b"", include_encodings=["utf-8", name])
        return codecs.lookup(name).name
    except (LookupError, ValueError):
        raise InputError(
            f"{name!r} is not an encoding. Name one such as cp1250, cp1251 or iso-8859-2."
        ) from None


def recognise_text(data: bytes, path: Path) -> str:
    """The text of a small file, from its bytes. An error names it by `path`."""
    try:
        return data.decode(recognise_encoding(data)).removeprefix("\ufeff")
    except UnicodeDecodeError:
        raise InputError(f"{path.name} mixes text encodings. Save it again as UTF-8.") from None


def recognise_encoding(data: bytes, named: str | None = None) -> str:
    """Choose the encoding of a text.

    Args:
        data: The text's bytes, or its opening.
        named: The code page to take if the text is not Unicode, in place of a guess.

    Returns:
        Python's name for the encoding.
    """
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    # Only lines with accents tell encodings apart, and in a table they may be few and far down.
    lines = io.TextIOWrapper(io.BytesIO(data), "latin-1")
    accented = "".join(islice(filterfalse(str.isascii, lines), _LINES)).encode("latin-1")
    candidates = [named] if named else list(_CODE_PAGES)
    guesses = chardet.detect_all(
        b"".join(word.lower() + b" " for word in _WORD.findall(accented)),
        ignore_threshold=True,
        include_encodings=["utf-8", *candidates],
        no_match_encoding=candidates[0],
    )
    scores = {codecs.lookup(g["encoding"] or "utf-8").name: g["confidence"] for g in guesses}
    return max(scores, key=lambda name: scores[name] * _CODE_PAGES.get(name, 1))
