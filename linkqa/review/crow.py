"""Sheets for CROW, the Clerical Resolution Online Widget of the Office for National Statistics.

Its pairwise version reads a CSV with a row for each pair, and an INI that names the columns to
show. It appends Match and Comments itself, and expects to find them last. It pastes the INI's
names and headings into Python code, and reads the INI in the machine's own code page.
"""

import configparser
import io
import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from linkqa.review.answers import REVIEW_ID
from linkqa.review.cards import field_column, field_names
from linkqa.review.ledger import UNSURE
from linkqa.review.review_ids import row_id
from linkqa.review.sheets import Sheet, has_sources
from linkqa.tables.write import protect

CONFIG = "Config_pairwise.ini"
MATCH_COLUMN, COMMENT_COLUMN = "Match", "Comments"
_USER = re.compile(r"_(?P<user>[\w.-]{1,40}?)_(?:inProgress|DONE)", re.IGNORECASE)
_NO_BREAK_SPACE = "\u00a0"


@dataclass(frozen=True)
class _Field:
    """A name that is a plain identifier, what clerks read, and the cards' two columns."""

    name: str
    heading: str
    columns: tuple[str, str]


def crow_sheet(cards: pd.DataFrame) -> Sheet:
    """The cards as pairs. A search is a run of pairs: its record with each proposal."""
    proposed = cards.groupby("review_id")["proposal"].transform("max") > 0
    pairs = cards[(cards["proposal"] > 0) | ~proposed]
    fields = _fields(cards)
    values = pairs[[column for field in fields for column in field.columns]].to_numpy().tolist()
    ids = map(row_id, pairs["review_id"], pairs["proposal"])
    return Sheet(
        columns=(REVIEW_ID, *(f"{field.name}_{end}" for field in fields for end in "lr")),
        rows=[[key, *row] for key, row in zip(ids, values, strict=True)],
        id_columns=("id_l", "id_r"),
    )


def write_crow(path: Path, cards: pd.DataFrame) -> None:
    """Write the cards to `path` so that CROW shows each value as the records have it."""
    sheet = crow_sheet(cards)
    table = pd.DataFrame(sheet.rows, columns=list(sheet.columns)).map(_cell)
    # CROW lets pandas guess each column's type, which makes 9835 of 09835, 1967.0 of 1967 and a
    # blank of the surname NULL. A no-break space keeps a value text. Both records get it, as CROW
    # highlights their differences letter by letter.
    guessed = pd.read_csv(io.StringIO(table.to_csv(index=False)), low_memory=False)
    altered = guessed.astype("str").where(guessed.notna(), "").ne(table).any()
    for left, right in zip(sheet.columns[1::2], sheet.columns[2::2], strict=True):
        if altered[left] or altered[right]:
            both = table[[left, right]]
            table[[left, right]] = both.where(both == "", _NO_BREAK_SPACE + both)
    table.to_csv(path, index=False, encoding="utf-8", lineterminator="\r\n")


def write_config(path: Path, cards: pd.DataFrame, inbox: Path) -> None:
    """Write the INI that shows these cards' fields, and opens CROW's file chooser in the inbox."""
    fields = list(enumerate(_fields(cards), start=1))
    config = configparser.ConfigParser()
    config["custom_settings"] = {
        "commentbox": "1",
        "comment_values": f"{UNSURE},id:",
        "num_records_checkpoint": "5",
    }
    folder = str(inbox) if str(inbox).isascii() else "."
    config["matching_files_details"] = {"file_pathway": folder.replace("%", "%%")}
    config["dataset_names"] = {"dataset1": "Left", "dataset2": "Right"}
    config["column_headers_and_order"] = {
        f"heading{n}": f"{_escaped(field.heading)}, {n}" for n, field in fields
    }
    config["columnfile_info_and_order"] = {
        f"{field.name}_{end}": f"{field.name}_{end}, {dataset}, {n}"
        for end, dataset in (("l", "Left"), ("r", "Right"))
        for n, field in fields
    }
    with path.open("w", encoding="ascii") as file:
        config.write(file)


def crow_user(file_name: str, sheet: str) -> str:
    """The account that CROW added to a sheet's name, or "" if it did not."""
    found = _USER.match(file_name, len(sheet)) if file_name.startswith(sheet) else None
    return found["user"] if found else ""


def _fields(cards: pd.DataFrame) -> list[_Field]:
    fields = [_Field("id", "id", ("id_l", "id_r"))]
    if has_sources(cards):
        fields.append(_Field("source", "source", ("source_l", "source_r")))
    for heading in field_names(cards):
        name = "_".join(re.findall("[a-z0-9]+", heading.lower()))
        while not name[:1].isalpha() or name in [field.name for field in fields]:
            name = f"field_{name}"
        columns = field_column(heading, "l"), field_column(heading, "r")
        fields.append(_Field(name, heading, columns))
    return fields


def _cell(value: str) -> str:
    """CROW shows only a value's first line."""
    return protect(re.sub(r"[\x00-\x1f]+", " ", value))


def _escaped(heading: str) -> str:
    """A heading as the inside of a Python string, without the spaces and commas that CROW cuts."""
    return re.sub(r"[^A-Za-z0-9_]", lambda sign: f"\\U{ord(sign[0]):08x}", heading)
