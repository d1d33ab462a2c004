"""A file of linked rows that came without a release, read as a study's inputs are."""

import tempfile
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import pandas as pd

from linkqa.core.errors import InputError
from linkqa.frame import cells
from linkqa.frame.files import name_rows, open_file, read_errors, select_rows
from linkqa.frame.session import open_session
from linkqa.frame.skim import mark_finder
from linkqa.regression.formulas.formula import find_column
from linkqa.study.model import Study
from linkqa.tables.columns import read_column
from linkqa.tables.text import code_page


def read_linked_file(
    path: Path,
    columns: Mapping[str, bool],
    *,
    optional: Mapping[str, bool] | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """The named columns of a table in any format. True marks those that hold labels."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    inputs = {"links": path, "encoding": encoding and code_page(encoding)}
    study = Study.model_validate({"name": "regress", "release": "1", "inputs": inputs})
    with open_session(study, Path(tempfile.gettempdir())) as session:
        file = open_file(session, path, list(columns))
        kinds = {name: kind for name, kind in (optional or {}).items() if file.column(name)}
        kinds |= columns
        found = [file.column_at(file.columns.index(find_column(n, file.columns))) for n in kinds]
        texts = {f"field_{place}": cells.text(column) for place, column in enumerate(found)}
        with read_errors(path):
            query = f"{select_rows(session, file, texts)} ORDER BY row"
            rows = session.connection.sql(query).to_arrow_table().to_pandas()
        if rows.empty:
            raise InputError(f"{path.name} has no rows.")

        def locate(position: int) -> str:
            return f"in {name_rows(file, [int(rows['row'].iloc[position])])[0]} of {path.name}"

        read = partial(read_column, locate=locate)
        return pd.DataFrame(
            {
                name: read(rows[field], name, as_labels=kinds[name], settle=mark_finder(file, own))
                for name, field, own in zip(kinds, texts, found, strict=True)
            }
        )
