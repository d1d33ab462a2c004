"""The links that only one of two versions of a linker makes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from linkqa.core.errors import InputError
from linkqa.frame.engine.database import plain_failures
from linkqa.frame.engine.sql import aliased, literal, quote
from linkqa.frame.inputs.decision import non_link_role
from linkqa.frame.inputs.session import Session, open_session
from linkqa.frame.inputs.sources import FILES, first_sources
from linkqa.frame.intake.ingest import ingest
from linkqa.frame.intake.validate import validate
from linkqa.frame.reading import cells
from linkqa.frame.strata.cut_off import cut_off
from linkqa.results.comparison import ChangedLinks, Version
from linkqa.study.model import Study

DROPPED, ADDED, BEYOND = PASSES = ("base only", "other only", "other only, beyond the base")
"""Each link's `pass`. One beyond the base is not among its candidates, or is in its cut-off."""

_CHANGED = ("dropped", "added")
_KEYS = "USING (key_l, key_r)"


def write_differences(
    old: Study, new: Study, bases: Sequence[Version], out: Path, id_names: tuple[str, str]
) -> tuple[ChangedLinks, Version]:
    """Validate both versions, and write the links on which they differ as a file of links.

    Args:
        old, new: The two studies, which must be of the same records.
        bases: The versions that could be the base. It is the one with more candidate pairs.
        out: The Parquet file to write. Temporary files go beside it.
        id_names: The names of its id columns.

    Returns:
        The counts of links, and the base.

    Raises:
        InputError: An input is faulty, or the two studies cannot be of the same records.
    """
    with _opened(old, out.parent) as first, _opened(new, out.parent) as second:
        _check_alike(first, second)
        base = max(bases, key=lambda version: _candidates(first if version == "old" else second))
        session, other = (first, second) if base == "old" else (second, first)
        copy = other.scratch / "links.parquet"
        other.save(_links(other), copy)
        session.define("base_links", _links(session))
        session.define("other_links", f"FROM read_parquet({literal(copy)})")
        session.store("dropped", f"FROM frame.base_links ANTI JOIN frame.other_links {_KEYS}")
        session.store("added", f"FROM frame.other_links ANTI JOIN frame.base_links {_KEYS}")
        dropped, added = (session.count(f"SELECT count(*) FROM frame.{t}") for t in _CHANGED)
        if 0 < dropped == session.decision.links:
            raise InputError(
                "The two versions have no link in common. Check that they use the same ids, and "
                "have the same file on the left."
            )
        session.save(_differences(session, first_sources(second), id_names), out)
        added, dropped = (added, dropped) if base == "old" else (dropped, added)
        links = {"old": first.decision.links, "new": second.decision.links}
        return ChangedLinks(**links, added=added, dropped=dropped), base


@contextmanager
def _opened(study: Study, scratch: Path) -> Iterator[Session]:
    with open_session(study, scratch) as session, plain_failures(session.scratch):
        ingest(session)
        validate(session)
        cut_off(session)
        if session.decision.unlisted:
            raise InputError(
                f"The largest clusters of {study.name} imply too many links to list and compare. "
                "Give each version's links as inputs.links, in place of its clusters."
            )
        yield session


def _check_alike(old: Session, new: Session) -> None:
    def shape(session: Session) -> dict[str, object]:
        rows = [session.ingested.rows.get(file) for file in FILES]
        return {
            "one is of one file and the other of two": session.study.linkage.one_file,
            "their record files differ in size, or only one has them": rows,
            "only one has records from several sources": session.ingested.several_sources,
        }

    for fault, found in shape(old).items():
        if found != shape(new)[fault]:
            raise InputError(
                f"Two versions must link the same records, but {fault}. Give both studies the "
                "same record files. To follow a linkage across deliveries, run it as a series."
            )


def _candidates(session: Session) -> int:
    return session.decision.links + (session.decision.non_links or 0) - session.cut_off


def _links(session: Session) -> str:
    """Each link's identity, and the columns that clerks and subgroups take from the pairs."""
    ingested, joins = session.ingested, {}
    if ingested.clerk_fields and (role := non_link_role(session)) == "pairs":
        joins["pair"] = f"LEFT JOIN frame.{role}_file AS pair ON pair.row = link.pair_row"
    if ingested.clerk_fields and session.study.inputs.links:
        joins["listed"] = "LEFT JOIN frame.links_file AS listed ON listed.row = link.link_row"
    columns = {f"{n}_{end}": f"link.{n}_{end}" for n in ("key", "id", "source") for end in "lr"}
    columns |= {name: f"link.{quote(f'own:{name}')}" for name in ingested.carried.own}
    for field in ingested.sided:
        tables = ["link"] if field in ingested.carried.sided else joins
        for side in FILES:
            stated = [f"{table}.{quote(f'{side}:{field}')}" for table in tables]
            columns[f"{field}_{side[0]}"] = f"coalesce({', '.join([*stated, cells.NO_TEXT])})"
    return f"SELECT {aliased(columns)} FROM frame.links AS link {' '.join(joins.values())}"


def _differences(base: Session, sources: tuple[str, str], id_names: tuple[str, str]) -> str:
    """A column is kept only if both versions have it, or a blank would tell clerks which it is."""
    covered = "SELECT key_l, key_r FROM frame.added WHERE false"
    if base.decision.non_links is not None:
        covered = (
            f"SELECT key_l, key_r FROM frame.non_link_side SEMI JOIN frame.added {_KEYS} "
            "WHERE NOT is_cut"
        )
    base.store("covered", covered)
    own, others = (base.connection.table(f"frame.{table}").columns for table in _CHANGED)
    columns = dict(zip(id_names, ("id_l", "id_r"), strict=True))
    for end, only in zip("lr", sources, strict=True):
        if only:
            several = base.ingested.several_sources
            columns[f"source_dataset_{end}"] = f"source_{end}" if several else literal(only)
    columns |= {name: quote(name) for name in own[6:] if name in others}
    parts = {
        DROPPED: "frame.dropped",
        ADDED: f"frame.added SEMI JOIN frame.covered {_KEYS}",
        BEYOND: f"frame.added ANTI JOIN frame.covered {_KEYS}",
    }
    selects = (
        f"SELECT {aliased(columns | {'pass': literal(name)})} FROM {rows}"
        for name, rows in parts.items()
    )
    return f"FROM ({' UNION ALL '.join(selects)}) ORDER BY ALL"
