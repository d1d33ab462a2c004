"""When a record search is repeated, and what its answers say together.

Few linked records are searched, so each stands for hundreds. One mistyped id or mistaken tick on
such a record would add hundreds of lost matches. So a search that gives a linked record another
partner is repeated. A slip on an unlinked record weighs too little to be worth a second search.
Where clusters are settled, every answer that differs from the cluster is repeated.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from linkqa.core.pairs import IDENTITY
from linkqa.frame.members import possible_partners, read_members
from linkqa.frame.model import LINKS, read_frame
from linkqa.review.ledger import UNSURE, Ledger, Partner, decode_partners, encode_partners
from linkqa.sampling.repeats import MOST_REVIEWS

_OF_REUSED = ["unit", "kind", "verdict", "partners"]

Partners = tuple[Partner, ...] | None
"""What one search found, or None if the clerk was unsure."""
WHOLE = ("", "")
"""No record has this id. Among a record's links, it says that they are a cluster to be settled."""


@dataclass(frozen=True)
class Finding:
    """A record's partners as its searches now stand. If `unsettled`, another search is due."""

    partners: Partners
    unsettled: bool


def linked_partners(units: pd.DataFrame, frame_dir: Path, *, dedupe: bool) -> list[str]:
    """For each searched record among `units`, the records that it is linked to. "" for a pair.

    A record that is to be settled has the rest of its cluster, and `WHOLE`.
    """
    records = units[units["kind"] == "record"]
    if records.empty:
        return [""] * len(units)
    if (plan := read_frame(frame_dir).search_plan()) and plan.settles:
        return _clusters(units, frame_dir)
    ids = records["id_l"].tolist()
    either = [[("id_l", "in", ids)], [("id_r", "in", ids)]]
    links = pd.read_parquet(frame_dir / LINKS, columns=list(IDENTITY), filters=either)
    linked = defaultdict(list)
    for link in links.to_dict("records"):
        left, right = (link["source_l"], link["id_l"]), (link["source_r"], link["id_r"])
        linked["left", *left].append(right)
        linked["left" if dedupe else "right", *right].append(left)
    keys = zip(units["side"], units["source_l"], units["id_l"], strict=True)
    return [encode_partners(linked.get(key, ())) for key in keys]


def _clusters(units: pd.DataFrame, frame_dir: Path) -> list[str]:
    keys = list(zip(units["source_l"], units["id_l"], units["kind"] == "record", strict=True))
    members = read_members(frame_dir, [(source, id_) for source, id_, drawn in keys if drawn])
    whole = possible_partners(frame_dir, {member.cluster for member in members.values()})
    return [
        encode_partners({WHOLE, *whole[members[source, id_].cluster]} - {(source, id_)})
        if drawn
        else ""
        for source, id_, drawn in keys
    ]


def findings(ledger: Ledger, *, repeats: bool) -> dict[str, Finding]:
    """For each record whose search was answered, its partners and whether to search again."""
    reviews = ledger.reviews
    answered = reviews[(reviews["kind"] == "record") & (reviews["verdict"] != "")]
    answers: dict[str, list[Partners]] = defaultdict(list)
    found = {
        unit: Finding(None if verdict == UNSURE else decode_partners(partners), unsettled=False)
        for unit, kind, verdict, partners in ledger.reused[_OF_REUSED].to_numpy().tolist()
        if kind == "record"
    }
    for review in answered.to_dict("records"):
        unit = review["unit"]
        partners = None if review["verdict"] == UNSURE else decode_partners(review["partners"])
        answers[unit].append(partners)
        found[unit] = (
            settle(answers[unit], decode_partners(review["linked"]))
            if repeats and not review["simulated"]
            else Finding(partners, unsettled=False)
        )
    return found


def settle(answers: Sequence[Partners], linked: Sequence[Partner]) -> Finding:
    """The first answer stands until two agree. Of three, each partner needs two to name it.

    >>> a, b, c = ("", "a"), ("", "b"), ("", "c")
    >>> settle([(a, b), (a,), (a, b, c)], linked=[a]).partners
    (('', 'a'), ('', 'b'))
    """
    first = answers[0]
    if len(answers) == 1 and WHOLE in linked and first is not None:
        return Finding(first, unsettled={WHOLE, *first} != set(linked))
    if len(answers) == 1:
        return Finding(first, unsettled=bool(linked) and not set(first or ()) <= set(linked))
    [(commonest, times)] = Counter(answers).most_common(1)
    if times >= 2 or len(answers) < MOST_REVIEWS:
        return Finding(commonest, unsettled=times < 2)
    if None in answers:
        return Finding(None, unsettled=False)
    named = Counter(partner for answer in answers for partner in answer or ())
    return Finding(tuple(sorted(one for one, n in named.items() if n >= 2)), unsettled=False)
