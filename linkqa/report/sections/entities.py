"""Persons, not pairs: how many the clusters stand for, and how many are split or merged."""

from typing import NamedTuple

from linkqa.core.wording import count, counted, interval, percent, sentences
from linkqa.report.blocks import Block, Section
from linkqa.report.sections.groups import group_table
from linkqa.report.table import Column, Estimated, Table
from linkqa.results.entities import ClusterSize, ClusterSizes, Entities
from linkqa.results.estimates import EstimatedMeasure, EstimatedTotal, MeasureName, measure_title
from linkqa.results.release import Results


class _Row(NamedTuple):
    name: str
    total: EstimatedTotal
    measure: str
    share: EstimatedMeasure


def persons(results: Results) -> Section:
    sizes, found = results.cluster_sizes, results.entities
    if sizes is None:
        return Section("persons", "Persons and clusters", [])
    blocks: list[Block] = [_unsettled(results)]
    if found:
        blocks = [_explained(results), _counts(found)]
    return Section("persons", "Persons and clusters", [*blocks, _sizes(sizes), _corrected(results)])


def sources(results: Results) -> Section:
    if not results.source_pairs:
        return Section("sources", "Pairs of sources", [])
    columns = [
        Column("category", "Sources"),
        Column("links", "Links", count),
        Estimated("false_links"),
        Estimated("missed_matches"),
        Estimated("lost_matches"),
        Estimated("estimates.precision", "Precision"),
        Estimated("estimates.recall", measure_title("recall")),
        Estimated("estimates.recall_overall", measure_title("recall_overall")),
    ]
    implied = ", including the links that clusters only imply" if results.cluster_sizes else ""
    caption = f"Accuracy for each pair of sources{implied}, with 95% intervals."
    table = group_table("source_pairs", caption, columns, results.source_pairs, results)
    return Section("sources", "Pairs of sources", [table])


def in_brief(results: Results) -> str:
    """The persons that the clusters stand for, for the top of the report."""
    sizes, found = results.cluster_sizes, results.entities
    if not (sizes and found) or found.count.estimate is None:
        return ""
    return (
        f"The {counted(sizes.clusters, 'cluster')} stand for {interval(found.count, count)} "
        f"persons. Of those, {interval(found.split, count)} are split over several clusters, and "
        f"{interval(found.merged, count)} clusters merge several persons."
    )


def method(results: Results) -> str | None:
    """A sentence for the methods."""
    if results.entities is None:
        return None
    return (
        "The same records, drawn in strata of the linker's doubt about their clusters, gave each "
        "one's true cluster. B-cubed measures, which are means over records, and the counts of "
        "persons and clusters were estimated from these by weight sharing."
    )


def _explained(results: Results) -> str:
    return sentences(
        f"For each of {counted(results.search.searched if results.search else 0, 'record')}, the "
        "search named every record of the same person, blind to the linker's clusters.",
        "B-cubed precision is the share of a record's cluster that is its own person, and B-cubed "
        "recall the share of its person that is in its cluster, each averaged over records.",
        "Splits add clusters and merges take them away, so the count can be right when many "
        "clusters are wrong.",
        "Duplicates within one source were not sought, so a person who is in no other source "
        "counts once for each of their clusters."
        if results.linkage.across_sources
        else None,
    )


def _unsettled(results: Results) -> str:
    if results.records and not results.linkage.has_persons:
        return (
            "Persons are not estimated, since a search of the other file cannot find all of a "
            "person's records when both files repeat persons. To estimate them, stack the files "
            "and set linkage: across_sources."
        )
    return "Persons are not estimated, since no record was searched."


def _counts(found: Entities) -> Table[_Row]:
    rows: list[tuple[str, EstimatedTotal, MeasureName]] = [
        ("Persons", found.count, "person_count"),
        ("Split persons", found.split, "whole_persons"),
        ("Merged clusters", found.merged, "pure_clusters"),
        ("Clusters that are exactly right", found.exact, "exact_clusters"),
    ]
    return Table(
        "entities",
        "Persons and clusters, with 95% intervals.",
        [
            Column("name", "Count"),
            Estimated("total", "Estimate", count),
            Column("measure", "As a measure"),
            Estimated("share", "Value"),
        ],
        [_Row(name, total, measure_title(one), found.shares[one]) for name, total, one in rows],
        note="The accuracy of the count is one less the gap between clusters and persons, as a "
        "share of the persons.",
    )


def _sizes(sizes: ClusterSizes) -> Table[ClusterSize]:
    def label(row: ClusterSize) -> str:
        return " to ".join(dict.fromkeys(map(count, (row.least, row.most))))

    return Table(
        "cluster_sizes",
        f"The sizes of the linker's {counted(sizes.clusters, 'cluster')}.",
        [
            Column("size", "Records in a cluster", of=label),
            Column("clusters", "Clusters", count),
            Column("records", "Records", count),
            Column(
                "share", "Share of records", percent, of=lambda row: row.records / sizes.records
            ),
        ],
        sizes.sizes,
    )


def _corrected(results: Results) -> str:
    if (corrected := results.corrected_links.clusters) is None:
        return ""
    return (
        f"The revision's corrected_clusters.parquet has {counted(corrected.clusters, 'cluster')}. "
        f"Of those, {count(corrected.settled)} were settled whole, {count(corrected.cut)} were cut "
        f"from a larger one, and {count(corrected.joined)} were joined by a match that was found. "
        "It still holds the errors that the sample did not reach."
    )
