"""Who is missed: how linked records differ from unlinked ones, and accuracy in each subgroup."""

from typing import NamedTuple

from linkqa.core.wording import count, counted, percent, sentences, signed
from linkqa.report import charts, names
from linkqa.report.blocks import Block, Heading, Section, chart
from linkqa.report.sections.groups import group_table
from linkqa.report.table import Column, Estimated, Table
from linkqa.results.breakdowns import Subgroup
from linkqa.results.estimates import measure_title
from linkqa.results.link_rates import (
    CategoryLinkRate,
    FileByCategory,
    FileLinkRate,
    VariableLinkRates,
    WhoIsMissed,
)
from linkqa.results.release import Results

NOTABLE_DIFFERENCE = 0.1


class _FileRow(NamedTuple):
    file: str
    category: str
    rates: CategoryLinkRate


def who_is_missed(results: Results) -> Section:
    missed = results.who_is_missed
    blocks: list[Block] = [sentences(*(_link_rate(file, results) for file in missed.files))]
    if not missed.variables:
        blocks.append(
            "The study names no subgroups. List columns under report.subgroups to see whether the "
            "linkage serves some groups worse than others. That takes no further review."
        )
        return Section("who", "Who is missed", blocks)
    rows = sum(len(subgroup.categories) for subgroup in results.breakdowns.subgroups)
    which = (
        f"the first {charts.MOST_ROWS} subgroups" if rows > charts.MOST_ROWS else "each subgroup"
    )
    blocks += [
        *_how_to_read(missed, searched=results.search is not None),
        *chart(
            charts.subgroups(results),
            f"Accuracy in {which}, with 95% intervals. The dotted line is the whole linkage. "
            "Orange is lower than the other categories, and a hollow dot is unreliable.",
            "A dot and a line for each subgroup. The tables below have the same figures.",
        ),
    ]
    subgroups = zip(missed.variables, results.breakdowns.subgroups, strict=True)
    for position, (variable, subgroup) in enumerate(subgroups, 1):
        stem = names.file_stem(position, variable.variable)
        blocks += [Heading(f"By {variable.variable}"), _accuracy(variable, subgroup, results, stem)]
        blocks += _link_rates(variable, results, stem)
    return Section("who", "Who is missed", blocks)


def _how_to_read(missed: WhoIsMissed, *, searched: bool) -> list[str]:
    said = [
        sentences(
            "A subgroup's recall among candidates ignores the matches that blocking lost, which "
            "can be most of what it misses.",
            "Its overall recall counts them too, from the record search." if searched else None,
            "Each interval holds on its own; among many subgroups, one may stand out by chance.",
        )
    ]
    if any(variable.files for variable in missed.variables):
        said.append(
            "Link rates are counted over all records, so they do reflect blocking, but an unlinked "
            "record may simply have no partner. A standardised difference compares a category's "
            "share of the linked records with its share of the unlinked. A negative one means that "
            "the links under-represent it."
        )
    if missed.minimum_cell > 1:
        said.append(
            f"No group of fewer than {missed.minimum_cell} records is named or counted. Such "
            "groups are pooled with others, so that no total gives them away."
        )
    return said


def _link_rate(file: FileLinkRate, results: Results) -> str:
    where = names.record_file(file.file, results)
    return (
        f"Of the {counted(file.records, 'record')} in {where}, "
        f"{percent(file.link_rate)} are linked."
    )


def _accuracy(
    variable: VariableLinkRates, subgroup: Subgroup, results: Results, stem: str
) -> Block:
    if not subgroup.categories:
        return "Accuracy is withheld: the categories are too small to show apart."
    owner = f" A pair is in its {variable.side} record's category." if variable.side else ""
    return group_table(
        f"subgroup_{stem}",
        f"Accuracy by {variable.variable}, with 95% intervals.{owner}",
        [
            Column(
                "category", "Category", of=lambda row: names.category(row.category, subgroup.pooled)
            ),
            Column("links", "Links", count),
            Estimated("false_links", "False links", count),
            Estimated("missed_matches", "Missed matches", count),
            Estimated("estimates.precision", "Precision"),
            Estimated("estimates.recall", measure_title("recall")),
            Estimated("estimates.recall_overall", measure_title("recall_overall")),
            Estimated("lost_matches"),
            Estimated("estimates.f"),
        ],
        subgroup.categories,
        results,
    )


def _link_rates(variable: VariableLinkRates, results: Results, stem: str) -> list[Block]:
    rows = [
        _FileRow(file.file, names.category(row.category, file.pooled), row)
        for file in variable.files
        for row in file.categories
    ]
    blocks: list[Block] = []
    if rows:
        columns = [
            Column("category", "Category"),
            Column("file", "" if results.linkage.one_file else "File"),
            Column("rates.records", "Records", count),
            Column("rates.linked", "Linked", count),
            Column("rates.unlinked", "Unlinked", count),
            Column("rates.link_rate", "Link rate", percent),
            Column("rates.standardised_difference", "Standardised difference", signed),
        ]
        note = f"A row in bold has a difference beyond {NOTABLE_DIFFERENCE:g} either way."
        note = note if any(map(_is_notable, rows)) else ""
        caption = f"Link rates by {variable.variable}, counted over all records."
        blocks.append(Table(f"link_rates_{stem}", caption, columns, rows, note, stress=_is_notable))
    return [*blocks, sentences(*(_remark(variable, file, results) for file in variable.files))]


def _is_notable(row: _FileRow) -> bool:
    return abs(row.rates.standardised_difference or 0) > NOTABLE_DIFFERENCE


def _remark(variable: VariableLinkRates, file: FileByCategory, results: Results) -> str:
    where, means = names.record_file(file.file, results), file.means
    what = variable.variable
    if variable.grouping.kind == "year":
        what = f"year of {what}"
    return sentences(
        None if file.categories else f"Link rates in {where} are withheld: a count is too small.",
        None
        if means is None
        else f"In {where}, the mean {what} is {means.linked:.12g} among linked records and "
        f"{means.unlinked:.12g} among unlinked ones: a standardised difference of "
        f"{signed(means.standardised_difference)}.",
    )
