"""Stata, SPSS and SAS files, read in a process of their own.

A damaged file can crash the C library that reads it, and must not take the run down with it.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from linkqa.core.errors import InputError
from linkqa.tables.formats import file_format

UNREADABLE = 65
"""The reader's exit status for a file that it cannot read."""


def copy_as_parquet(path: Path, copy: Path, encoding: str | None = None) -> None:
    """Write a Stata, SPSS or SAS file's table as Parquet.

    Args:
        path: The file.
        copy: Where to write it.
        encoding: The code page of its text, for the formats that do not state their own.
    """
    reader = [sys.executable, "-P", "-m", "linkqa.tables.stat_reader"]
    done = subprocess.run([*reader, path, copy, encoding or ""], capture_output=True, check=False)
    if done.returncode == UNREADABLE or done.returncode < 0:
        raise InputError(
            f"{path.name} is a damaged or incomplete {file_format(path)} file, or too large for "
            "this machine's memory. Copy it again, or export it as CSV in UTF-8."
        )
    if done.returncode:
        # The fault is the machine's, such as a full disk.
        raise OSError(done.stderr.decode(errors="replace").strip().rpartition("\n")[2])


def read_stat_file(path: Path) -> pa.Table:
    """The table in the Stata, SPSS or SAS file at `path`."""
    with tempfile.TemporaryDirectory() as folder:
        copy_as_parquet(path, copy := Path(folder, "copy.parquet"))
        return pq.read_table(copy)
