"""Which column of a file of records the pairs refer to."""

from pathlib import Path

from linkqa.errors import InputError
from linkqa.frame.files import InputFile
from linkqa.frame.session import Session
from linkqa.study.inputs import ROW_NUMBER
from linkqa.study.starter.survey import Pairs, id_shares, open_given
from linkqa.tables.header import fold


def record_id(session: Session, pairs: Pairs, path: Path, side: str) -> str:
    """The column of `path` that holds the ids on one `side` of the pairs, "l" or "r"."""
    convention = pairs.convention
    file = open_given(session, path)
    if convention.counts_rows:
        return ROW_NUMBER
    own = convention.id_l if side == "l" else convention.id_r
    shares = id_shares(session, file, pairs.rows[f"id_{side}"])
    # Two files that number their records alike hold nearly all of each other's ids.
    holding = [name for name, share in shares.items() if share == 1]
    likely = [fold(name) for name in (convention.record_id, own) if name]
    named = [name for name in holding if fold(name) in likely]
    # Row numbers or small integers can be held by chance, by a column of ages for one.
    if not named and not any(map(file.column, likely)):
        named = [name for name in holding if fold(name).endswith("id")] or holding
    if len(named) != 1:
        raise _no_ids(file, pairs, own, named)
    return named[0]


def _no_ids(file: InputFile, pairs: Pairs, own: str, named: list[str]) -> InputError:
    name, stem = file.source.name, pairs.convention.record_id or "id"
    if named:
        return InputError(
            f"Several columns of {name} could be the ids in {own}: {', '.join(named)}. "
            f"Rename the right one {stem}."
        )
    return InputError(
        f"No column of {name} holds every {own} of {pairs.file.source.name}. Check that it "
        "is the file that was linked, with its ids, and that --left and --right are the right way "
        "round. Two files need both options."
    )
