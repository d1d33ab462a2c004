"""Put every pair outside the cut-off in a stratum.

Nothing is sorted. The pairs are counted at each risk in each cell, the counts give the bands, and a
pair's stratum then follows from its cell and its risk by a small lookup table.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from linkqa.core.pairs import Side
from linkqa.frame.engine.sql import names
from linkqa.frame.inputs.clusters import half_sql
from linkqa.frame.inputs.session import Session
from linkqa.frame.strata.domains import public_columns
from linkqa.frame.strata.marks import mark_pairs
from linkqa.frame.strata.nameable import nameable_in_outline
from linkqa.frame.strata.placing import Basis, Placing, place
from linkqa.frame.strata.variables import read_variables
from linkqa.predictors.model import ErrorModel
from linkqa.sampling.bands import SMALLEST_BAND, Cell, band_floors, band_strata
from linkqa.sampling.strata import Stratum

THINNEST_CELL = SMALLEST_BAND
MOST_CELLS = 100
"""On each side. Thinner cells, and any beyond the largest so many, are merged."""

_MERGED = "other categories"
_LARGE_CLUSTERS = "implied by large clusters"
_RISKS = 2**16


@dataclass(frozen=True)
class Stratification:
    """The strata, how they were made, and the first of those that large clusters imply, if any."""

    strata: tuple[Stratum, ...]
    placings: tuple[Placing, ...]
    first_unlisted: int
    seed: int


def stratify(session: Session, seed: int, models: Mapping[Side, ErrorModel]) -> Stratification:
    """Form the strata. The seed decides the order within them, and the twins, but not the bands."""
    sides: list[Side] = ["link"]
    if (session.decision.non_links or 0) > session.cut_off:
        sides.append("non_link")
    marks = mark_pairs(session, seed, rivals=read_variables(session, "link").by_rivals)
    strata: list[Stratum] = []
    placings = []
    for side in sides:
        placings.append(place(session, marks[side], models.get(side)))
        strata += _form_strata(session, placings[-1], first=len(strata))
        if side == "link":
            first_unlisted = len(strata)
            strata += _large_cluster_strata(session)
    _define_stratified_pairs(session, placings)
    return Stratification(tuple(strata), tuple(placings), first_unlisted, seed)


def with_strata(placing: Placing, pairs: str | None = None) -> str:
    """Add `stratum` to a side's places, or to other rows that have their keys, risk and twin."""
    return (
        f"SELECT pair.*, (first + twin)::INTEGER AS stratum "
        f"FROM ({_with_spot(placing, pairs or placing.table)}) AS pair "
        f"JOIN frame.{placing.side}_lookup USING (spot)"
    )


def _with_spot(placing: Placing, pairs: str) -> str:
    """One number for a cell and a risk, which DuckDB looks up in an array instead of by hashing."""
    return (
        f"SELECT pair.*, cell * {_RISKS} + risk AS spot FROM {pairs} AS pair "
        f"JOIN frame.{placing.side}_cells USING ({names(placing.keys)})"
    )


def _form_strata(session: Session, placing: Placing, *, first: int) -> list[Stratum]:
    step = 2 if session.study.design.twins else 1
    strata: list[Stratum] = []
    spots, firsts = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for number, cell in _cells(session, placing).items():
        floors = band_floors(cell)
        bands = (cell.risks[:, None] < np.array(floors)).sum(axis=1)
        spots.append(number * _RISKS + cell.risks)
        firsts.append(first + step * (len(strata) + bands))
        strata += band_strata(placing.side, cell, floors, group=_group(placing, cell))
    lookup = pd.DataFrame({"spot": np.concatenate(spots), "first": np.concatenate(firsts)})
    session.connection.register("bands", lookup.astype("int32"))
    session.store(f"{placing.side}_lookup", "FROM bands")
    return _halved(session, placing, strata, first) if step == 2 else strata


def _group(placing: Placing, cell: Cell) -> str:
    """Only successive steps of one ranking share a group."""
    if cell.banded:
        return cell.name or "ranked"
    return "score" if placing.variables.only_score_cuts else ""


def _cells(session: Session, placing: Placing) -> dict[int, Cell]:
    """A side's cells by their numbers, riskiest first."""
    counted = _count_risks(session, placing)
    cells, order = {}, {}
    unnameable, hidden = _unnameable(session, placing, set(counted["kept"])), 0
    for _, rows in counted.groupby("cell"):
        number, kind, category = rows.iloc[0][["cell", "kind", "kept"]]
        risks, counts = (rows[column].to_numpy(np.int64) for column in ("risk", "pairs"))
        if category in unnameable:
            hidden += 1
            category = f"small category {hidden}"
        name = ", ".join(filter(None, [*placing.names(kind), category]))
        banded = placing.variables.banded and placing.basis(kind) is not Basis.NOTHING
        cell = cells[int(number)] = Cell(name, risks, counts, banded)
        # With no score to go by, an exact pass is taken to be the safest.
        is_exact = "exact" in rows["kept"].iloc[0].lower()
        order[int(number)] = (kind, -cell.mean_risk, is_exact, number)
    return {number: cells[number] for number in sorted(cells, key=order.__getitem__)}


def _unnameable(session: Session, placing: Placing, kept: set[str]) -> set[str]:
    """The categories with too few records to be named. They keep their cells and their order."""
    categories = kept - {"", _MERGED}
    pairs = f"SELECT category AS label, row FROM {placing.table}"
    outline = session.decision.outlines[placing.side]
    return categories - nameable_in_outline(session, categories, pairs, outline)


def _count_risks(session: Session, placing: Placing) -> pd.DataFrame:
    """Number the cells in `frame.<side>_cells`, and count their pairs at each risk."""
    keys = names(placing.keys)
    session.store(
        "risks", f"SELECT {keys}, risk, sum(size) AS pairs FROM {placing.table} GROUP BY ALL"
    )
    kept = "''"
    if "category" in placing.keys:
        kept = f"""CASE WHEN category = '' OR (sum(pairs) >= {THINNEST_CELL}
                AND row_number() OVER (ORDER BY sum(pairs) DESC, kind, category) <= {MOST_CELLS})
            THEN category ELSE '{_MERGED}' END"""
    session.store(
        f"{placing.side}_cells",
        f"""SELECT *, dense_rank() OVER (ORDER BY kind, kept)::INTEGER AS cell
        FROM (SELECT {keys}, {kept} AS kept FROM frame.risks GROUP BY {keys})""",
    )
    return session.table(
        f"""SELECT cell, kind, kept, risk, sum(pairs)::BIGINT AS pairs
        FROM frame.risks JOIN frame.{placing.side}_cells USING ({keys})
        GROUP BY ALL ORDER BY risk DESC"""
    )


def _halved(session: Session, placing: Placing, strata: list[Stratum], first: int) -> list[Stratum]:
    sizes = dict(
        session.rows(f"SELECT stratum, sum(size) FROM ({with_strata(placing)}) GROUP BY 1")
    )
    return [
        replace(stratum, twin=twin, population=sizes.get(first + 2 * place + twin, 0))
        for place, stratum in enumerate(strata)
        for twin in (0, 1)
    ]


def _large_cluster_strata(session: Session) -> list[Stratum]:
    if not session.decision.unlisted:
        return []
    halves = session.rows(
        f"SELECT {half_sql(session)} AS half, sum(links) FROM frame.large_members AS one "
        "GROUP BY half ORDER BY half"
    )
    return [Stratum("link", _LARGE_CLUSTERS, size, twin=twin) for twin, size in halves]


def _define_stratified_pairs(session: Session, placings: Sequence[Placing]) -> None:
    """Add `stratum`, `margin` and `rank_group` to the placed pairs. Each query works them out."""
    public = public_columns(session)
    selects = [
        f"SELECT {public}, '{placing.side}' AS place, stratum, "
        f"{placing.margin_sql()} AS margin, rank_group "
        f"FROM ({with_strata(placing, f'frame.{placing.side}_ranked')})"
        for placing in placings
    ]
    if session.cut_off:
        selects.append(
            f"SELECT {public}, 'cut_off', NULL, NULL, NULL FROM frame.non_link_side WHERE is_cut"
        )
    session.define("stratified_pairs", " UNION ALL ".join(selects))
