"""The rules of the data contracts as SQL: for each, a query for the rows that break it."""

from collections.abc import Callable, Iterable, Sequence

from linkqa.core.pairs import IDENTITY
from linkqa.frame.engine.hashed_pairs import KEYS, HashedPairs, hash_pairs
from linkqa.frame.engine.repeats import define_suspects
from linkqa.frame.engine.sql import literals
from linkqa.frame.inputs.pair_tables import MOST_MATCH_KEYS, check_match_keys
from linkqa.frame.inputs.session import Session, key_sql
from linkqa.frame.inputs.sources import clusters_span_two_files, source_sql
from linkqa.frame.intake.ingest import define_pairs
from linkqa.frame.reading import cells
from linkqa.frame.reading.files import select_rows
from linkqa.frame.reading.input_file import Column, InputFile, name_rows
from linkqa.results.inputs import CheckedTable
from linkqa.tables.contracts import FIRST_ROWS, Diagnosis, judge_counts
from linkqa.tables.missing import MISSING_IDS

Broken = dict[str, str | None]
"""A query for the `row`s that break each rule, or None where it is known that none does."""


def judge_rows(
    session: Session,
    suite: str,
    file: InputFile,
    broken: Broken,
    *,
    rows: int,
    cause: Callable[[str], str] = lambda _: "",
) -> CheckedTable:
    """Count the rows that break each rule, and have the suite judge the counts."""
    counts = {
        rule: session.count(f"SELECT count(*) FROM ({query})") if query else 0
        for rule, query in broken.items()
    }

    def explain(rule: str) -> Diagnosis:
        first = f"SELECT DISTINCT row FROM ({broken[rule]}) ORDER BY row LIMIT {FIRST_ROWS}"
        return Diagnosis(name_rows(file, [row for (row,) in session.rows(first)]), cause(rule))

    source = file.source.name
    met = judge_counts(suite, counts | {"rows": rows}, source=source, explain=explain)
    return CheckedTable(suite=suite, source=source, rows=rows, rules=met)


def pair_rules(session: Session, role: str) -> Broken:
    """One pass finds whether any rule is broken. Only then is each counted on its own."""
    view = session.ingested.views[role]
    conditions = _pair_conditions(session, session.files[role])
    pairs = session.hashed[role] = _screen(session, role, conditions.values())
    broken: Broken = {
        rule: f"SELECT row FROM {view} WHERE {condition}" if pairs.flagged else None
        for rule, condition in conditions.items()
    }
    repeated = (
        f"SELECT row FROM {view} SEMI JOIN frame.suspects USING (row) "
        "WHERE key_l IS NOT NULL AND key_r IS NOT NULL "
        "QUALIFY row_number() OVER (PARTITION BY key_l, key_r ORDER BY row) > 1"
    )
    suspected = define_suspects(session, "suspects", pairs, KEYS)
    return broken | {"repeated_pair": repeated if suspected else None}


def record_rules(session: Session, role: str) -> Broken:
    keyed = keyed_records(session, role)
    twice = f"SELECT key FROM ({keyed}) GROUP BY key HAVING count(*) > 1"
    broken: Broken = {
        "missing_id": f"SELECT row FROM ({keyed}) WHERE key IS NULL",
        "rounded_id": f"SELECT row FROM ({keyed}) WHERE {cells.is_rounded('id')}",
        "repeated_id": f"SELECT row FROM ({keyed}) SEMI JOIN ({twice}) USING (key) "
        "QUALIFY row_number() OVER (PARTITION BY key ORDER BY row) > 1",
    }
    if session.first_frame:
        return broken  # A release goes on under the rules that began it.
    file, view = session.files[role], session.ingested.views[role]
    if session.ingested.several_sources:
        stated = select_rows(
            session, file, {"source": source_sql(session, file, of_pairs=False)[0]}
        )
        broken["missing_source"] = f"SELECT row FROM ({stated}) WHERE coalesce(source, '') = ''"
    if role == "clusters":
        broken["rounded_cluster"] = f"SELECT row FROM {view} WHERE {cells.is_rounded('cluster')}"
    return broken


def keyed_records(session: Session, role: str) -> str:
    both_files = role == "clusters" and clusters_span_two_files(session.study)
    key = key_sql("id", "source", several=session.ingested.several_sources or both_files)
    return f"SELECT row, id, {key} AS key FROM {session.ingested.views[role]}"


def why_ids_differ(session: Session, strange: str, known: str, other: str) -> str:
    """What made the ids of the query `strange` differ from `known`, which are in `other`."""
    found = session.rows(
        f"SELECT strlen(a.id) < strlen(b.id), suffix(a.id, '.0') OR suffix(b.id, '.0') "
        f"FROM (SELECT DISTINCT id FROM ({strange}) ORDER BY id LIMIT 1000) AS a "
        f"JOIN ({known}) AS b ON {cells.loose('a.id')} = {cells.loose('b.id')} AND a.id <> b.id "
        "ORDER BY ALL LIMIT 1"
    )
    if not found:
        return ""
    shorter, decimal = found[0]
    if decimal:
        return (
            f"The ids here or in {other} end in .0, because a program took them for decimal "
            "numbers. Export that file again, keeping the ids as text."
        )
    without, intact = ("here", f"in {other}") if shorter else (f"in {other}", "here")
    return (
        f"The ids {without} have lost their leading zeros, which those {intact} have. A "
        "spreadsheet or a CSV reader took them for numbers. Export that file again, keeping the "
        "ids as text."
    )


def id_conditions(file: InputFile, ids: Sequence[str]) -> dict[str, str]:
    """The rules for a pair's `ids`. Text may have passed through R, which writes NA, or Excel."""
    conditions = {"missing_id": "id_l IS NULL OR id_r IS NULL"}
    if file.layouts:
        words = literals(["NA"] if file.by_rule_2 else MISSING_IDS)
        conditions["missing_id"] += f" OR id_l IN ({words}) OR id_r IN ({words})"
    if file.layouts or any(cells.is_floating(file.column(name)) for name in ids):
        conditions["rounded_id"] = f"{cells.is_rounded('id_l')} OR {cells.is_rounded('id_r')}"
    return conditions


def _pair_conditions(session: Session, file: InputFile) -> dict[str, str]:
    study = session.study
    conditions = id_conditions(file, (study.columns.id_l, study.columns.id_r))
    if session.ingested.several_sources:
        conditions["missing_source"] = "coalesce(source_l, '') = '' OR coalesce(source_r, '') = ''"
    if study.linkage.one_file:
        conditions["self_pair"] = "key_l = key_r"
    if study.linkage.across_sources:
        conditions["within_source"] = "source_l = source_r"
    conditions |= {
        "unreadable_probability": "unreadable_probability",
        "probability_out_of_range": "stated_probability NOT BETWEEN 0 AND 1",
        "unreadable_weight": "unreadable_weight",
    }
    limits = (study.inputs.threshold, study.inputs.weight_threshold, study.inputs.score_threshold)
    if any(limit is not None for limit in limits):
        conditions["missing_score"] = (
            "weight IS NULL AND NOT (unreadable_probability OR unreadable_weight)"
        )
    if study.inputs.decision:
        conditions["unreadable_decision"] = "decision IS NULL"
    return conditions


def _screen(session: Session, role: str, conditions: Iterable[str]) -> HashedPairs:
    """Hash a file of pairs, and flag each row that meets any of the conditions."""
    view = session.ingested.views[role]
    # A column that holds something else is refused at once, and not after all its values are read.
    check_match_keys(session, f"(FROM {view} LIMIT {100 * MOST_MATCH_KEYS})")
    any_fault = " OR ".join(f"({condition})" for condition in conditions)
    pairs = hash_pairs(session.workers, session.scans[role], flag=any_fault)
    ids = (Column(name, by_rule_2=session.files[role].by_rule_2) for name in IDENTITY[:2])
    untrimmed = " OR ".join(f"{id_.sql} IS DISTINCT FROM {cells.text(id_)}" for id_ in ids)
    if pairs.plain or not session.exists(f"SELECT 1 FROM {view} WHERE {untrimmed}"):
        return pairs
    pairs.delete()
    define_pairs(session, role, trim_ids=True)
    return hash_pairs(session.workers, session.scans[role], flag=any_fault)
