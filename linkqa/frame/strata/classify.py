"""Cross-classify a side's pairs: count them by their cell, and by their risk within it.

A pair's `kind` is one small number for its rank group, its class of predicted risk, and what it is
ranked by. Its `category` joins the labels of the study's own variables. The two together give its
cell. Its `risk` is in hundredths of log2 odds that the decision is wrong.
"""

from dataclasses import dataclass
from enum import IntEnum

import pyarrow as pa

from linkqa.core.pairs import Known, Side
from linkqa.frame.engine.disk_columns import Block, DiskColumn
from linkqa.frame.engine.sql import aliased, literals
from linkqa.frame.engine.tally import tally
from linkqa.frame.engine.traits import Traits
from linkqa.frame.inputs.session import Session
from linkqa.frame.strata.domains import side_traits, with_domains
from linkqa.frame.strata.rank_codes import RANK_BITS, RankCodes, unpacked, without_level
from linkqa.frame.strata.ranking import OWNED, Group
from linkqa.frame.strata.risk import RISK_CLASSES, risk_class_sql
from linkqa.frame.strata.variables import Variables, read_variables
from linkqa.predictors.model import ErrorModel

_BASE = 32
KNOWN: dict[int, Known] = {3: "contradicted", 4: "confirmed"}
"""The ranks of the pairs that are already settled. They follow those of `Group`."""
_WITH_KNOWN_MATCH = """
    SELECT pair.*, coalesce(listed.is_match, one.true_id = other.true_id) AS known_match
    FROM ({pairs}) AS pair
    LEFT JOIN frame.known AS listed ON listed.key_l = pair.key_l AND listed.key_r = pair.key_r
    LEFT JOIN frame.left_ids AS one ON one.key = pair.key_l
    LEFT JOIN frame.right_ids AS other ON other.key = pair.key_r
"""


class Basis(IntEnum):
    """What a pair is ranked by."""

    CLUSTER_SIZE = 0
    SCORE = 1
    NOTHING = 2


@dataclass(frozen=True)
class Classification:
    """How to read the table `frame.<side>_classified`.

    It has the `size` of each combination of a `trait` and a `rank_code`, with its `keys`, `risk`,
    `twin` and `rank_group`.
    """

    rank_codes: RankCodes
    sampled: DiskColumn
    """Which of the hashed pairs are on this side, and outside the cut-off."""
    traits: Traits
    variables: Variables
    groups: tuple[str, ...]
    classes: tuple[str, ...]

    @property
    def side(self) -> Side:
        return self.rank_codes.side

    @property
    def table(self) -> str:
        return f"frame.{self.side}_classified"

    @property
    def keys(self) -> tuple[str, ...]:
        """The columns that say which cell a pair is in."""
        return ("kind", "category") if "category" in self.traits.table.column_names else ("kind",)

    def read(self, part: int) -> tuple[Block, Block]:
        """The `trait` and the `rank_code` that classify each pair of a part."""
        return self.traits[part], without_level(self.rank_codes.values[part])

    def basis(self, kind: int) -> Basis:
        return Basis(kind // _BASE**2)

    def is_owned(self, kind: int) -> bool:
        return bool(kind // _BASE % _BASE == Group.OWNED)

    def is_free(self, kind: int) -> bool:
        return bool(self.side == "non_link" and kind // _BASE % _BASE == Group.FREE)

    def known(self, kind: int) -> Known | None:
        return KNOWN.get(kind // _BASE % _BASE)

    def names(self, kind: int) -> list[str]:
        """The parts of a label that a kind stands for."""
        if self.is_owned(kind):
            return [OWNED]
        if self.known(kind):
            return [self.groups[kind // _BASE % _BASE]]
        basis = self.basis(kind)
        return [
            {Basis.CLUSTER_SIZE: "implied by clusters", Basis.NOTHING: "no score"}.get(basis, ""),
            self.groups[kind // _BASE % _BASE],
            self.classes[kind % _BASE] if self.classes else "",
        ]


def classify(session: Session, rank_codes: RankCodes, model: ErrorModel | None) -> Classification:
    """Count a side's pairs in the table `frame.<side>_classified`."""
    side, hashed = rank_codes.side, rank_codes.hashed
    variables = read_variables(session, side)
    of_cells = _cell_traits(session, side, variables, model)
    traits = _read_traits(session, side, of_cells)
    groups, rank = _ranks(session, rank_codes)
    classes = RISK_CLASSES if "risk_class" in of_cells else ()
    classified = Classification(
        rank_codes, session.sampled[side], traits, variables, groups, classes
    )
    limits = {"trait": len(traits), "rank_code": 2**RANK_BITS}
    counted = session.workers.map(
        lambda part: tally(classified.sampled[part], classified.read(part), limits), hashed.parts
    )
    session.connection.register("tally", pa.concat_tables(counted))
    session.connection.register("traits", traits.table)
    sizes = "SELECT trait, rank_code, sum(size)::BIGINT AS size FROM tally GROUP BY ALL"
    ranked = (
        f"SELECT *, {rank} AS rank FROM ({unpacked(f'FROM ({sizes}) JOIN traits USING (trait)')})"
    )
    session.store(
        f"{side}_classified",
        f"SELECT *, [{literals(groups)}][rank + 1] AS rank_group, "
        f"{aliased(_kind_and_risk(session, classified))} FROM ({ranked})",
    )
    return classified


def sampled_sql(side: Side) -> str:
    """A query for a side's pairs outside the cut-off."""
    return f"FROM frame.{side}_side" + ("" if side == "link" else " WHERE NOT is_cut")


def _read_traits(session: Session, side: Side, traits: dict[str, str]) -> Traits:
    by_risk, attributes = "risk_class" in traits, session.ingested.attributes
    crossed = {variable.column for variable in session.study.design.stratum_variables()}

    def prepare(pairs: str) -> str:
        pairs = with_domains(session, pairs, side) if by_risk else pairs
        return _WITH_KNOWN_MATCH.format(pairs=pairs) if session.known else pairs

    used = [name for name in attributes if by_risk or name in crossed]
    return side_traits(session, side, traits, used, prepare, joins=bool(session.known))


def _cell_traits(
    session: Session, side: Side, variables: Variables, model: ErrorModel | None
) -> dict[str, str]:
    """SQL for all that decides a pair's cell and its risk, beyond its rank code."""
    traits = {"cluster_size": "cluster_size"} if side == "link" else {}
    if variables.banded and (risk_class := risk_class_sql(model)):
        traits["risk_class"] = risk_class
    labels = list(variables.labels)
    if side == "link" and variables.banded and not variables.by_pass:
        labels.append("CASE WHEN weight IS NULL AND cluster_size IS NULL THEN 'pass: ' || pass END")
    if labels:
        traits["category"] = _if_unsettled(session, f"concat_ws(', ', {', '.join(labels)})", "''")
    return traits | ({"known_match": "known_match"} if session.known else {})


def _if_unsettled(session: Session, value: str, otherwise: str) -> str:
    """Settled pairs have two ranks of their own, and are divided by nothing else."""
    return f"if(known_match IS NULL, {value}, {otherwise})" if session.known else value


def _ranks(session: Session, rank_codes: RankCodes) -> tuple[tuple[str, ...], str]:
    """The names of a side's ranks, and SQL for a pair's."""
    is_link, groups = rank_codes.side == "link", rank_codes.groups
    contradicted, confirmed = KNOWN
    if session.known:
        labels = ["known to be no match", "known to be a match"][:: 1 if is_link else -1]
        groups = (*groups, *[""] * (contradicted - len(groups)), *labels)
    settled = f"if(known_match = {is_link}, {confirmed}, {contradicted})"
    return groups, _if_unsettled(session, "0" if is_link else "group_code", settled)


def _kind_and_risk(session: Session, classified: Classification) -> dict[str, str]:
    is_link, by_score = classified.side == "link", Basis.SCORE * _BASE**2
    basis = f"""CASE WHEN margin IS NOT NULL THEN {Basis.SCORE:d}
        WHEN {"cluster_size IS NOT NULL" if is_link else "false"} THEN {Basis.CLUSTER_SIZE:d}
        ELSE {Basis.NOTHING:d} END"""
    risk_class = f"if(rank = {Group.OWNED:d}, 0, risk_class)" if classified.classes else "0"
    kind = f"({basis}) * {_BASE**2} + rank * {_BASE} + {risk_class}"
    kind = kind if classified.variables.banded else str(by_score)
    # The larger a cluster, the less likely it is that any two of its members are a match.
    risk = "-margin, log2(cluster_size)" if is_link else "margin"
    return {
        "kind": f"({_if_unsettled(session, kind, f'{by_score} + rank * {_BASE}')})::SMALLINT",
        "risk": f"(coalesce({risk}, 0) * 100)::SMALLINT",
    }
