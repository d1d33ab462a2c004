"""One pass over a side's pairs, which keeps a few bytes of each: enough to band it and to draw it.

A pair's `kind` is one small number for its rank group, its class of predicted risk, and what it is
ranked by. Its `category` joins the labels of the study's own variables. Its `risk` is in hundredths
of log2 odds that the decision is wrong.
"""

from dataclasses import dataclass
from enum import IntEnum

from linkqa.frame.order import digest_sql, level_sql, twin_sql
from linkqa.frame.ranking import Ranking
from linkqa.frame.risk import Risk
from linkqa.frame.session import Session
from linkqa.frame.sql import aliased, literals, quote
from linkqa.frame.variables import Variables
from linkqa.sampling.strata import Side

_BASE = 32
_LARGEST_SHIFT = 100


class Basis(IntEnum):
    """What a pair is ranked by."""

    CLUSTER_SIZE = 0
    SCORE = 1
    NOTHING = 2


@dataclass(frozen=True)
class Placing:
    """How to read the table `frame.<side>_places`."""

    side: Side
    variables: Variables
    groups: tuple[str, ...]
    classes: tuple[str, ...]
    keys: tuple[str, ...]
    """The columns that say which cell a pair is in."""

    @property
    def table(self) -> str:
        return f"frame.{self.side}_places"

    def basis(self, kind: int) -> Basis:
        return Basis(kind // _BASE**2)

    def names(self, kind: int) -> list[str]:
        """The parts of a label that a kind stands for."""
        basis = self.basis(kind)
        scored = basis is Basis.SCORE
        return [
            {Basis.CLUSTER_SIZE: "implied by clusters", Basis.NOTHING: "no score"}.get(basis, ""),
            self.groups[kind // _BASE % _BASE],
            self.classes[kind % _BASE] if self.classes and scored else "",
        ]

    def rank_group_sql(self) -> str:
        return f"[{literals(self.groups)}][kind // {_BASE} % {_BASE} + 1]"


def place(
    session: Session,
    side: Side,
    variables: Variables,
    ranking: Ranking,
    risk: Risk | None,
    seed: int,
) -> Placing:
    """Define the view `frame.<side>_ranked`, and keep the narrow table of places."""
    pairs = (
        "FROM frame.link_side" if side == "link" else "FROM frame.non_link_side WHERE NOT is_cut"
    )
    ranked = ranking(pairs, side)
    risk = risk if variables.banded else None
    class_sql = risk.class_sql(side) if risk else None
    classes = tuple(risk.class_labels(side)) if risk and class_sql else ()

    columns = _kind_and_risk(side, variables, class_sql, risk.shift_sql(side) if risk else None)
    if category := _category(side, variables):
        columns["category"] = category
    columns["digest"] = digest_sql(seed)
    grouped = f"SELECT *, [{literals(ranked.groups)}][rank + 1] AS rank_group FROM ({ranked.sql})"
    twin = twin_sql("digest") if session.study.design.twins else "0::TINYINT"
    session.define(
        f"{side}_ranked",
        f"SELECT *, {twin} AS twin FROM (SELECT *, {aliased(columns)} FROM ({grouped}))",
    )
    keys = ("kind", "category") if category else ("kind",)
    kept = {name: name for name in ("row", *keys, "risk", "twin")} | _kept(session, side)
    placing = Placing(side, variables, ranked.groups, classes, keys)
    session.store(f"{side}_places", f"SELECT {aliased(kept)} FROM frame.{side}_ranked")
    return placing


def _kind_and_risk(
    side: Side, variables: Variables, class_sql: str | None, shift_sql: str | None
) -> dict[str, str]:
    risk = "-margin" if side == "link" else "margin"
    if shift_sql:
        risk += f" + greatest(-{_LARGEST_SHIFT}, least({_LARGEST_SHIFT}, coalesce({shift_sql}, 0)))"
    kind = f"{Basis.SCORE * _BASE**2}"
    if variables.banded:
        implied = "cluster_size IS NOT NULL" if side == "link" else "false"
        kind = f"""rank * {_BASE}::SMALLINT + CASE
            WHEN margin IS NOT NULL THEN {kind} + {class_sql or 0}
            WHEN {implied} THEN {Basis.CLUSTER_SIZE * _BASE**2}
            ELSE {Basis.NOTHING * _BASE**2} END"""
    # The larger a cluster, the less likely it is that any two of its members are a match.
    unscored = "log2(cluster_size), 0" if side == "link" else "0"
    return {
        "kind": f"({kind})::SMALLINT",
        "risk": f"(coalesce({risk}, {unscored}) * 100)::SMALLINT",
    }


def _category(side: Side, variables: Variables) -> str | None:
    labels = list(variables.labels)
    if side == "link" and variables.banded and not any("'pass: '" in label for label in labels):
        labels.append("CASE WHEN margin IS NULL AND cluster_size IS NULL THEN 'pass: ' || pass END")
    return f"concat_ws(', ', {', '.join(labels)})" if labels else None


def _kept(session: Session, side: Side) -> dict[str, str]:
    """What the draw and the domains need. Text is the bulk of the table, so match keys are coded."""
    subgroups = [f"domain:{name}" for name in session.study.report.subgroups]
    kept = {name: quote(name) for name in subgroups}
    kept |= {"margin": "margin::FLOAT", "level": level_sql("digest"), "score_bin": "score_bin"}
    if side == "link":
        listed = ("id_l", "id_r", "source_l", "source_r", "pass", "match_key", "outweighed")
        several = session.ingested.several_sources
        return kept | {name: name for name in listed if several or not name.startswith("source")}
    views = session.ingested.views
    session.connection.execute(
        "DROP TABLE IF EXISTS frame.non_link_places; CREATE OR REPLACE TYPE frame.match_key AS ENUM "
        f"(SELECT DISTINCT match_key FROM {views.get('pairs') or views['non_links']} "
        "WHERE match_key IS NOT NULL UNION SELECT '')"
    )
    return kept | {"match_key": "match_key::frame.match_key"}
