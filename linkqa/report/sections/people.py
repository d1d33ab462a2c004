"""Who is missed: how linked records differ from unlinked ones, and accuracy in each subgroup."""

from linkqa.release.folder import Json
from linkqa.report import charts, names
from linkqa.report.blocks import Block, Heading, Section, chart, sentences
from linkqa.report.numbers import count, counted, number, percent, signed
from linkqa.report.sections.groups import GROUP_NOTE, is_lower
from linkqa.report.table import Column, Estimated, Table

NOTABLE_DIFFERENCE = 0.1


def who_is_missed(results: Json) -> Section:
    missed = results["who_is_missed"]
    blocks: list[Block] = [sentences(*(_link_rate(file, results) for file in missed["files"]))]
    if not missed["variables"]:
        blocks.append(
            "The study names no subgroups. List columns under report.subgroups to see whether the "
            "linkage serves some groups worse than others."
        )
        return Section("who", "Who is missed", blocks)
    blocks += [
        f"No category of fewer than {missed['minimum_cell']} records is named or counted. Such "
        "categories are pooled with others, so that no total gives them away.",
        *chart(
            charts.subgroups(results),
            "Accuracy by subgroup, with 95% intervals. The dotted line is the whole linkage. "
            "Orange is lower than the other categories, and a hollow dot is unreliable.",
            "A dot and a line for each subgroup. The tables below have the same figures.",
        ),
    ]
    subgroups = zip(missed["variables"], results["breakdowns"]["subgroups"], strict=True)
    for place, (variable, subgroup) in enumerate(subgroups, 1):
        stem = names.file_stem(place, variable["variable"])
        blocks += [Heading(f"By {variable['variable']}"), _accuracy(variable, subgroup, stem)]
        blocks += _link_rates(variable, results, stem)
    return Section("who", "Who is missed", blocks)


def _file(side: str, results: Json) -> str:
    return "the file" if results["linkage"] == "dedupe" else f"the {side} file"


def _link_rate(file: Json, results: Json) -> str:
    return (
        f"Of the {counted(file['records'], 'record')} in {_file(file['file'], results)}, "
        f"{percent(file['link_rate'])} are linked."
    )


def _accuracy(variable: Json, subgroup: Json, stem: str) -> Block:
    if not subgroup["categories"]:
        return "Accuracy is withheld: no category is large enough to show."
    owner = f" A pair is in its {variable['side']} record's category." if variable["side"] else ""
    return Table(
        f"subgroup_{stem}",
        f"Accuracy by {variable['variable']}, with 95% intervals.{owner}",
        [
            Column("category", "Category"),
            Column("links", "Links", count),
            Estimated("false_links", "False links", count),
            Estimated("missed_matches", "Missed matches", count),
            Estimated("estimates.precision", "Precision"),
            Estimated("estimates.recall", names.title("recall")),
            Estimated("estimates.f"),
        ],
        [row | {"category": names.category(row, subgroup)} for row in subgroup["categories"]],
        GROUP_NOTE,
        stress=is_lower,
    )


def _link_rates(variable: Json, results: Json, stem: str) -> list[Block]:
    rows = [
        row | {"category": names.category(row, file), "file": file["file"]}
        for file in variable["files"]
        for row in file["categories"]
    ]
    blocks: list[Block] = []
    if rows:
        columns = [
            Column("category", "Category"),
            Column("file", "" if results["linkage"] == "dedupe" else "File"),
            Column("records", "Records", count),
            Column("linked", "Linked", count),
            Column("unlinked", "Unlinked", count),
            Column("link_rate", "Link rate", percent),
            Column("standardised_difference", "Standardised difference", signed),
        ]
        note = (
            "The standardised difference compares a category's share of linked records with its "
            "share of unlinked ones. Negative means that the links under-represent it, and bold "
            f"that it is beyond {NOTABLE_DIFFERENCE:g} either way. An unlinked record may have no "
            "partner, so a low link rate need not be an error."
        )
        caption = f"Link rates by {variable['variable']}, counted over all records."
        blocks.append(Table(f"link_rates_{stem}", caption, columns, rows, note, stress=_is_notable))
    return [*blocks, sentences(*(_remark(variable, file, results) for file in variable["files"]))]


def _is_notable(row: Json) -> bool:
    return bool(abs(row["standardised_difference"] or 0) > NOTABLE_DIFFERENCE)


def _remark(variable: Json, file: Json, results: Json) -> str:
    where, means = _file(file["file"], results), file["means"]
    what = variable["variable"]
    if variable["grouping"]["kind"] == "year":
        what = f"year of {what}"
    return sentences(
        None
        if file["categories"]
        else f"Link rates in {where} are withheld: a count is too small.",
        means
        and f"In {where}, the mean {what} is {number(means['linked'], 4)} among linked records and "
        f"{number(means['unlinked'], 4)} among unlinked ones: a standardised difference of "
        f"{signed(means['standardised_difference'])}.",
    )
