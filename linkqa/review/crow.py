"""Sheets for CROW, the Clerical Resolution Online Widget of the Office for National Statistics.

Its pairwise version reads a CSV with a row for each pair, and an INI that names the columns to
show. It appends Match and Comments itself, and expects to find them last.
"""

import configparser
import csv
import re
from pathlib import Path

import pandas as pd

from linkqa.review.answers import REVIEW_ID
from linkqa.review.cards import field_column, field_names
from linkqa.review.review_ids import row_id
from linkqa.review.sheets import has_sources
from linkqa.tables.write import protect

CONFIG = "Config_pairwise.ini"
MATCH_COLUMN, COMMENT_COLUMN = "Match", "Comments"
_USER = re.compile(r"_(?P<user>[\w.-]{1,40}?)_(?:inProgress|DONE)", re.IGNORECASE)


def write_crow(path: Path, cards: pd.DataFrame) -> None:
    """Write the cards as pairs. A search is a run of pairs: its record with each proposal."""
    proposed = cards.groupby("review_id")["proposal"].transform("max") > 0
    pairs = cards[(cards["proposal"] > 0) | ~proposed]
    columns = _columns(cards)
    shown = [name for both in columns.values() for name in both]
    values = pairs[shown].to_numpy().tolist()
    ids = map(row_id, pairs["review_id"], pairs["proposal"])
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([REVIEW_ID, *(f"{name}_{end}" for name in columns for end in "lr")])
        writer.writerows([key, *map(protect, row)] for key, row in zip(ids, values, strict=True))


def write_config(path: Path, cards: pd.DataFrame, inbox: Path) -> None:
    """Write the INI that shows these cards' fields, and opens CROW's file chooser in the inbox."""
    names = list(enumerate(_columns(cards), start=1))
    config = configparser.ConfigParser()
    config["custom_settings"] = {"commentbox": "1", "num_records_checkpoint": "5"}
    config["matching_files_details"] = {"file_pathway": str(inbox).replace("%", "%%")}
    config["dataset_names"] = {"dataset_l": "Left", "dataset_r": "Right"}
    config["column_headers_and_order"] = {f"heading{n}": f"{name}, {n}" for n, name in names}
    config["columnfile_info_and_order"] = {
        f"{name}_{end}": f"{name}_{end}, {dataset}, {n}"
        for end, dataset in (("l", "Left"), ("r", "Right"))
        for n, name in names
    }
    with path.open("w", encoding="utf-8") as file:
        config.write(file)


def crow_user(file_name: str, sheet: str) -> str:
    """The account that CROW added to a sheet's name, or "" if it did not."""
    found = _USER.match(file_name, len(sheet)) if file_name.startswith(sheet) else None
    return found["user"] if found else ""


def _columns(cards: pd.DataFrame) -> dict[str, tuple[str, str]]:
    """The cards' left and right columns under names that CROW can use.

    CROW pastes each name into Python code, so a name must be a plain identifier.
    """
    columns = {"id": ("id_l", "id_r")}
    if has_sources(cards):
        columns["source"] = ("source_l", "source_r")
    for field in field_names(cards):
        name = "_".join(re.findall("[a-z0-9]+", field.lower()))
        while not name[:1].isalpha() or name in columns:
            name = f"field_{name}"
        columns[name] = (field_column(field, "l"), field_column(field, "r"))
    return columns
