"""A file's name says little about its content, so its first bytes decide how it is opened."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from linkqa.core.errors import InputError

STAT_FORMATS = {
    "Stata": rb"<stata_dta><header><release>(?!117)",
    "Stata 13 or older": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    "SPSS": rb"\$FL[23]",
    "SPSS portable": rb".{40}ASCII SPSS PORT FILE",
    "SAS": rb"\x00{12}\xc2\xea\x81\x60",
    "SAS transport": rb"HEADER RECORD\*{7}LIB",
}
"""The files of statistical programs, and how each begins."""

_UNREADABLE = {
    b"\xd0\xcf\x11\xe0": "an Excel 97-2003 workbook, or one that has a password",
    b"PAR1": "a Parquet file",
    b"%PDF": "a PDF",
    b"BZh9": "compressed with bzip2",
    b"\xfd7zX": "compressed with xz",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard",
}


class IncompleteFileError(InputError):
    """The file stops short, as one does while it is being copied. It may be whole later."""

    def __init__(self, path: Path, sign: str) -> None:
        super().__init__(path, sign)

    def __str__(self) -> str:
        path, sign = self.args
        return f"{path.name} is incomplete: {sign}. If it is not still being copied, save it again."


def file_format(path: Path) -> str:
    """How the file is stored: "text", "gzip", "workbook", or one of `STAT_FORMATS`."""
    with _read_errors(path), path.open("rb") as file:
        opening = file.read(64)
    signature = opening[:4]
    if not signature:
        raise IncompleteFileError(path, "it is empty")
    if signature in _UNREADABLE:
        raise InputError(
            f"{path.name} is {_UNREADABLE[signature]}. Save it as CSV or as a plain .xlsx workbook."
        )
    for name, pattern in STAT_FORMATS.items():
        if re.match(pattern, opening, re.DOTALL):
            return name
    if signature == b"PK\x03\x04":
        return "workbook"
    return "gzip" if signature.startswith(b"\x1f\x8b") else "text"


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedReader | gzip.GzipFile]:
    """The bytes of a text file, unpacked. Faults met while they are read become InputErrors."""
    packed = file_format(path) == "gzip"
    with _read_errors(path), gzip.open(path) if packed else path.open("rb") as file:
        yield file


@contextmanager
def _read_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except EOFError:
        raise IncompleteFileError(path, "its compressed data stops short") from None
    except (gzip.BadGzipFile, zlib.error):
        raise InputError(f"{path.name} is a damaged gzip file. Copy it again.") from None
    except UnicodeDecodeError:
        raise InputError(
            f"{path.name} mixes text encodings, or is not in the one that was named. "
            "Save it again as UTF-8."
        ) from None
    except csv.Error:
        raise InputError(
            f"{path.name} has a cell of more than {csv.field_size_limit():,} characters. "
            "Look for a quotation mark that is never closed."
        ) from None
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
