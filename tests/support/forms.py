"""One table, saved in each of the ways that people save tables."""

import csv
import gzip
import io

import openpyxl


def save_text(path, rows, *, delimiter=",", encoding="utf-8", ending="\n", opening="", **dialect):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=ending, **dialect).writerows(rows)
    path.write_bytes((opening + text.getvalue()).encode(encoding))
    return path


def save_workbook(path, rows, *, notes_first=False):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append([_typed(cell) for cell in row])
    if notes_first:
        book.create_sheet("Notes", 0).append(["Prepared for the audit"])
    book.save(path.with_suffix(".xlsx"))
    return path.with_suffix(".xlsx")


def _typed(cell):
    """A cell as Excel holds it: a number where that loses nothing."""
    for kind in (int, float):
        try:
            if str(kind(cell)) == cell:
                return kind(cell)
        except ValueError:
            pass
    return cell or None


def _gzipped(path, rows):
    packed = path.with_suffix(".csv.gz")
    packed.write_bytes(gzip.compress(save_text(path, rows).read_bytes()))
    return packed


def _no_last_line_end(path, rows):
    path.write_bytes(save_text(path, rows).read_bytes().rstrip())
    return path


def _decimal_commas(rows):
    return [[c.replace(".", ",") if type(_typed(c)) is float else c for c in row] for row in rows]


def _titled(rows, padding=0):
    return [["Linkage of 2026, final"] + [""] * padding, [""] * padding, *rows]


def _with_blanks(rows, width):
    return [*rows[:2], [""] * width, *rows[2:], [""] * width, [""] * width]


def _text(change=list, **options):
    return lambda path, rows: save_text(path, change(rows), **options)


FORMS = {
    "semicolons": _text(delimiter=";"),
    "tabs": _text(delimiter="\t"),
    "pipes": _text(delimiter="|"),
    "sep line": _text(delimiter=";", opening="sep=;\n"),
    "decimal commas": _text(_decimal_commas, delimiter=";"),
    "quoted decimal commas": _text(_decimal_commas),
    "all quoted": _text(quoting=csv.QUOTE_ALL),
    "bom": _text(encoding="utf-8-sig"),
    "bom and quotes": _text(encoding="utf-8-sig", quoting=csv.QUOTE_ALL),
    "windows": _text(encoding="cp1252", ending="\r\n"),
    "utf-16": _text(encoding="utf-16", delimiter="\t", ending="\r\n"),
    "utf-16 big-endian": _text(encoding="utf-16-be", opening="\ufeff"),
    "old mac": _text(ending="\r"),
    "no last line end": _no_last_line_end,
    "upper-case header": _text(lambda rows: [[name.upper() for name in rows[0]], *rows[1:]]),
    "stray spaces": _text(lambda rows: [[f" {cell} " for cell in row] for row in rows]),
    "title rows": _text(_titled),
    "padded title rows": _text(lambda rows: _titled(rows, len(rows[0]) - 1), delimiter=";"),
    "wrapped title": _text(lambda rows: [["Linkage\nof 2026"], *rows]),
    "blank lines": _text(lambda rows: _with_blanks(rows, 0)),
    "blank rows": _text(lambda rows: _with_blanks(rows, len(rows[0]))),
    "sorted": _text(lambda rows: [rows[0], *sorted(rows[1:], reverse=True)]),
    "moved columns": _text(lambda rows: [row[1:] + row[:1] for row in rows]),
    "empty column": _text(lambda rows: [[*row, ""] for row in rows]),
    "index column": _text(lambda rows: [[str(n or ""), *row] for n, row in enumerate(rows)]),
    "gzip": _gzipped,
    "xlsx": save_workbook,
    "xlsx with notes": lambda path, rows: save_workbook(path, _titled(rows), notes_first=True),
}
"""For each form, a function of a .csv path and rows of text that returns the path it wrote."""
