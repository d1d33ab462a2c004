"""A table that is saved as a folder of parts, as Spark, Hive and Arrow save one."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

from linkqa.core.errors import InputError

_NO_VALUE = ("__HIVE_DEFAULT_PARTITION__", "NULL", "")
_LOGS = {
    "_delta_log": "a Delta",
    "metadata/*.metadata.json": "an Iceberg",
    ".hoodie": "a Hudi",
}


def parts(path: Path, *, hidden_folders: bool = False) -> list[Path]:
    """The files that hold a table's rows.

    Args:
        path: A file, or a folder of parts.
        hidden_folders: Also take what lies in folders such as `_temporary` and
            `.ipynb_checkpoints`, which hold unfinished parts and editors' copies.

    Returns:
        The files in the order of their paths, without Spark's markers and checksums.
    """
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise InputError(f"{path}: no such file. Put it there, or mend its path in the study file.")
    found = (
        part
        for part in path.rglob("*")
        if part.is_file()
        and part.name[0] not in "._"
        and (hidden_folders or not any(map(_is_hidden, part.relative_to(path).parent.parts)))
    )
    return sorted(found, key=Path.as_posix)


def order_doubt(found: Sequence[Path]) -> str | None:
    """Why the order of some `parts` is unclear: part.10 may come before part.2, or after it."""
    padded = [re.sub(r"\d+", lambda run: run[0].zfill(20), part.as_posix()) for part in found]
    if padded == sorted(padded):
        return None
    return (
        "the parts come in one order by their names and in another by their numbers. Save the "
        "records as one file, in the order in which the linker read them."
    )


def partition(part: Path, folder: Path) -> dict[str, str | None]:
    """The columns that a part keeps in the names of its folders, such as `match_key=0`.

    Args:
        part: One of the folder's parts.
        folder: The folder that holds the table.

    Returns:
        Each column's value in every row of the part, or None where it is missing.
    """
    names = [folder.name, *part.relative_to(folder).parent.parts]
    pairs = (name.split("=", 1) for name in names if "=" in name[1:])
    return {unquote(key): None if value in _NO_VALUE else unquote(value) for key, value in pairs}


def refuse_logged_table(folder: Path) -> None:
    """Refuse a folder in which only a log can tell the current rows from the replaced ones."""
    for root in _possible_roots(folder.resolve()):
        for log, kind in _LOGS.items():
            if any(root.glob(log)):
                raise InputError(
                    f"{folder.name} holds {kind} table, whose files include rows that were "
                    "replaced or deleted. Load the table in the program that made it, and write "
                    "it to a new folder as plain Parquet: in Spark, table.write.parquet(FOLDER)."
                )


def _possible_roots(folder: Path) -> Iterator[Path]:
    """The folder, and the table of which it may be one partition, or Iceberg's `data`."""
    yield folder
    if "=" in folder.name or folder.name == "data":
        yield from _possible_roots(folder.parent)


def _is_hidden(name: str) -> bool:
    # As in Spark, `_pass=1` is a partition.
    return name.startswith(".") or (name.startswith("_") and "=" not in name)
