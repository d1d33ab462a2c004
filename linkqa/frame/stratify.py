"""Put every pair outside the cut-off in a stratum.

Nothing is sorted. The pairs are counted at each risk in each cell, the counts give the bands, and a
pair's stratum then follows from its cell and its risk by a small lookup table.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from linkqa.frame.banding import Cell, band_floors, band_strata
from linkqa.frame.clusters import half_sql
from linkqa.frame.domains import public_columns
from linkqa.frame.placing import Basis, Placing, place
from linkqa.frame.ranking import choose_ranking
from linkqa.frame.risk import Risk
from linkqa.frame.session import Session
from linkqa.frame.sql import names
from linkqa.frame.variables import read_variables
from linkqa.sampling.bands import MOST_BANDS, SMALLEST_BAND
from linkqa.sampling.strata import Side, Stratum

THINNEST_CELL = SMALLEST_BAND
MOST_CELLS = 100
"""On each side. Thinner cells, and any beyond the largest so many, are merged."""

_MERGED = "other categories"
_LARGE_CLUSTERS = "implied by large clusters"
_FLOORS = [f"floor_{band}" for band in range(1, MOST_BANDS)]
_BELOW_EVERY_RISK = np.iinfo(np.int16).min


@dataclass(frozen=True)
class Stratification:
    """The strata, how they were made, and the first of those that large clusters imply, if any."""

    strata: tuple[Stratum, ...]
    placings: tuple[Placing, ...]
    first_unlisted: int
    seed: int
    risk: Risk | None


def stratify(session: Session, seed: int, risk: Risk | None = None) -> None:
    """Form the strata. The seed decides the order within them, and the twins, but not the bands."""
    sides: list[Side] = ["link"]
    if (session.decision.non_links or 0) > session.cut_off:
        sides.append("non_link")
    ranking = choose_ranking(session, rivals=read_variables(session, "link").by_rivals)
    strata: list[Stratum] = []
    placings = []
    for side in sides:
        placings.append(place(session, side, read_variables(session, side), ranking, risk, seed))
        strata += _form_strata(session, placings[-1], first=len(strata))
        if side == "link":
            first_unlisted = len(strata)
            strata += _large_cluster_strata(session)
    session.stratification = Stratification(
        tuple(strata), tuple(placings), first_unlisted, seed, risk
    )
    _define_stratified_pairs(session)


def with_strata(session: Session, placing: Placing, pairs: str | None = None) -> str:
    """Add `stratum` to a side's places, or to other rows that have their keys, risk and twin."""
    band = " + ".join(f"(risk < {floor})::INTEGER" for floor in _FLOORS)
    step = 2 if session.study.design.twins else 1
    return (
        f"SELECT pair.*, (first + ({band}) * {step} + twin)::INTEGER AS stratum "
        f"FROM {pairs or placing.table} AS pair "
        f"JOIN frame.{placing.side}_lookup USING ({names(placing.keys)})"
    )


def _form_strata(session: Session, placing: Placing, *, first: int) -> list[Stratum]:
    step = 2 if session.study.design.twins else 1
    strata: list[Stratum] = []
    lookup = []
    for (kind, kept), cell in _cells(session, placing).items():
        floors = band_floors(cell)
        padding = [_BELOW_EVERY_RISK] * (len(_FLOORS) - len(floors))
        lookup.append((kind, kept, first + step * len(strata), *floors, *padding))
        group = "score" if placing.variables.only_score_cuts else cell.name or "ranked"
        strata += band_strata(placing.side, cell, floors, group=group)
    types = {"kind": "int16", "kept": "str", "first": "int32"} | dict.fromkeys(_FLOORS, "int16")
    session.connection.register("bands", pd.DataFrame(lookup, columns=list(types)).astype(types))
    merged = f" JOIN frame.{placing.side}_cells USING (kind, kept)" * ("category" in placing.keys)
    session.store(f"{placing.side}_lookup", f"FROM bands{merged}")
    return _halved(session, placing, strata, first) if step == 2 else strata


def _cells(session: Session, placing: Placing) -> dict[tuple[int, str], Cell]:
    """A side's cells by kind and kept category, riskiest first."""
    counted = session.connection.execute(_count_risks(session, placing)).df()
    cells, order = {}, {}
    hidden = 0
    for (kind, kept), rows in counted.groupby(["kind", "kept"], sort=True):
        key = (int(str(kind)), str(kept))
        category = key[1]
        if (
            category not in ("", _MERGED)
            and rows["pairs"].sum() < session.study.report.minimum_cell
        ):
            hidden += 1
            category = f"small category {hidden}"
        name = ", ".join(filter(None, [*placing.names(key[0]), category]))
        banded = placing.variables.banded and placing.basis(key[0]) is not Basis.NOTHING
        risks, counts = (rows[column].to_numpy(np.int64) for column in ("risk", "pairs"))
        cells[key] = Cell(name, risks, counts, banded)
        order[key] = (key[0], -cells[key].mean_risk, "exact" in key[1].lower(), key[1])
    return {key: cells[key] for key in sorted(cells, key=order.__getitem__)}


def _count_risks(session: Session, placing: Placing) -> str:
    counts = (
        f"SELECT {names(placing.keys)}, risk, count(*) AS pairs FROM {placing.table} GROUP BY ALL"
    )
    if "category" not in placing.keys:
        return f"SELECT *, '' AS kept FROM ({counts}) ORDER BY risk DESC"
    session.store(
        f"{placing.side}_cells",
        f"""SELECT kind, category, CASE
            WHEN category = '' OR (count(*) >= {THINNEST_CELL}
                AND row_number() OVER (ORDER BY count(*) DESC, kind, category) <= {MOST_CELLS})
            THEN category ELSE '{_MERGED}' END AS kept
        FROM {placing.table} GROUP BY kind, category""",
    )
    return f"""SELECT kind, kept, risk, sum(pairs)::BIGINT AS pairs
        FROM ({counts}) JOIN frame.{placing.side}_cells USING (kind, category)
        GROUP BY ALL ORDER BY risk DESC"""


def _halved(session: Session, placing: Placing, strata: list[Stratum], first: int) -> list[Stratum]:
    sizes = dict(
        session.rows(f"SELECT stratum, count(*) FROM ({with_strata(session, placing)}) GROUP BY 1")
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
    return [
        Stratum("link", _LARGE_CLUSTERS, size, _LARGE_CLUSTERS, twin=twin) for twin, size in halves
    ]


def _define_stratified_pairs(session: Session) -> None:
    public = public_columns(session)
    selects = [
        f"SELECT {public}, '{placing.side}' AS place, stratum, margin::FLOAT::DOUBLE AS margin, "
        f"rank_group FROM ({with_strata(session, placing, f'frame.{placing.side}_ranked')})"
        for placing in session.stratification.placings
    ]
    if session.cut_off:
        selects.append(
            f"SELECT {public}, 'cut_off', NULL, NULL, NULL FROM frame.non_link_side WHERE is_cut"
        )
    session.define("stratified_pairs", " UNION ALL ".join(selects))
