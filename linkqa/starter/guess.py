"""The settings that a linker's files imply. Each guess is stated, and none is made blind."""

import pandas as pd

from linkqa.core.errors import InputError
from linkqa.frame.preview import Records, Table, Tables
from linkqa.starter import decisions, kinds, record_ids, scores, survey
from linkqa.starter.clusters import add_clusters, cluster_column
from linkqa.starter.draft import Draft, Given
from linkqa.starter.linkers import OTHER, Convention, recognise
from linkqa.starter.record_ids import Referring
from linkqa.starter.survey import Pairs
from linkqa.study.inputs import ROW_NUMBER


def guess(tables: Tables, given: Given) -> Draft:
    """Work out the inputs, the columns and the kind of linkage from the `given` files."""
    draft = Draft()
    file = survey.open_table(tables, given.pairs, given.ids)
    if not (given.links or given.ids) and cluster_column(file, given):
        add_clusters(tables, file, None, given, draft)
        return draft
    pairs, scored = _read_pairs(file, given, draft)
    if given.links is None:
        links = decisions.links_among(pairs, scored, given, draft)
    elif cluster_column(table := survey.open_table(tables, given.links), given):
        draft.inputs["pairs"] = file.source
        best = _best_first(pairs.rows, scored).head(len(pairs.rows) // 4 + 1)
        referring = Referring(pairs.name, pairs.convention, pairs.rows, best)
        add_clusters(tables, table, referring, given, draft)
        return draft
    else:
        links = decisions.links_in_file(tables, pairs, given.links, draft)
    _add_records(tables, pairs, _best_first(links, scored), given, draft)
    return draft


def _read_pairs(file: Table, given: Given, draft: Draft) -> tuple[Pairs, scores.Scores]:
    convention = _convention(file, given)
    numbers = scores.possible_scores(file, convention, given)
    choices = decisions.possible_decisions(file, convention, given)
    pairs = Pairs(file, convention, numbers, choices, given.link_value)
    draft.columns |= {"id_l": convention.id_l, "id_r": convention.id_r}
    draft.only_crosses_sources = pairs.only_crosses_sources()
    scored = scores.choose_scores(pairs, given, draft)
    left, right = (mark.removeprefix("{}") for mark in convention.marks)
    if left != "_l" and "{}" not in left:
        draft.columns["suffixes"] = left, right
    origin = "" if convention.linker == OTHER else f" came from {convention.linker}, and"
    draft.assumptions.insert(
        0,
        f"{pairs.name}{origin} has the ids {convention.id_l} and {convention.id_r}, "
        f"with {scores.describe(scored)}.",
    )
    return pairs, scored


def _convention(file: Table, given: Given) -> Convention:
    fits, name = recognise(file, given.ids), file.source.name
    if len(fits) == 1:
        return fits[0]
    if fits:
        raise InputError(
            f"{name} has several columns that could be the ids "
            f"({', '.join(one.id_l for one in fits)}). Say which two they are: --ids LEFT RIGHT."
        )
    if "id" in file.columns and file.columns[-1] == "Weight":
        raise InputError(
            f"{name} has the two records of a pair on separate rows. Save RecordLinkage's pairs "
            "again, from getPairs(..., single.rows = TRUE)."
        )
    raise InputError(
        f"{name} has no id columns of a known linker. If each row is a pair, under a header, say "
        "which two columns are the ids: --ids LEFT RIGHT. A column with no name of its own is "
        "given by its place, as in '(column 1)'. If each row is a record with its cluster, give "
        "--cluster COLUMN."
    )


def _best_first(rows: pd.DataFrame, scored: scores.Scores) -> pd.DataFrame:
    by = [column for name in scored.values() if (column := f"number:{name}") in rows]
    return rows.sort_values(by, ascending=False, kind="stable")


def _add_records(
    tables: Tables, pairs: Pairs, links: pd.DataFrame, given: Given, draft: Draft
) -> None:
    convention = pairs.convention
    rows = links if draft.inputs.get("links") == pairs.file.source else pairs.rows
    files = [Records(tables.open(path)) for path in (given.left, given.right) if path]
    stacked = len(files) == 1 and bool(files[0].file.find("source_dataset"))
    dedupe = kinds.is_dedupe(pairs.name, rows, given, stacked=stacked)
    kinds.settle_linkage(links, given, draft, dedupe=dedupe)
    if not files:
        # R writes the row 100000 as 1e+05 in one file, and in full in another.
        if convention.linker in ("reclin2", "fastLink"):
            draft.columns["record_id"] = ROW_NUMBER
        draft.assumptions.append(record_ids.NO_RECORDS)
        return
    if given.record_id and not any(records.spelt(given.record_id) for records in files):
        survey.named_column(files[0].file, given.record_id, "--record-id")
    if dedupe:
        files = files[:1]
        # A record is like itself however its id is read.
        links = links[links["id_l"] != links["id_r"]]
    referring = Referring(pairs.name, convention, rows, links)
    join = record_ids.join_records(referring, files[0], files[-1], given.record_id)
    record_ids.name_records(join, files[0], draft)
    draft.assumptions.append(record_ids.describe(join))
