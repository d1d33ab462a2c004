"""Links that look wrong without any review. They are findings for the report, never refusals."""

from pathlib import Path

from linkqa.frame.cut_off import cut_off_rules
from linkqa.frame.model import IDENTITY, IMPLAUSIBLE_LINKS, Json
from linkqa.frame.session import Session
from linkqa.frame.sql import literal, names
from linkqa.tables.write import write_csv

_COLUMNS = (*IDENTITY, "pass", "probability")
_BATCH_ROWS = 100_000


def find_records_linked_twice(session: Session) -> Json:
    """Count the records with more than one link, where the linkage allows them one."""
    if session.study.linkage != "one_to_one":
        return {}
    twice = "SELECT key_{0} FROM frame.links GROUP BY key_{0} HAVING count(*) > 1"
    found = [session.store(f"linked_twice_{end}", twice.format(end)) for end in "lr"]
    return {"records_linked_twice": sum(found)}


def list_implausible_links(session: Session, out: Path) -> Json:
    """Write the list, if there is anything on it, and count its links by reason."""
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
        listed = session.connection.execute(
            f"SELECT {names(_COLUMNS)}, array_to_string(reasons, '; ') FROM frame.implausible "
            f"ORDER BY {names(IDENTITY)}"
        )
        rows = (row for batch in iter(lambda: listed.fetchmany(_BATCH_ROWS), []) for row in batch)
        write_csv(out / IMPLAUSIBLE_LINKS, [*_COLUMNS, "reason"], rows)
    return {
        "implausible_links": total,
        "implausible_by_reason": dict(counts),
        "implausible_file": IMPLAUSIBLE_LINKS if total else None,
    }


def _reasons(session: Session) -> dict[str, str]:
    reasons = {
        "its rivals together score much higher": (
            "row IN (SELECT row FROM frame.link_places WHERE outweighed)"
        )
    }
    if session.study.linkage == "one_to_one":
        reasons["a record is linked twice"] = (
            "key_l IN (FROM frame.linked_twice_l) OR key_r IN (FROM frame.linked_twice_r)"
        )
    return reasons | cut_off_rules(session)
