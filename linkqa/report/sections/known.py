"""What trusted ids and known verdicts settled, and whether the rest of the linkage is as good."""

from linkqa.core.wording import count, counted, sentences
from linkqa.report.blocks import Block, Section
from linkqa.report.table import Column, Estimated, Table
from linkqa.results.estimates import MEASURE_NAMES, measure_title
from linkqa.results.known import Check, Claim, Part
from linkqa.results.release import Results

_CLAIMS: dict[Claim, str] = {
    "true_links": "True links",
    "false_links": "False links",
    "missed_matches": "Missed matches",
    "non_matches": "Non-links that are no match",
    "lost_matches": "Matches outside the sampled pairs",
}


def known(results: Results) -> Section:
    if not (found := results.known):
        return Section("known", "", [])
    names = ("With an id on both records", "Without") if found.by == "ids" else ("Known", "Others")
    parts: list[Column[Part]] = [
        Column("settled", "Pairs", of=lambda part: names[not part.settled]),
        Column("links", "Links", count),
        *(Estimated(f"estimates.{name}", measure_title(name)) for name in MEASURE_NAMES),
    ]
    checks: list[Column[Check]] = [
        Column("claim", f"The {found.source} say", of=lambda check: _CLAIMS[check.claim]),
        Column("pairs", "Pairs", count),
        Column("checked", "Checked by clerks", count),
        Column("disagreed", "Clerks disagreed", count),
    ]
    blocks: list[Block] = [
        sentences(
            str(found),
            "Where they contradict the linker, the estimates allow for that disagreement.",
            "Where they confirm it, a check failed, so clerks sampled those pairs like any others."
            if found.distrusted
            else "Where they confirm it, both are taken to be right.",
            f"{counted(found.placeholders, 'record has', 'records have')} an id that too many "
            "share, and so none."
            if found.placeholders
            else None,
        ),
        Table(
            "known_accuracy",
            "Accuracy of the settled pairs and of the rest, with 95% intervals.",
            parts,
            found.parts,
            note="The settled pairs are no random sample, and so say nothing of the rest.",
        ),
        Table("known_checks", "What was settled, and the checks on it.", checks, found.checks),
    ]
    return Section("known", found.source.capitalize(), blocks)
