"""The cells of an Excel workbook as the text that was typed into them."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from linkqa.core.errors import InputError
from linkqa.tables.formats import IncompleteFileError
from linkqa.tables.header import HEAD_ROWS, Header, find_header

_EXCEL_ROWS = 1_048_576


@contextmanager
def open_worksheet(
    path: Path, expected: Sequence[str], *, max_bytes: int
) -> Iterator[tuple[Header, int, Iterator[list[str]]]]:
    """The first worksheet with the expected names: its header, the rows above that, and all rows.

    `max_bytes` limits the workbook's size once unpacked.
    """
    import openpyxl  # It loads NumPy, which readers of CSV need not wait for.

    with _damage_reported(path):
        _check_archive(path, max_bytes)
    with path.open("rb") as file, warnings.catch_warnings():
        # openpyxl warns of styles and extensions that it drops, and its warnings quote cells.
        warnings.simplefilter("ignore")
        with _damage_reported(path):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        with closing(book):
            sheets = sorted(book.worksheets, key=lambda sheet: sheet.sheet_state != "visible")
            heads = {
                str(position): list(islice(_rows(sheet, path), HEAD_ROWS))
                for position, sheet in enumerate(sheets)
            }
            position, above, header = find_header(path, heads, expected)
            yield header, above, _rows(sheets[int(position)], path)


def _check_archive(path: Path, max_bytes: int) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
    except zipfile.BadZipFile:
        raise IncompleteFileError(path, "the workbook stops short") from None
    if not any(member.filename.startswith("xl/") for member in members):
        raise InputError(
            f"{path.name} is a zip archive or an OpenDocument file. "
            "Unpack it, or save it as CSV or .xlsx."
        )
    # zipfile never reads past a member's declared size, so the declared sizes can be trusted.
    if sum(member.file_size for member in members) > max_bytes:
        raise InputError(
            f"{path.name} unpacks to more than {max_bytes // 2**20:,} MB, the limit for this "
            "workbook. Split it, or save it as CSV."
        )


@contextmanager
def _damage_reported(path: Path) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception:
        # Neither zipfile nor openpyxl has one error for a damaged file. They let out whatever
        # their parsers raise, from NotImplementedError to AttributeError.
        raise InputError(f"{path.name} is a damaged workbook. Save it again as .xlsx.") from None


def _rows(sheet: Any, path: Path) -> Iterator[list[str]]:
    # Some programs declare too small a range, and the rows outside it would be lost.
    sheet.reset_dimensions()
    with _damage_reported(path):
        for row in islice(sheet.iter_rows(), _EXCEL_ROWS):
            cells = [_cell_text(cell) for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            yield cells


def _cell_text(cell: Any) -> str:
    match value := cell.value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case int() | float() if float(value).is_integer() and abs(value) < 1e15:
            # An id formatted as 000000 is seen, and saved to CSV, with its leading zeros.
            digits = len(cell.number_format) if re.fullmatch("0+", cell.number_format) else 1
            return f"{int(value):0{digits}d}"
        case datetime.datetime() if value.time() == datetime.time():
            return value.date().isoformat()
    return str(value)
