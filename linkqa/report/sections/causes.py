"""Why errors happen: how their records compare, and which blocking rules would add lost matches."""

from collections.abc import Sequence

from linkqa.core.wording import capitalised, count, counted, interval, listed, sentences
from linkqa.report.blocks import Block, Heading, Section
from linkqa.report.table import Column, Estimated, Table
from linkqa.results.causes import (
    AGREEMENTS,
    Agreement,
    BlockingRule,
    Causes,
    FieldAgreement,
    PairKind,
    Pattern,
)
from linkqa.results.release import Results

_KINDS: dict[PairKind, str] = {
    "true_links": "true links",
    "false_links": "false links",
    "missed_matches": "missed matches among candidates",
    "lost_by_blocking": "matches lost by blocking",
}


def causes(results: Results) -> Section:
    found = results.causes
    blocks: list[Block] = []
    if found:
        blocks += _patterns("false_links", found.false_links)
        blocks += _patterns("missed_matches", found.missed_matches)
        blocks += _fields(found.fields)
        blocks += _blocking(results, found)
    if blocks:
        lead = (
            "These figures compare the two records of each reviewed pair, in the fields that "
            "clerks saw. Values are similar if they share half of their runs of three characters, "
            "and missing if either record lacks one. Each pair is weighted by those it stands for."
        )
        blocks.insert(0, lead)
    return Section("causes", "Why errors happen", blocks)


def _patterns(kind: PairKind, rows: Sequence[Pattern]) -> list[Block]:
    if not rows:
        return []
    table = Table[Pattern](
        f"patterns_{kind}",
        f"The commonest patterns of {_KINDS[kind]}, with 95% intervals.",
        [
            Column("pattern", "The two records", of=_pattern),
            Estimated("errors", capitalised(kind.replace("_", " ")), count),
            Column("share", "Share", _whole_percent),
        ],
        rows,
        note="Only the fields that best tell these errors from true links are used.",
    )
    return [table]


def _pattern(row: Pattern) -> str:
    parts = [
        f"{way}: {', '.join(fields)}"
        for way in reversed(AGREEMENTS)
        if (fields := [field for field, own in row.fields.items() if own == way])
    ]
    return capitalised("; ".join(parts) or "any other pattern")


def _fields(rows: Sequence[FieldAgreement]) -> list[Block]:
    """The page has a column for each kind of pair, and the CSV one for each share too."""
    shares = {(row.pairs, row.field): row.shares for row in rows}
    kinds = [kind for kind in _KINDS if any(row.pairs == kind for row in rows)]
    if not set(kinds) - {"true_links"}:
        return []

    def column(kind: PairKind) -> Column[str]:
        def ways(field: str) -> str:
            return " / ".join(f"{100 * shares[kind, field][way]:.0f}" for way in AGREEMENTS[1:])

        return Column(kind, capitalised(_KINDS[kind]), of=ways)

    def share(kind: PairKind, way: Agreement) -> Column[str]:
        return Column(f"{kind}_{way}", of=lambda field: shares[kind, field][way])

    parts = [share(kind, way) for kind in kinds for way in AGREEMENTS]
    table = Table[str](
        "field_agreement",
        "Fields that do not agree: the percentage of pairs in which each is similar / different / "
        "missing.",
        [Column("field", "Field", of=str), *map(column, kinds), *parts],
        list(dict.fromkeys(row.field for row in rows)),
        note="A kind of error is left out if the review found too few to describe.",
    )
    return [table]


def _blocking(results: Results, found: Causes) -> list[Block]:
    lost = [row for row in found.fields if row.pairs == "lost_by_blocking"]
    if not lost:
        return []
    worst = sorted(lost, key=lambda row: row.shares["same"])[:3]
    differ = [f"{row.field} ({_whole_percent(1 - row.shares['same'])})" for row in worst]
    lead = sentences(
        f"The matches that blocking lost most often differ in, or lack, {listed(differ)}.",
        "The pairs look cut, so some of them may have been proposed and then dropped."
        if results.pairs_cut or results.non_links is None
        else None,
    )
    heading, rules = Heading("Further blocking rules"), found.blocking_rules
    if not rules:
        none = "No rule on up to three fields would recover many of them at a bearable cost."
        return [heading, sentences(lead, none)]
    advice = (
        f"Pairing the records that agree on {_rule(rules[0])} would recover "
        f"{interval(rules[0].recovers, count)} of them, and add about "
        f"{counted(rules[0].new_pairs, 'candidate pair')}. "
        "The linker must still score them as links."
    )
    table = Table[BlockingRule](
        "blocking_rules",
        "Rules to add, in this order, with 95% intervals.",
        [
            Column("rule", "The records agree on", of=_rule),
            Estimated("recovers", "Further lost matches recovered", count),
            Column("share", "Share of those lost", _whole_percent),
            Column("pairs", "Pairs proposed", count),
            Column("new_pairs", "Of them new, about", count),
        ],
        rules,
        note="Letter case is ignored, and a missing value agrees with none. A pair is new if it "
        "is no candidate now. The estimates allow for the luck in choosing the best of many rules.",
    )
    return [heading, sentences(lead, advice), table]


def _rule(row: BlockingRule) -> str:
    return listed([str(key) for key in row.keys])


def _whole_percent(share: float | None) -> str:
    return f"{share:.0%}"
