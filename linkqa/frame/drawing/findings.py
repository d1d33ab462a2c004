"""What looks wrong without any review: implausible links, and pairs that were cut at a threshold.

These are findings for the report, never refusals. A linker may save only its likelier pairs, as
`predict(threshold_match_probability=...)` does. The matches among those that it dropped are missed
matches that no review of pairs can see.
"""

import math
from itertools import compress
from pathlib import Path

import numpy as np

from linkqa.core.pairs import IDENTITY
from linkqa.frame.engine.sql import aliased, literal, names
from linkqa.frame.inputs.decision import non_link_role
from linkqa.frame.inputs.session import Session
from linkqa.frame.model import IMPLAUSIBLE_LINKS, PairsCut
from linkqa.frame.strata.classify import sampled_sql
from linkqa.frame.strata.cut_off import cut_off_rules
from linkqa.frame.strata.stratify import Stratification
from linkqa.results.inputs import Findings, InputFindings
from linkqa.tables.write import protect

_COLUMNS = (*IDENTITY, "pass", "probability")
_LIKE_A_FORMULA = r"(^|[;\t\r\n])[^[:alnum:]]*[=+\-@]"
_BYTE_ORDER_MARK = "\ufeff"


FAINTEST_CUT = 0.0001
"""Splink scores some pair below this probability whenever it keeps them all."""
PLAINEST_CUT = 0.1
"""Any linker scores some pair below this probability, even among a few non-links."""


def list_implausible_links(
    session: Session, stratified: Stratification, out: Path, found: InputFindings
) -> Findings:
    """Write the list, if there is anything on it, and add its counts to what was `found`."""
    reasons, links = _reasons(session), stratified.placements[0].with_strata(sampled_sql("link"))
    cases = ", ".join(f"CASE WHEN {test} THEN {literal(why)} END" for why, test in reasons.items())
    total = session.store(
        "implausible",
        f"SELECT {names(_COLUMNS)}, list_filter([{cases}], lambda why: why IS NOT NULL) AS reasons "
        f"FROM ({links}) WHERE {' OR '.join(reasons.values())}",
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
    reasons = {"its rivals together score much higher": "group_code > 0"}
    if ends := list(compress("lr", session.study.linkage.one_partner)):
        twice = (f"key_{end} IN (FROM frame.linked_twice_{end})" for end in ends)
        reasons["a record is linked twice"] = " OR ".join(twice)
    return reasons | cut_off_rules(session)


def find_cut(session: Session) -> PairsCut | None:
    """The sign that the file of candidate pairs was cut, or None if there is none."""
    decision, stated = session.decision, session.study.inputs.every_candidate
    if session.first_frame:
        return session.first_frame.pairs_cut
    if decision.non_links is None:
        return None
    if not decision.non_links:
        return "no_non_links"
    if stated is not None:
        return None if stated else "stated"
    if session.own_scale:
        # All that a cut at the links' own threshold leaves is the few that lost to a better pair.
        links, others = session.own_scale.links.values, session.own_scale.non_links.values
        few = decision.non_links < decision.links and len(links) and len(others)
        return "few_non_links" if few and np.median(others) >= links[0] else None
    lowest = decision.hashed["non_link"].lowest_weight
    expected = _expected_probability(session, decision.non_links)
    # The margin keeps a score of exactly 0.1 at its cut, however its logarithm was rounded.
    return "no_low_scores" if lowest > math.log2(expected / (1 - expected)) - 1e-6 else None


def _expected_probability(session: Session, non_links: int) -> float:
    """A probability that some pair of a whole file is below. More non-links reach further down."""
    file = session.files[non_link_role(session) or "pairs"]
    if any(name.lower().startswith("gamma_") for name in file.columns):
        return FAINTEST_CUT
    return min(max(10 / non_links, FAINTEST_CUT), PLAINEST_CUT)
