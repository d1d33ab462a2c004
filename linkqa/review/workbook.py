"""A sheet as an Excel workbook that keeps ids as text and offers the verdicts in a drop-down."""

import re
from pathlib import Path

from openpyxl import Workbook
from openpyxl.styles import Alignment, Border, Font, NamedStyle, PatternFill, Side
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.worksheet import Worksheet

from linkqa.review.answers import VERDICT
from linkqa.review.sheets import Sheet

_TEXT = "@"
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
"""The characters that XML forbids. One of them would make the whole workbook unreadable."""
_NARROWEST, _WIDEST, _ANSWER_WIDTH = 6, 45, 14


def write_workbook(path: Path, sheet: Sheet) -> None:
    """Save a sheet as .xlsx, with text cells, a frozen header and a drop-down of verdicts."""
    book = Workbook()
    for style in _styles():
        book.add_named_style(style)
    page = book.worksheets[0]
    page.title = "Review"
    answers = [name in sheet.answer_columns for name in sheet.columns]
    _write_row(page, 1, list(sheet.columns), ["header"] * len(answers))
    for index, row in enumerate(sheet.rows):
        prefix = "sought " if index in sheet.headings else ""
        styles = [prefix + ("answer" if answer else "record") for answer in answers]
        _write_row(page, index + 2, row, styles)
    for index, name in enumerate(sheet.columns):
        longest = max([len(name), *(len(row[index]) for row in sheet.rows)])
        width = min(max(longest * 1.15 + 2, _NARROWEST), _WIDEST)
        dimension = page.column_dimensions[get_column_letter(index + 1)]
        dimension.width = _ANSWER_WIDTH if answers[index] else width
    _offer_verdicts(page, sheet)
    book.save(path)


def _write_row(page: Worksheet, number: int, values: list[str], styles: list[str]) -> None:
    for column, (value, style) in enumerate(zip(values, styles, strict=True), start=1):
        cell = page.cell(number, column, _NOT_XML.sub("\ufffd", value) or None)
        cell.style = style
        if value:
            # openpyxl would otherwise store text that begins with = as a formula.
            cell.data_type = "s"


def _offer_verdicts(page: Worksheet, sheet: Sheet) -> None:
    column = sheet.columns.index(VERDICT) + 1
    letter = get_column_letter(column)
    # Typing y or 1 is quicker than the list and is read as well, so other entries are let in.
    choices = DataValidation(
        type="list",
        formula1=f'"{",".join(sheet.choices)}"',
        allow_blank=True,
        showErrorMessage=False,
    )
    choices.add(f"{letter}2:{letter}{len(sheet.rows) + 1}")
    page.add_data_validation(choices)
    page.freeze_panes = f"{get_column_letter(column + 1)}2"


def _styles() -> list[NamedStyle]:
    def style(name: str, colour: str | None, *, bold: bool = False) -> NamedStyle:
        return NamedStyle(
            name,
            number_format=_TEXT,
            font=Font(name="Calibri", size=11, bold=bold),
            fill=PatternFill("solid", fgColor=colour) if colour else PatternFill(),
            border=Border(top=Side("thin", color="606060" if bold else "C8C8C8")),
            alignment=Alignment(vertical="top", wrap_text=True),
        )

    return [
        style("header", "D9E1EA", bold=True),
        style("record", None),
        style("answer", "FFF8DC"),
        style("sought record", "EEF2F6", bold=True),
        style("sought answer", "FFF8DC", bold=True),
    ]
