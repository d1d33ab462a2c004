"""The pairs that would follow up an error on each of some pairs.

A link's are the pairs that it owns: those in owned strata of which it is the safest link to hold a
record. Any other non-link that a link rules out has that one link.
"""

from linkqa.frame.engine.order import draw_sql
from linkqa.frame.engine.sql import aliased, literals
from linkqa.frame.inputs.session import Session
from linkqa.frame.strata.domains import public_columns
from linkqa.frame.strata.ranking import Group
from linkqa.frame.strata.stratify import Stratification, with_strata


def keys_sql(session: Session) -> str:
    """`key_l` and `key_r`, from a pair's ids and sources."""
    return aliased({f"key_{end}": session.key(f"id_{end}", f"source_{end}") for end in "lr"})


def store_rivals(session: Session, stratified: Stratification, callers: str) -> None:
    """Keep the rivals of the pairs that a query gives in `frame.rivals`.

    Args:
        session, stratified: Those of a frame that has owned strata.
        callers: A query for each pair's `unit`, `key_l` and `key_r`.

    The table has the reserve's columns, and `follows` (the caller's unit), `rank` and `draw`.
    """
    links, non_links = stratified.classifications
    session.store("callers", callers)
    owned = literals([number for number, one in enumerate(stratified.strata) if one.owned])
    ends = stratified.ruling_keys
    shares_a_record = " OR ".join(f"{key} IN (SELECT {key} FROM frame.{{0}})" for key in ends)
    described = f"key_l, key_r, stratum, {public_columns(session)}, rank_group"
    session.store(
        "contested",
        f"""SELECT row AS pair_row, stratum IN ({owned}) AS is_owned,
            {non_links.margin_sql()} AS margin, {described}
        FROM ({with_strata(non_links, "frame.non_link_ranked")})
        WHERE rank <> {Group.FREE:d} AND ({shares_a_record.format("callers")})""",
    )
    session.store(
        "ruling",
        f"""SELECT pair_row, link_row, risk, {links.margin_sql()} AS margin, {described}
        FROM ({with_strata(links, "frame.link_ranked")})
        WHERE {shares_a_record.format("contested")}""",
    )
    rulings = " UNION ALL ".join(
        f"""SELECT pair.pair_row, link.key_l AS link_l, link.key_r AS link_r, link.stratum, risk
        FROM frame.contested AS pair JOIN frame.ruling AS link USING ({key})"""
        for key in ends
    )
    session.store(
        "owners",
        f"""SELECT pair_row, link_l, link_r FROM ({rulings}) QUALIFY 1 = row_number()
        OVER (PARTITION BY pair_row ORDER BY stratum DESC, risk, link_l, link_r)""",
    )
    draw = draw_sql(session, stratified.seed)
    session.store(
        "rivals",
        f"""SELECT *, {draw} AS draw, row_number()
            OVER (PARTITION BY follows ORDER BY margin DESC, key_l, key_r) AS rank
        FROM (
            SELECT caller.unit AS follows, 'non_link' AS side, pair.* EXCLUDE (is_owned)
            FROM frame.contested AS pair JOIN frame.owners USING (pair_row)
            JOIN frame.callers AS caller ON (caller.key_l, caller.key_r) = (link_l, link_r)
            WHERE is_owned
            UNION ALL BY NAME
            SELECT caller.unit AS follows, 'link' AS side, link.* EXCLUDE (risk)
            FROM frame.contested AS pair JOIN frame.callers AS caller USING (key_l, key_r)
            JOIN frame.owners AS owner ON owner.pair_row = pair.pair_row
            JOIN frame.ruling AS link ON (link.key_l, link.key_r) = (link_l, link_r)
            WHERE NOT is_owned
        )""",
    )
