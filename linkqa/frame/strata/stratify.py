"""Put every pair outside the cut-off in a stratum.

Nothing is sorted. The pairs are counted at each risk in each cell, the counts give the bands, and a
pair's stratum then follows from its cell and its risk by a small lookup table.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from linkqa.core.pairs import Side
from linkqa.estimation.records import File
from linkqa.frame.engine.disk_columns import Block
from linkqa.frame.engine.sql import names
from linkqa.frame.inputs.clusters import half_sql
from linkqa.frame.inputs.session import Session
from linkqa.frame.strata.classify import Basis, Classification, classify, sampled_sql
from linkqa.frame.strata.domains import public_columns
from linkqa.frame.strata.faint import faint_line
from linkqa.frame.strata.nameable import nameable_in_hashed
from linkqa.frame.strata.placement import Placement, place
from linkqa.frame.strata.rank_codes import rank_pairs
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
_TURNS = {"contradicted": 0, None: 1, "confirmed": 2}


@dataclass(frozen=True)
class Stratification:
    """The strata, how they were made, and the first of those that large clusters imply, if any."""

    strata: tuple[Stratum, ...]
    placements: tuple[Placement, ...]
    first_unlisted: int
    seed: int
    ruling_keys: tuple[str, ...]
    """Those of the records by which a link owns pairs. There are none unless a stratum is owned."""
    has_second_opinion: bool


def stratify(
    session: Session, seed: int, models: Mapping[Side, ErrorModel], searched: File | None
) -> Stratification:
    """Form the strata. The seed decides the order within them, and the twins, but not the bands.

    `searched` is the file in which records can be searched for their one partner, if any is.
    """
    sides: list[Side] = ["link"]
    if (session.decision.non_links or 0) > session.cut_off:
        sides.append("non_link")
    rank_codes, ranking = rank_pairs(
        session, seed, rivals=read_variables(session, "link").by_rivals
    )
    if searched and f"key_{searched[0]}" not in ranking.ruling_keys:
        searched = None
    strata: list[Stratum] = []
    placements = []
    for side in sides:
        classified = classify(session, rank_codes[side], models.get(side))
        strata += _form_strata(session, classified, searched, first=len(strata))
        lookup = f"SELECT trait, rank_code, stratum, rank_group FROM ({_with_strata(classified)})"
        placements.append(place(session, classified, session.table(lookup)))
        if side == "link":
            first_unlisted = len(strata)
            strata += _large_cluster_strata(session)
    _define_stratified_pairs(session, placements)
    ruling_keys = ranking.ruling_keys if any(stratum.owned for stratum in strata) else ()
    return Stratification(
        tuple(strata),
        tuple(placements),
        first_unlisted,
        seed,
        ruling_keys,
        ranking.has_second_opinion,
    )


def _with_strata(classified: Classification) -> str:
    """Add `stratum` to the table of classified pairs."""
    return f"""SELECT pair.*, (first + twin)::INTEGER AS stratum FROM {classified.table} AS pair
        JOIN frame.{classified.side}_cells USING ({names(classified.keys)})
        JOIN frame.{classified.side}_lookup ON cell_risk = cell * {_RISKS} + risk"""


def _form_strata(
    session: Session, classified: Classification, searched: File | None, *, first: int
) -> list[Stratum]:
    step = 2 if session.study.design.twins else 1
    strata: list[Stratum] = []
    cell_risks, firsts = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    cells = _cells(session, classified)
    free = [cell for cell in cells.values() if cell.free]
    line = faint_line(session, searched, free) if searched and free else -math.inf
    for number, cell in cells.items():
        floors = band_floors(cell, session.decision.links)
        bands = (cell.risks[:, None] < np.array(floors)).sum(axis=1)
        cell_risks.append(number * _RISKS + cell.risks)
        firsts.append(first + step * (len(strata) + bands))
        strata += band_strata(
            classified.side, cell, floors, group=_group(classified, cell), faint_line=line
        )
    lookup = pd.DataFrame(
        {"cell_risk": np.concatenate(cell_risks), "first": np.concatenate(firsts)}
    )
    session.connection.register("bands", lookup.astype("int32"))
    session.store(f"{classified.side}_lookup", "FROM bands")
    return _halved(session, classified, strata, first) if step == 2 else strata


def _group(classified: Classification, cell: Cell) -> str:
    """Only successive steps of one ranking share a group."""
    if cell.banded:
        return cell.name or "ranked"
    return "score" if classified.variables.only_score_cuts and not cell.known else ""


def _cells(session: Session, classified: Classification) -> dict[int, Cell]:
    """A side's cells by their numbers, riskiest first."""
    counted = _count_risks(session, classified)
    cells, order = {}, {}
    unnameable, hidden = _unnameable(session, classified, set(counted["kept"])), 0
    for _, rows in counted.groupby("cell"):
        number, kind, category = rows.iloc[0][["cell", "kind", "kept"]]
        risks, counts = (rows[column].to_numpy(np.int64) for column in ("risk", "pairs"))
        if category in unnameable:
            hidden += 1
            category = f"small category {hidden}"
        name = ", ".join(filter(None, [*classified.names(kind), category]))
        banded = classified.variables.banded and classified.basis(kind) is not Basis.NOTHING
        known, owned = classified.known(kind), classified.is_owned(kind)
        free = banded and classified.is_free(kind)
        cell = Cell(name, risks, counts, banded and not known, owned, known, free)
        cells[int(number)] = cell
        # With no score to go by, an exact pass is taken to be the safest.
        is_exact = "exact" in rows["kept"].iloc[0].lower()
        order[int(number)] = (_TURNS[known], kind, -cell.mean_risk, is_exact, number)
    return {number: cells[number] for number in sorted(cells, key=order.__getitem__)}


def _unnameable(session: Session, classified: Classification, kept: set[str]) -> set[str]:
    """The categories with too few records to be named. They keep their cells and their order."""
    categories = kept - {"", _MERGED}
    if not categories:
        return set()

    def traits(part: int) -> Block:
        return np.where(classified.sampled[part], classified.traits[part], np.intp(-1))

    hashed, labels = classified.rank_codes.hashed, classified.traits.table["category"].to_pylist()
    return categories - nameable_in_hashed(session, categories, hashed, labels, traits)


def _count_risks(session: Session, classified: Classification) -> pd.DataFrame:
    """Number the cells in `frame.<side>_cells`, and count their pairs at each risk."""
    keys = names(classified.keys)
    session.store(
        "risks", f"SELECT {keys}, risk, sum(size) AS pairs FROM {classified.table} GROUP BY ALL"
    )
    kept = "''"
    if "category" in classified.keys:
        kept = f"""CASE WHEN category = '' OR (sum(pairs) >= {THINNEST_CELL}
                AND row_number() OVER (ORDER BY sum(pairs) DESC, kind, category) <= {MOST_CELLS})
            THEN category ELSE '{_MERGED}' END"""
    session.store(
        f"{classified.side}_cells",
        f"""SELECT *, dense_rank() OVER (ORDER BY kind, kept)::INTEGER AS cell
        FROM (SELECT {keys}, {kept} AS kept FROM frame.risks GROUP BY {keys})""",
    )
    return session.table(
        f"""SELECT cell, kind, kept, risk, sum(pairs)::BIGINT AS pairs
        FROM frame.risks JOIN frame.{classified.side}_cells USING ({keys})
        GROUP BY ALL ORDER BY risk DESC"""
    )


def _halved(
    session: Session, classified: Classification, strata: list[Stratum], first: int
) -> list[Stratum]:
    sizes = dict(
        session.rows(f"SELECT stratum, sum(size) FROM ({_with_strata(classified)}) GROUP BY 1")
    )
    return [
        replace(stratum, twin=twin, population=sizes.get(first + 2 * number + twin, 0))
        for number, stratum in enumerate(strata)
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


def _define_stratified_pairs(session: Session, placements: Sequence[Placement]) -> None:
    """Add `row`, `stratum`, `margin` and `rank_group` to the placed pairs."""
    public = f"row, {public_columns(session)}"
    selects = [
        f"SELECT {public}, '{one.side}' AS place, stratum, margin, rank_group "
        f"FROM ({one.with_strata(sampled_sql(one.side))})"
        for one in placements
    ]
    if session.cut_off:
        selects.append(
            f"SELECT {public}, 'cut_off', NULL, NULL, NULL FROM frame.non_link_side WHERE is_cut"
        )
    session.define("stratified_pairs", " UNION ALL ".join(selects))
