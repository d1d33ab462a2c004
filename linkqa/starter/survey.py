"""The opening rows of a linker's pairs, against which each guess is tested."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from linkqa.core.errors import InputError
from linkqa.frame.preview import PairTable, Table, Tables
from linkqa.starter.linkers import USUAL_IDS, Convention, recognise

_MOST_FIELDS = 6


class Pairs(PairTable):
    """A file of pairs, read by a linker's convention.

    The rows have `id_l`, `id_r`, `source_l` and `source_r`, "l:<name>" and "r:<name>" for some of
    the records' fields, and the columns that may be `scores` or `decisions`.
    """

    def __init__(
        self,
        file: Table,
        convention: Convention,
        scores: Iterable[str] = (),
        decisions: Iterable[str] = (),
        link_value: str | None = None,
    ) -> None:
        self.file, self.convention, self.name = file, convention, file.source.name
        texts = {
            "id_l": named_column(file, convention.id_l, "--ids"),
            "id_r": named_column(file, convention.id_r, "--ids"),
            "source_l": "source_dataset_l",
            "source_r": "source_dataset_r",
        }
        for name, (left, right) in islice(convention.fields(file).items(), _MOST_FIELDS):
            texts |= {f"l:{name}": left, f"r:{name}": right}
        super().__init__(file, texts, scores, decisions, link_value)
        if self.rows.empty:
            raise InputError(f"{self.name} has a header but no pairs. Export it again.")


def open_table(tables: Tables, path: Path, ids: tuple[str, str] | None = None) -> Table:
    """A file's columns, under any title."""
    file = tables.open(path, [name for name in ids or () if name])
    if file.is_text and not recognise(file, ids):
        for usual in USUAL_IDS:
            with suppress(InputError):
                return tables.open(path, usual)
    return file


def named_column(file: Table, name: str, option: str) -> str:
    """The name that an option gives, once it is known to be a column's."""
    if file.index(name) is None:
        raise InputError(f"{file.source.name} has no column named {name}. Check {option}.")
    return name
