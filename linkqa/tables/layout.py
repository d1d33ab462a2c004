"""Where the table lies in an input file, so that DuckDB need not guess.

An input may be many gigabytes. UTF-8 text is read where it is; anything else is streamed into a
UTF-8 copy that keeps the rows in their positions.
"""

import csv
import io
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

from linkqa.tables.formats import file_format, open_bytes
from linkqa.tables.header import Header, find_header, split_head
from linkqa.tables.text import recognise_encoding
from linkqa.tables.workbook import open_worksheet

MAX_WORKBOOK_BYTES = 2 * 2**30
_BLOCK = 2**20
_OPENING = 64 * 2**20
"""How much of a file, up to the end of a line, stands for a whole that may not fit in memory."""


@dataclass(frozen=True)
class Layout(Header):
    """A table in UTF-8 text at `path`, which is `source` itself or a copy of it.

    Cells are quoted with `"`, `skip` lines stand above the header, and the file is gzipped exactly
    when its name ends in `.gz`. Names may be empty or repeated, so read the columns by position.
    """

    path: Path
    delimiter: str
    skip: int


def locate(
    path: Path, expected: Sequence[str], scratch: Path, code_page: str | None = None
) -> Layout:
    """Find the table in a text file or workbook.

    Args:
        path: The file.
        expected: Column names. The first row that holds them all is the header.
        scratch: The folder for any copy.
        code_page: The encoding of text that is not Unicode. Left out, it is guessed.

    Returns:
        The header, and where its rows can be read as UTF-8.
    """
    stored = file_format(path)
    if stored == "workbook":
        return _copy_worksheet(path, expected, scratch)
    with open_bytes(path) as file:
        opening = file.read(_OPENING) + file.readline(_BLOCK)
        encoding = recognise_encoding(opening, code_page)
        file.seek(0)
        text = io.TextIOWrapper(file, encoding)
        head = text.read(_BLOCK).removeprefix("\ufeff")
        delimiter, above, header = find_header(path, split_head(head), expected)
        rest = io.StringIO(head)
        list(islice(csv.reader(rest, delimiter=delimiter), above))
        # DuckDB miscounts the lines to skip when a title has a line break in it.
        wrapped_title = head.count("\n", 0, rest.tell()) != above
        mixed_line_ends = isinstance(text.newlines, tuple)
        misnamed = (stored == "gzip") != (path.suffix == ".gz")
        readable = path
        if encoding != "utf-8" or wrapped_title or mixed_line_ends or misnamed:
            with _new_copy(scratch) as (readable, copy):
                copy.write("title\n" * above + rest.read())
                shutil.copyfileobj(text, copy, _BLOCK)
    return Layout(path, header.columns, readable, delimiter, above, doubt=header.doubt)


def _copy_worksheet(path: Path, expected: Sequence[str], scratch: Path) -> Layout:
    with (
        open_worksheet(path, expected, max_bytes=MAX_WORKBOOK_BYTES) as (header, above, rows),
        _new_copy(scratch) as (readable, copy),
    ):
        width = len(header.columns)
        writer = csv.writer(copy, lineterminator="\n")
        writer.writerows([""] * width for _ in islice(rows, above))
        writer.writerows((row + [""] * width)[:width] for row in rows)
    return Layout(path, header.columns, readable, ",", above, doubt=header.doubt)


@contextmanager
def _new_copy(scratch: Path) -> Iterator[tuple[Path, TextIO]]:
    scratch.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(".csv", dir=scratch)
    with os.fdopen(descriptor, "w", encoding="utf-8", newline="") as copy:
        yield Path(name), copy
