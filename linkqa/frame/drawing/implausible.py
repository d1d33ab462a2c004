"""Links that look wrong without any review. They are findings for the report, never refusals."""

from pathlib import Path

from linkqa.core.pairs import IDENTITY
from linkqa.frame.engine.sql import aliased, literal, names
from linkqa.frame.inputs.session import Session
from linkqa.frame.model import IMPLAUSIBLE_LINKS
from linkqa.frame.strata.cut_off import cut_off_rules
from linkqa.results.inputs import Findings, InputFindings
from linkqa.tables.write import protect

_COLUMNS = (*IDENTITY, "pass", "probability")
_LIKE_A_FORMULA = r"(^|[;\t\r\n])[^[:alnum:]]*[=+\-@]"
_BYTE_ORDER_MARK = "\ufeff"


def list_implausible_links(session: Session, out: Path, found: InputFindings) -> Findings:
    """Write the list, if there is anything on it, and add its counts to what was `found`."""
    reasons = _reasons(session)
    cases = ", ".join(f"CASE WHEN {test} THEN {literal(why)} END" for why, test in reasons.items())
    total = session.store(
        "implausible",
        f"SELECT {names(_COLUMNS)}, list_filter([{cases}], lambda why: why IS NOT NULL) AS reasons "
        f"FROM frame.link_side WHERE {' OR '.join(reasons.values())}",
    )
    counts = session.rows(
        "SELECT why, count(*) FROM (SELECT unnest(reasons) AS why FROM frame.implausible) "
        "GROUP BY why ORDER BY why"
    )
    if total:
        _write_list(session, out / IMPLAUSIBLE_LINKS)
    return Findings(
        **dict(found),
        implausible_links=total,
        implausible_by_reason=dict(counts),
        implausible_file=IMPLAUSIBLE_LINKS if total else None,
    )


def _write_list(session: Session, path: Path) -> None:
    """As `write_csv` would, but every link may be on it, so Python sees only the suspect cells."""
    columns = {name: name for name in _COLUMNS} | {"reason": "array_to_string(reasons, '; ')"}
    for name in (*IDENTITY, "pass", "reason"):
        cell = columns[name]
        suspect = f"regexp_matches({cell}, {literal(_LIKE_A_FORMULA)})"
        columns[name] = f"CASE WHEN {suspect} THEN protect({cell}) ELSE nullif({cell}, '') END"
    marked = {_BYTE_ORDER_MARK + IDENTITY[0]: columns.pop(IDENTITY[0])} | columns
    order = ", ".join(f"link.{name}" for name in IDENTITY)
    session.connection.create_function("protect", protect, side_effects=True)
    session.connection.execute(
        f"COPY (SELECT {aliased(marked)} FROM frame.implausible AS link "
        f"ORDER BY {order}) TO {literal(path)} (FORMAT csv)"
    )
    session.connection.remove_function("protect")


def _reasons(session: Session) -> dict[str, str]:
    reasons = {
        "its rivals together score much higher": (
            "row IN (SELECT row FROM frame.link_places WHERE contested)"
        )
    }
    if session.study.linkage.one_to_one:
        reasons["a record is linked twice"] = (
            "key_l IN (FROM frame.linked_twice_l) OR key_r IN (FROM frame.linked_twice_r)"
        )
    return reasons | cut_off_rules(session)
