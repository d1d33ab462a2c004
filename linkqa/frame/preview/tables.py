"""A table in any format, opened and read exactly as a study's inputs are."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from linkqa.core.errors import InputError
from linkqa.frame.engine.database import Database, open_database
from linkqa.frame.reading import cells
from linkqa.frame.reading.files import open_file, read_errors, select_rows, typed_column
from linkqa.frame.reading.input_file import InputFile
from linkqa.regression.formulas.formula import find_column
from linkqa.study.inputs import Resources
from linkqa.tables.header import Header
from linkqa.tables.text import code_page


@dataclass(frozen=True)
class Tables:
    """Opens tables, which stay readable until the block of `open_tables` ends."""

    _database: Database

    def open(self, path: Path, expected: Sequence[str] = ()) -> "Table":
        """Find a table's columns. In text, the header is the first row with the expected names."""
        if not path.exists():
            raise InputError(f"{path} does not exist. Check the path.")
        file = open_file(self._database, path, expected)
        return Table(path, file.columns, bool(file.layouts), (self._database, file))


@dataclass(frozen=True)
class Table(Header):
    """A table's columns. `opened` is for the readers in this package alone."""

    is_text: bool
    opened: tuple[Database, InputFile]


@contextmanager
def open_tables(encoding: str | None = None, scratch: Path | None = None) -> Iterator[Tables]:
    """Begin reading tables.

    Args:
        encoding: The code page of any text that is not Unicode.
        scratch: The folder under which copies are kept meanwhile. The system's is the default.
    """
    folder, page = scratch or Path(tempfile.gettempdir()), encoding and code_page(encoding)
    with open_database(folder, Resources.model_construct(), page) as database:
        yield Tables(database)


def read_linked_file(
    path: Path,
    columns: Mapping[str, bool],
    *,
    optional: Mapping[str, bool] | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read some columns of a table of linked rows.

    Args:
        path: The table.
        columns: Each name, with True for labels and False for numbers.
        optional: The same for columns that are read only if the table has them.
        encoding: The code page of any text that is not Unicode.

    Returns:
        The columns under the given names, with the rows in the file's order.
    """
    with open_tables(encoding) as tables:
        database, file = tables.open(path, list(columns)).opened
        kinds = {name: kind for name, kind in (optional or {}).items() if file.column(name)}
        kinds |= columns
        found = [file.column_at(file.columns.index(find_column(n, file.columns))) for n in kinds]
        texts = {f"field_{position}": cells.text(column) for position, column in enumerate(found)}
        with read_errors(path):
            query = f"{select_rows(database, file, texts)} ORDER BY row"
            rows = database.connection.sql(query).to_arrow_table().to_pandas()
        if rows.empty:
            raise InputError(f"{path.name} has no rows.")
        return pd.DataFrame(
            {
                name: typed_column(file, own, name, rows[field], rows["row"], as_labels=kinds[name])
                for name, field, own in zip(kinds, texts, found, strict=True)
            }
        )
