"""Cross-classify a side's pairs in one pass, keeping of each only enough to band it and draw it.

A pair's `kind` is one small number for its rank group, its class of predicted risk, and what it is
ranked by. Its `category` joins the labels of the study's own variables. The two together give its
cell. Its `risk` is in hundredths of log2 odds that the decision is wrong.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum

from linkqa.core.pairs import Known, Side
from linkqa.frame.engine.hashed_pairs import key_code_sql
from linkqa.frame.engine.sql import aliased, literals, names
from linkqa.frame.inputs.session import Session
from linkqa.frame.strata.rank_codes import RankCodes, unpacked
from linkqa.frame.strata.ranking import OWNED, Group
from linkqa.frame.strata.risk import RISK_CLASSES, risk_class_sql
from linkqa.frame.strata.tally import NonLinkTally, tally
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
    """How to read the table `frame.<side>_classified`."""

    side: Side
    variables: Variables
    groups: tuple[str, ...]
    classes: tuple[str, ...]
    match_keys: tuple[str, ...]
    keys: tuple[str, ...]
    """The columns that say which cell a pair is in."""
    tally: NonLinkTally | None
    """With a tally, the table has no `row`: it counts the `size` pairs with each `rank_code`."""

    @property
    def table(self) -> str:
        return f"frame.{self.side}_classified"

    def basis(self, kind: int) -> Basis:
        return Basis(kind // _BASE**2)

    def is_owned(self, kind: int) -> bool:
        return bool(kind // _BASE % _BASE == Group.OWNED)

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

    def margin_sql(self) -> str:
        """A scored pair's margin, rounded as it was for banding."""
        return f"if(score_bin = 0, NULL, {'-risk' if self.side == 'link' else 'risk'} / 100)"

    def match_key_sql(self) -> str:
        return f"([{literals(self.match_keys)}]::VARCHAR[])[nullif(key_code, 0)]"

    def rank_group_sql(self) -> str:
        return f"[{literals(self.groups)}][kind // {_BASE} % {_BASE} + 1]"


def classify(session: Session, rank_codes: RankCodes, model: ErrorModel | None) -> Classification:
    """Define the view `frame.<side>_ranked`, and keep the narrow table of classified pairs."""
    side, match_keys = rank_codes.side, rank_codes.hashed.match_keys
    variables = read_variables(session, side)
    class_sql = risk_class_sql(model) if variables.banded else None
    classes = RISK_CLASSES if class_sql else ()
    columns = _kind_and_risk(side, variables, class_sql)
    if category := _category(side, variables):
        columns["category"] = category
    groups, rank = rank_codes.groups, "0" if side == "link" else "group_code"
    if session.known:
        groups, rank, columns = _with_known(side, groups, rank, columns)
    keys = ("kind", "category") if category else ("kind",)
    subgroups = [f"domain:{name}" for name in session.study.report.subgroups]

    pairs = (
        f"SELECT *, {rank_codes.sql()} AS rank_code, {key_code_sql(match_keys)} AS key_code, "
        f"1::TINYINT AS size FROM frame.{side}_side {'' if side == 'link' else 'WHERE NOT is_cut'}"
    )
    pairs = _WITH_KNOWN_MATCH.format(pairs=pairs) if session.known else pairs
    session.define(f"{side}_ranked", _ranked(pairs, groups, rank, columns))
    tallied = None
    if side == "link":
        sources = ["source_l", "source_r"] * session.ingested.several_sources
        kept = ["row", "id_l", "id_r", *sources, "pass", "group_code"]
    elif category or class_sql or subgroups or session.known:
        kept = ["row"]
    else:
        tallied = tally(session, rank_codes)
        pairs, kept = tallied.sizes_sql(session), ["rank_code"]
    kept += [*keys, "risk", "twin", "level", "score_bin", "key_code", *subgroups, "size"]
    with session.joins_as_written():
        session.store(
            f"{side}_classified",
            f"SELECT {names(kept)} FROM ({_ranked(pairs, groups, rank, columns)})",
        )
    return Classification(side, variables, groups, classes, match_keys, keys, tallied)


def _with_known(
    side: Side, groups: tuple[str, ...], rank: str, columns: Mapping[str, str]
) -> tuple[tuple[str, ...], str, dict[str, str]]:
    """Settled pairs have two ranks of their own, and are divided by nothing else."""
    contradicted, confirmed = KNOWN
    labels = ["known to be no match", "known to be a match"][:: 1 if side == "link" else -1]
    rank = f"""CASE WHEN known_match IS NULL THEN {rank}
        WHEN known_match = {side == "link"} THEN {confirmed} ELSE {contradicted} END"""
    settled = {"kind": f"({Basis.SCORE * _BASE**2} + rank * {_BASE})::SMALLINT", "category": "''"}
    columns = {
        name: f"if(known_match IS NULL, {sql}, {settled[name]})" if name in settled else sql
        for name, sql in columns.items()
    }
    return (*groups, *[""] * (contradicted - len(groups)), *labels), rank, columns


def _ranked(pairs: str, groups: tuple[str, ...], rank: str, columns: Mapping[str, str]) -> str:
    grouped = (
        f"SELECT *, {rank} AS rank, [{literals(groups)}][{rank} + 1] AS rank_group "
        f"FROM ({unpacked(pairs)})"
    )
    return f"SELECT *, {aliased(columns)} FROM ({grouped})"


def _kind_and_risk(side: Side, variables: Variables, class_sql: str | None) -> dict[str, str]:
    implied = "cluster_size IS NOT NULL" if side == "link" else "false"
    basis = f"""CASE WHEN margin IS NOT NULL THEN {Basis.SCORE:d}
        WHEN {implied} THEN {Basis.CLUSTER_SIZE:d} ELSE {Basis.NOTHING:d} END"""
    risk_class = f"if(rank = {Group.OWNED:d}, 0, {class_sql})" if class_sql else "0"
    kind = f"({basis}) * {_BASE**2} + rank * {_BASE} + {risk_class}"
    # The larger a cluster, the less likely it is that any two of its members are a match.
    risk = "-margin, log2(cluster_size)" if side == "link" else "margin"
    return {
        "kind": f"({kind if variables.banded else Basis.SCORE * _BASE**2})::SMALLINT",
        "risk": f"(coalesce({risk}, 0) * 100)::SMALLINT",
    }


def _category(side: Side, variables: Variables) -> str | None:
    labels = list(variables.labels)
    if side == "link" and variables.banded and not variables.by_pass:
        labels.append("CASE WHEN margin IS NULL AND cluster_size IS NULL THEN 'pass: ' || pass END")
    return f"concat_ws(', ', {', '.join(labels)})" if labels else None
