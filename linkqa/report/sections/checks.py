"""How far the evidence can be trusted: the clerks' verdicts, and the linker's files."""

from linkqa.core.wording import capitalised, count, counted, number, percent, proportion, sentences
from linkqa.release.folder import numbered
from linkqa.report.blocks import Block, Section
from linkqa.report.table import Column, Table
from linkqa.results.estimates import measure_title
from linkqa.results.inputs import CheckedTable, Findings
from linkqa.results.release import Results
from linkqa.results.review import Case, ReviewSummary

_CASES: dict[Case, str] = {
    "best_case": "Every pair in doubt was decided rightly by the linker",
    "worst_case": "Every pair in doubt is an error",
    "recurring_slips": "A reviewer who checked their own slip repeated it half the time",
}
_DOUBTS = {
    "overturned": ("apparent error was overturned", "apparent errors were overturned"),
    "disputed": ("pair was disputed between reviews", "pairs were disputed between reviews"),
    "unsure": ("pair stayed unsure", "pairs stayed unsure"),
    "pending": ("pair still awaited a repeat", "pairs still awaited a repeat"),
    "changed": ("verdict was changed later", "verdicts were changed later"),
}
_REVERSED = (
    "row of the links or non-links had its left and right sides exchanged, to suit the other file",
    "rows of the links or non-links had their left and right sides exchanged, to suit the other "
    "file",
)
_FINDINGS = {
    "links_without_score": ("link has no score", "links have no score"),
    "links_not_in_pairs": ("link is not a scored candidate", "links are not scored candidates"),
    "links_in_large_clusters": ("link lies in a large cluster", "links lie in large clusters"),
    "self_pairs": (
        "row pairs a record with itself, and was set aside",
        "rows pair a record with itself, and were set aside",
    ),
    "mirrored_pairs": (
        "row repeats a pair in the other order, and was set aside",
        "rows repeat a pair in the other order, and were set aside",
    ),
    "mirrors_that_disagree": (
        "pair is a link in one order only, and counts as a link",
        "pairs are links in one order only, and count as links",
    ),
    "reversed_by_source": _REVERSED,
    "reversed_by_id": _REVERSED,
    "records_linked_twice": ("record has more than one link", "records have more than one link"),
}


def review(results: Results) -> Section:
    found = results.review
    blocks: list[Block] = [_agreement(found), _counts(found, _DOUBTS)]
    if found.by_reviewer:
        columns = [
            Column("reviewer", "Reviewer"),
            Column("reviews", "Reviews", count),
            Column("unsure", "Unsure", count),
            Column("reviewed_twice", "Pairs reviewed twice", count),
            Column("agreement", "Agreement", percent),
            Column("kappa", "Kappa", proportion),
        ]
        blocks.append(Table("reviewers", "Reviews by reviewer.", columns, found.by_reviewer))
    if found.sensitivity:
        blocks.append(_sensitivity(results))
    return Section("review", "Quality of the reviews", blocks)


def inputs(results: Results) -> Section:
    validation, findings = results.validation, results.findings
    files: dict[str, CheckedTable] = {}
    for table in validation.tables:
        first = files.get(table.source, table)
        rules = list(dict.fromkeys([*first.rules, *table.rules]))
        files[table.source] = first.model_copy(update={"rules": rules})
    rows = list(files.values())
    columns: list[Column[CheckedTable]] = [
        Column("source", "File"),
        Column("rows", "Rows", count),
        Column("rules", "Rules", of=lambda file: ", ".join(file.rules)),
    ]
    blocks: list[Block] = [
        sentences("Every row of every input met its data contract.", _counts(findings, _FINDINGS)),
        Table("validation", "The rules that each file was checked against.", columns, rows),
        *_implausible(findings),
    ]
    return Section("validation", "Validation and implausible links", blocks)


def _agreement(found: ReviewSummary) -> str:
    if not found.reviewed_twice:
        cause = "Verdicts were simulated" if found.simulated else "No pair was reviewed twice"
        return f"{cause}, so agreement between reviews was not measured."
    kappa = "" if found.kappa is None else f", and Cohen's kappa is {number(found.kappa, 2)}"
    return (
        f"{counted(found.reviewed_twice, 'pair was', 'pairs were')} reviewed at least twice. "
        f"First and second verdicts agree on {percent(found.raw_agreement)} of them. Apparent "
        "errors are repeated most, so that may understate agreement: weighted to stand for all "
        f"reviews it is {percent(found.agreement)}{kappa}. Of "
        f"{counted(found.repeats, 'repeat')}, {count(found.independent_repeats)} can be "
        "traced to someone who had not seen the pair before."
    )


def _counts(found: ReviewSummary | Findings, words: dict[str, tuple[str, str]]) -> str:
    """A sentence for each count that is not zero, from its singular and plural words."""
    counts = {field: getattr(found, field) for field in words}
    return sentences(*(f"{counted(n, *words[field])}." for field, n in counts.items() if n))


def _sensitivity(results: Results) -> Table:
    cases = results.review.sensitivity
    estimated = {name: found.estimate for name, found in results.estimates.items()}
    rows = [("The verdicts stand, as in this report", estimated)]
    rows += [(meaning, cases[case]) for case, meaning in _CASES.items() if case in cases]
    measures = [name for name in estimated if not name.endswith("_overall")]
    return Table(
        "review_sensitivity",
        "How the estimates depend on the reviewers.",
        [
            Column("case", "If"),
            *(Column(name, measure_title(name), proportion) for name in measures),
        ],
        [dict(values.items(), case=case) for case, values in rows],
        note="A pair is in doubt if it is unsure, disputed or waiting for a repeat.",
    )


def _implausible(findings: Findings) -> list[Block]:
    if not (total := findings.implausible_links):
        return ["No link looks implausible on its face."]
    rows = [
        {"reason": capitalised(reason), "links": links}
        for reason, links in findings.implausible_by_reason.items()
    ]
    columns = [Column("reason", "Reason"), Column("links", "Links", count)]
    return [
        f"{counted(total, 'link looks', 'links look')} implausible without any review. The list is "
        f"{numbered('frames', 1)}/{findings.implausible_file} in the release folder. It holds "
        "record ids, so it is not part of this report.",
        Table(
            "implausible", "Implausible links. One link may have several reasons.", columns, rows
        ),
    ]
