"""Check every row of every input against its data contract, before anything is drawn.

DuckDB counts the rows that break each rule, and the contract's suite judges the counts.
"""

from functools import partial

from linkqa.core.errors import check_each
from linkqa.frame.engine.hashed_pairs import KEYS
from linkqa.frame.engine.repeats import define_suspects, known_keys
from linkqa.frame.inputs.clusters import members_of
from linkqa.frame.inputs.decision import decide
from linkqa.frame.inputs.records import record_role
from linkqa.frame.inputs.session import Session
from linkqa.frame.inputs.sources import FILES, PAIR_ROLES
from linkqa.frame.intake.ingest import restate
from linkqa.frame.intake.joins import better_join, check_joins
from linkqa.frame.intake.orientation import in_order_of_ids, second_role
from linkqa.frame.intake.rules import (
    Broken,
    judge_rows,
    keyed_records,
    pair_rules,
    record_rules,
    why_ids_differ,
)
from linkqa.frame.intake.self_join import check_two_files, set_aside
from linkqa.frame.reading import cells
from linkqa.frame.reading.files import read_errors
from linkqa.results.inputs import CheckedInputs, CheckedTable, InputFindings, PairCounts


def validate(session: Session) -> CheckedInputs:
    """The contracts that were met, the counts of links and non-links, and what the report notes.

    Raises InputError with the faults of every input that breaks its contract. Inputs are compared
    with one another only once each is sound.
    """
    views = session.ingested.views
    tables = [*check_each(partial(_check_file, session), views).values()]
    if (second := second_role(session)) and (turned := in_order_of_ids(session, second)):
        restate(session, second, turned, session.ingested.rows[second])
        _check_file(session, second)
    vouched = _vouched_for(session) if "left" in views else None
    decision = session.decision = decide(session)
    if vouched:
        roles = [role for role in views if role not in ("left", "right")]
        tables += check_each(partial(_check_against_records, session, vouched), roles).values()
    tables.append(_check_decision(session))
    check_two_files(session)
    check_joins(session)
    return CheckedInputs(
        tables=tables,
        rules=sorted({rule for table in tables for rule in table.rules}),
        counts=PairCounts(links=decision.links, non_links=decision.non_links),
        findings=InputFindings(
            links_without_score=decision.unscored,
            links_not_in_pairs=decision.absent,
            links_in_large_clusters=decision.unlisted,
            records_linked_twice=_count_records_linked_twice(session),
            **+session.adjusted,
        ),
    )


def _check_file(session: Session, role: str) -> CheckedTable:
    file, rows = session.files[role], session.ingested.rows[role]
    suite, rules = ("pairs", _pair_rules) if role in PAIR_ROLES else ("records", record_rules)
    with read_errors(file.source):
        return judge_rows(session, suite, file, rules(session, role), rows=rows)


def _pair_rules(session: Session, role: str) -> Broken:
    """The rules for a file of pairs, once a dedupe's self-pairs and mirrors are set aside."""
    broken = pair_rules(session, role)
    if session.study.linkage.one_file and (apart := set_aside(session, role, broken)):
        restate(session, role, session.ingested.stated[role], session.ingested.rows[role] - apart)
        return pair_rules(session, role)
    return broken


def _vouched_for(session: Session) -> dict[str, set[str]]:
    """For each side, the files of pairs in which every key has the fingerprint of a record's."""
    vouched: dict[str, set[str]] = {}
    files = {record_role(session, side) for side in FILES}
    for file in files:
        records = known_keys(session, f"SELECT key FROM ({keyed_records(session, file)})")
        vouched |= {
            side: {
                role
                for role, pairs in session.hashed.items()
                if records.holds_all(session.workers, pairs[key], pairs.parts)
            }
            for side, key in zip(FILES, KEYS, strict=True)
            if record_role(session, side) == file
        }
        records.delete()
    return vouched


def _check_against_records(
    session: Session, vouched: dict[str, set[str]], role: str
) -> CheckedTable:
    view = session.ingested.views[role]
    stated = {
        "left": f"SELECT row, id_l AS id, key_l AS key FROM {view}",
        "right": f"SELECT row, id_r AS id, key_r AS key FROM {view}",
    }
    if role == "clusters":
        stated = {"left": keyed_records(session, role)}
        if not session.study.linkage.one_file:
            members = {side: members_of(session, side) for side in ("left", "right")}
            stated = {side: f"SELECT row, id, id AS key FROM ({members[side]})" for side in members}
    roles = {side: record_role(session, side) for side in ("left", "right")}
    known = {side: keyed_records(session, role) for side, role in roles.items()}
    unknown = {
        side: f"FROM ({stated[side]}) ANTI JOIN ({known[side]}) USING (key)" for side in stated
    }

    def cause(rule: str) -> str:
        side, other = ("left", "right") if rule == "unknown_left_id" else ("right", "left")
        name = session.files[roles[side]].source.name
        if not session.exists(f"FROM ({stated[side]}) ANTI JOIN ({known[other]}) USING (key)"):
            return "Every one is in the other record file: exchange inputs.left and inputs.right."
        return (
            why_ids_differ(session, unknown[side], known[side], name)
            or better_join(session)
            or (
                f"Check that {name} is the file that the linker read, and that columns.record_id "
                "names its id."
            )
        )

    broken: Broken = {
        f"unknown_{side}_id": None if role in vouched[side] else query
        for side, query in unknown.items()
    }
    file, rows = session.files[role], session.ingested.rows[role]
    return judge_rows(session, "pair_records", file, broken, rows=rows, cause=cause)


def _check_decision(session: Session) -> CheckedTable:
    views, decision = session.ingested.views, session.decision
    role = next(role for role in ("links", "clusters", "pairs") if role in views)
    other = "non_links" if "non_links" in views else "pairs"
    broken: Broken = {}
    if other == "non_links":
        broken["on_both_sides"] = (
            f"SELECT row FROM {views[role]} SEMI JOIN {views[other]} USING (key_l, key_r)"
        )
    elif role != other and other in views:
        altered = bool(decision.absent) and _find_altered_ids(session)
        unrelated = decision.non_links == session.ingested.rows[other] and not altered
        broken["altered_id"] = "SELECT row FROM frame.altered_ids" if altered else None
        broken["unrelated_link"] = "SELECT link_row AS row FROM frame.links" if unrelated else None

    def cause(rule: str) -> str:
        if rule != "altered_id":
            return ""
        ids = "SELECT unnest([{0}_l, {0}_r]) AS id FROM frame.altered_ids"
        name = session.files[other].source.name
        return why_ids_differ(session, ids.format("id"), ids.format("pair"), name)

    file = session.files[role]
    return judge_rows(session, "linkage", file, broken, rows=decision.links, cause=cause)


def _find_altered_ids(session: Session) -> bool:
    """Look for links that would be among the pairs, but for leading zeros or a decimal point.

    Unnoticed, each would be counted twice: as a link with no score, and as a missed match.
    """
    numeric = r"regexp_full_match({}, '\d+(\.0)?')"
    absent = (
        "FROM frame.links WHERE pair_row IS NULL "
        f"AND ({numeric.format('id_l')} OR {numeric.format('id_r')})"
    )
    if not session.exists(absent):
        return False
    same = " AND ".join(
        f"{_loose_pair('link', end, session)} = {_loose_pair('pair', end, session)}" for end in "lr"
    )
    # Where the pairs hold both 7 and 007, those are two records and nothing was altered.
    ends = "unnest([key_l, key_r])" if session.study.linkage.one_file else "key_{end}"
    strange = " OR ".join(
        f"link.key_{end} NOT IN (SELECT {ends.format(end=end)} FROM frame.pairs_file)"
        for end in "lr"
    )
    alike = session.store(
        "altered_ids",
        "SELECT link.link_row AS row, link.id_l, link.id_r, link.key_l, link.key_r, "
        f"pair.id_l AS pair_l, pair.id_r AS pair_r FROM ({absent}) AS link "
        f"JOIN frame.pairs_file AS pair ON {same}",
    )
    return bool(
        alike and session.store("altered_ids", f"FROM frame.altered_ids link WHERE {strange}")
    )


def _loose_pair(table: str, end: str, session: Session) -> str:
    """Losing zeros can change which id of a dedupe's pair comes first."""
    loose = {side: cells.loose(f"{table}.id_{side}") for side in "lr"}
    if not session.study.linkage.one_file:
        return loose[end]
    return f"{'least' if end == 'l' else 'greatest'}({loose['l']}, {loose['r']})"


def _count_records_linked_twice(session: Session) -> int | None:
    """Count the records with more than one link, where the linkage allows them one."""
    ends = [end for end, one in zip("lr", session.study.linkage.one_partner, strict=True) if one]
    if not ends:
        return None
    found = []
    for end in ends:
        define_suspects(session, "suspects", session.decision.hashed["link"], [f"key_{end}"])
        twice = (
            f"SELECT key_{end} FROM frame.links SEMI JOIN frame.suspects USING (row) "
            "GROUP BY ALL HAVING count(*) > 1"
        )
        found.append(session.store(f"linked_twice_{end}", twice))
    return sum(found)
