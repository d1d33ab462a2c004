"""One pass over a side's pairs, which keeps a few bytes of each: enough to band it and to draw it.

A pair's `kind` is one small number for its rank group, its class of predicted risk, and what it is
ranked by. Its `category` joins the labels of the study's own variables. Its `risk` is in hundredths
of log2 odds that the decision is wrong.
"""

from dataclasses import dataclass
from enum import IntEnum

from linkqa.errors import InputError
from linkqa.frame.decision import non_link_file
from linkqa.frame.order import digest_sql, level_sql, twin_sql
from linkqa.frame.ranking import Ranking
from linkqa.frame.risk import Risk
from linkqa.frame.session import Session
from linkqa.frame.sql import aliased, literals, quote
from linkqa.frame.variables import Variables
from linkqa.sampling.strata import Side

MOST_MATCH_KEYS = 1000

_BASE = 32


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
    match_keys: tuple[str, ...]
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
        return [
            {Basis.CLUSTER_SIZE: "implied by clusters", Basis.NOTHING: "no score"}.get(basis, ""),
            self.groups[kind // _BASE % _BASE],
            self.classes[kind % _BASE] if self.classes else "",
        ]

    def margin_sql(self) -> str:
        """A scored pair's margin, rounded as it was for banding."""
        return f"if(score_bin = 0, NULL, {'-risk' if self.side == 'link' else 'risk'} / 100)"

    def match_key_sql(self) -> str:
        return f"([{literals(self.match_keys)}]::VARCHAR[])[key_code]"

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
    match_keys = _match_keys(session, side)
    code = f"list_position([{literals(match_keys)}]::VARCHAR[], match_key)::SMALLINT AS key_code"
    sampled = "true" if side == "link" else "NOT is_cut"
    ranked = ranking(f"SELECT *, {code} FROM frame.{side}_side WHERE {sampled}", side)
    risk = risk if variables.banded else None
    class_sql = risk.class_sql(side) if risk else None
    classes = tuple(risk.class_labels(side)) if risk and class_sql else ()

    columns = _kind_and_risk(side, variables, class_sql)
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
    placing = Placing(side, variables, ranked.groups, classes, match_keys, keys)
    with session.joins_as_written():
        session.store(f"{side}_places", f"SELECT {aliased(kept)} FROM frame.{side}_ranked")
    return placing


def _kind_and_risk(side: Side, variables: Variables, class_sql: str | None) -> dict[str, str]:
    implied = "cluster_size IS NOT NULL" if side == "link" else "false"
    basis = f"""CASE WHEN margin IS NOT NULL THEN {Basis.SCORE:d}
        WHEN {implied} THEN {Basis.CLUSTER_SIZE:d} ELSE {Basis.NOTHING:d} END"""
    kind = f"({basis}) * {_BASE**2} + rank::INTEGER * {_BASE} + ({class_sql or 0})"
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


def _kept(session: Session, side: Side) -> dict[str, str]:
    """What the draw and the domains need, and for links what the list of every link does."""
    subgroups = [f"domain:{name}" for name in session.study.report.subgroups]
    kept = {name: quote(name) for name in (*subgroups, "score_bin", "key_code")}
    kept |= {"level": level_sql("digest")}
    if side == "link":
        sources = ["source_l", "source_r"] * session.ingested.several_sources
        kept |= {name: name for name in ("id_l", "id_r", *sources, "pass", "outweighed")}
    return kept


def _match_keys(session: Session, side: Side) -> tuple[str, ...]:
    """Text would be the bulk of the table of places, so a match key is kept as its place here."""
    view = "frame.links" if side == "link" else non_link_file(session)
    found = session.rows(
        f"SELECT DISTINCT match_key FROM {view} WHERE match_key <> '' LIMIT {MOST_MATCH_KEYS + 1}"
    )
    if len(found) > MOST_MATCH_KEYS:
        raise InputError(
            f"The column match_key should name each pair's blocking rule, but it has more than "
            f"{MOST_MATCH_KEYS:,} values. Rename it if it holds something else."
        )
    return tuple(sorted(key for (key,) in found))
