"""A table with a cluster for each record, as Splink, dedupe and Zingg write it."""

from dataclasses import dataclass, replace

import pandas as pd

from linkqa.core.errors import InputError
from linkqa.frame.preview import Records, Table, Tables
from linkqa.starter import kinds, survey
from linkqa.starter.draft import Draft, Given
from linkqa.starter.linkers import OTHER, Convention, looks_like_an_id, recognise
from linkqa.starter.record_ids import NO_RECORDS, Referring, join_records, name_records
from linkqa.study.inputs import ROW_NUMBER
from linkqa.tables.header import fold

_CLUSTERS = ("cluster_id", "z_cluster", "dedupe.ids", "cluster", "entity_id", "canon_id")
_SCORES = ("confidence_score", "link_score", "z_minscore", "z_maxscore", "z_score")


@dataclass(frozen=True, eq=False)
class Clusters:
    """The table, the names of two of its columns, and some of the links that it implies.

    `sources` are the first three, in order.
    """

    table: Records
    cluster: str
    record_id: str
    sources: list[str]
    links: pd.DataFrame


def cluster_column(file: Table, given: Given) -> str | None:
    """The column of clusters, if the file is a table of them and not of pairs."""
    if given.cluster:
        return survey.named_column(file, given.cluster, "--cluster")
    return None if recognise(file) else next(filter(None, map(file.find, _CLUSTERS)), None)


def add_clusters(
    tables: Tables, file: Table, pairs: Referring | None, given: Given, draft: Draft
) -> None:
    """Put in the draft the clusters in `file`, the kind of linkage and the records.

    `pairs` are the linker's candidates, if they were given too.
    """
    table = Records(tables.open(file.source))
    files = [Records(tables.open(path)) for path in (given.left, given.right) if path]
    if len(files) == 2 and files[0].file.source.samefile(files[1].file.source):
        files, given = files[:1], replace(given, right=None)
    clusters = _survey(table, pairs, given)
    draft.inputs["clusters"] = file.source
    draft.columns |= {"cluster": clusters.cluster, "record_id": clusters.record_id}
    if table.source and fold(table.source) != "source_dataset":
        draft.columns["record_source"] = table.source
    dedupe = not _spans_two_files(clusters, pairs, given)
    if pairs is None and len(clusters.sources) > 2:
        draft.only_crosses_sources = all(clusters.links["source_l"] != clusters.links["source_r"])
    across = given.linkage.across_sources if given.linkage else draft.only_crosses_sources
    members = "records of two sources" if across else "any two records"
    members = members if dedupe else "a left and a right record"
    draft.assumptions.append(
        f"{table.name} holds clusters, and {members} with the same {clusters.cluster} are a link."
        + ("" if pairs else " With no pairs, recall can come only from a search of the records.")
    )
    links = clusters.links if dedupe else _across(clusters, pairs)
    kinds.settle_linkage(links, given, draft, dedupe=dedupe)
    draft.assumptions.append(
        f"{table.name} has no ids, so a record is known by its position there."
        if clusters.record_id == ROW_NUMBER
        else f"A record's id is in the column {clusters.record_id}."
    )
    if len(files) == 2 and not dedupe and clusters.record_id != ROW_NUMBER:
        _add_two_files(clusters, pairs, files, draft)
    else:
        _add_one_file(clusters, files, draft)


def _survey(table: Records, pairs: Referring | None, given: Given) -> Clusters:
    cluster = table.spelt(cluster_column(table.file, given) or "") or ""
    record_id = _record_id(table, cluster, pairs, given)
    links = table.cluster_links(record_id, cluster)
    return Clusters(table, cluster, record_id, table.first_sources(), links)


def _record_id(table: Records, cluster: str, pairs: Referring | None, given: Given) -> str:
    if given.record_id:
        if name := table.spelt(given.record_id):
            return name
        survey.named_column(table.file, given.record_id, "--record-id")
    if pairs:
        return join_records(pairs, table, table, None)[0].record_id
    if name := table.spelt("unique_id"):
        return name
    names = [name for name in table.names if name != cluster and fold(name).endswith("id")]
    # Zingg's own number for a record is in no other file.
    names.sort(key=lambda name: (fold(name) != "id", name == "z_zid", not looks_like_an_id(name)))
    return next((name for name in names if table.identifies(name)), ROW_NUMBER)


def _spans_two_files(clusters: Clusters, pairs: Referring | None, given: Given) -> bool:
    if given.linkage and not given.right:
        return not given.linkage.one_file
    if given.right or (pairs and pairs.pairs["source_l"].notna().any()):
        rows = pairs.pairs if pairs else clusters.links.iloc[:0]
        alone = given if given.right else replace(given, left=None)
        return not kinds.is_dedupe(pairs.name if pairs else "", rows, alone, stacked=False)
    return len(clusters.sources) == 2 and not kinds.shares_a_source(clusters.links)


def _across(clusters: Clusters, pairs: Referring | None) -> pd.DataFrame:
    """The links between two files, with the left record first as it is in any pairs."""
    links = clusters.links
    if not clusters.sources:
        return links
    links = links[links["source_l"] != links["source_r"]]
    if pairs and pairs.pairs["source_l"].iloc[0] == clusters.sources[-1]:
        return links.set_axis(["id_r", "source_r", "id_l", "source_l"], axis=1)
    return links


def _add_two_files(
    clusters: Clusters,
    pairs: Referring | None,
    files: list[Records],
    draft: Draft,
) -> None:
    table, name = clusters.table, clusters.record_id
    left, right = files
    for records in files:
        if not records.spelt(name):
            raise InputError(
                f"{records.name} has no column named {name}, which is the id in {table.name}. "
                "Give the id one name in every file, and give that as --record-id COLUMN."
            )
    draft.inputs |= {"left": left.file.source, "right": right.file.source}
    links = _across(clusters, pairs)
    has_sides = pairs and pairs.pairs["source_l"].notna().any()
    if pairs:
        best = links if has_sides and clusters.sources else pairs.links
        join = join_records(replace(pairs, links=best), left, right, name)
        name_records(join, left, draft)
    if len(clusters.sources) == 2 and not has_sides and not links.empty:
        referring = Referring(table.name, Convention(OTHER, name, name), links, links)
        first = join_records(referring, left, right, name)[0].records.file.source
        draft.inputs["left_source"] = clusters.sources[first != draft.inputs["left"]]


def _add_one_file(clusters: Clusters, files: list[Records], draft: Draft) -> None:
    """The records of a dedupe, or those of two files in one table."""
    table, dedupe = clusters.table, draft.linkage.one_file
    records = files[0] if files else table
    if clusters.record_id == ROW_NUMBER and files:
        # Positions in the table mean nothing elsewhere, since a linker may reorder its records.
        if sum(file.count for file in files) != table.count:
            raise InputError(
                f"{table.name} has no id column that is recognised, and does not have a row for "
                "each record. Name the id that it shares with the records: --record-id COLUMN."
            )
        records = table if _has_fields(clusters) else records
    elif not records.spelt(clusters.record_id):
        raise InputError(
            f"{records.name} has no column named {clusters.record_id}, which is the id in "
            f"{table.name}. Name an id that both files have, with --record-id COLUMN."
        )
    if not files and not _has_fields(clusters):
        draft.assumptions.append(NO_RECORDS)
        return
    if not files and not table.has_unlinked(clusters.cluster):
        raise InputError(
            f"Every record in {table.name} is linked, so it may not hold them all. Give the files "
            f"that were linked as --left and --right, or if it does hold all, --left {table.name}."
        )
    if not dedupe and not records.source:
        raise InputError(
            f"{table.name} links two files, but only --left is given. Give the other as --right."
        )
    path = records.file.source
    draft.inputs |= {"left": path} if dedupe else {"left": path, "right": path}
    if records is table:
        draft.assumptions.append(f"The records, and their fields, are those in {table.name}.")


def _has_fields(clusters: Clusters) -> bool:
    table = clusters.table
    known = (clusters.cluster, clusters.record_id, table.source, "(column 1)")
    return any(name not in known and fold(name) not in _SCORES for name in table.names)
