"""Accuracy between each two sources, where several files were linked as one."""

from collections.abc import Collection, Sequence
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd

from linkqa.breakdowns.groups import LostByGroup, group_rows, without_counts
from linkqa.breakdowns.partition import Partition
from linkqa.estimation.lost import Lost
from linkqa.estimation.tally import Tally
from linkqa.results.breakdowns import Group

OTHER_SOURCES = "(other sources)"


def source_pairs(
    tally: Tally,
    links: pd.DataFrame,
    sample: pd.DataFrame,
    lost: Lost | None,
    *,
    named: Sequence[str],
    within: bool,
    with_recall: bool,
) -> list[Group]:
    """Estimate precision and recall for each pair of sources.

    Args:
        tally: The whole sample's reviews, by stratum.
        links: The `size` of the links with each `source_l`, `source_r` and `stratum`.
        sample: The issued pairs.
        lost: The matches outside the frame, if records were searched.
        named: The sources that may be named. Any others are taken together.
        within: Whether pairs within a source were sought.
        with_recall: Whether the linkage has non-links.

    Returns:
        A row for each pair of sources, or none if fewer than two can be named.
    """
    if len(named) < 2:
        return []

    def labels(table: pd.DataFrame) -> "pd.Series[str]":
        ends = zip(table["source_l"], table["source_r"], strict=True)
        return pd.Series([_label(sources, named) for sources in ends], dtype="str")

    found = lost.records.lost_matches if lost else {}
    of_lost = {match: _label([source for source, _ in match], named) for match in found}
    of_links, of_sample = labels(links), labels(sample)
    every = combinations_with_replacement(sorted(named), 2)
    sought = [_label(two, named) for two in every if within or two[0] != two[1]]
    groups = [*dict.fromkeys([*sought, *sorted({*of_links, *of_sample, *of_lost.values()})])]
    cells = links.assign(category=of_links.to_numpy())
    partition = Partition.of(cells, pd.Series(groups, groups), strata=len(tally.population))
    domains = partition.domains(of_sample, sample)
    for domain in domains.values():
        # Non-links are not counted by source, so any that was not reviewed may be of this pair.
        possible = tally.population - tally.reviewed + domain.outcomes.sum(axis=1)
        domain.sizes[:] = np.where(tally.is_link, domain.sizes, possible)
    by_group = LostByGroup(lost, of_lost) if lost else None
    rows = group_rows(tally, domains, with_recall=with_recall, lost=by_group)
    return [without_counts(row) for row in rows]


def _label(sources: Collection[str], named: Collection[str]) -> str:
    one, other = sorted(source if source in named else OTHER_SOURCES for source in sources)
    return f"within {one}" if one == other != OTHER_SOURCES else f"{one} and {other}"
