"""Every breakdown of a release's accuracy, from its one weighted sample."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from linkqa.breakdowns.calibration import calibration
from linkqa.breakdowns.grouping import AS_TEXT, group_labels, in_order
from linkqa.breakdowns.groups import LostByGroup, group_rows, without_counts
from linkqa.breakdowns.last_step import Clustered, Resolved
from linkqa.breakdowns.partition import Partition
from linkqa.breakdowns.thresholds import thresholds
from linkqa.core.pairs import BUILT_IN, MISSING
from linkqa.estimation.lost import Lost, as_matches
from linkqa.estimation.tally import Tally
from linkqa.results.breakdowns import Breakdowns, Group, Subgroup
from linkqa.results.link_rates import VariableLinkRates, WhoIsMissed
from linkqa.study.reporting import POOLED


def divide(domains: pd.DataFrame, shown: WhoIsMissed, *, strata: int) -> dict[str, Partition]:
    """Divide the frame into the groups of each variable. They do not depend on the sample.

    Args:
        domains: The `size` of each `category` of each `variable` in each `stratum`.
        shown: The passes, match keys and categories that may be shown. Every table must pool the
            same ones, or one table could be subtracted from another.
        strata: The number of strata.

    Returns:
        The groups of the pass, the match key, the score and each subgroup variable, by its name.
    """
    subgroups = {variable.variable: variable for variable in shown.variables}
    partitions = {}
    for name in (*BUILT_IN, *subgroups):
        cells = domains[domains["variable"] == name]
        categories = pd.Index(cells["category"].unique(), dtype=str).to_series()
        labels = _labels(categories, subgroups.get(name), (shown.nameable or {}).get(name))
        partitions[name] = Partition.of(cells, labels, strata=strata)
    return partitions


def place_lost(lost: Lost, categories: pd.DataFrame, shown: WhoIsMissed) -> dict[str, LostByGroup]:
    """Put each lost match that the search turned up in a group of each subgroup variable.

    Args:
        lost: The search's estimate.
        categories: For each row of `lost.found`, its category of each variable in the records.
        shown: The categories that may be shown. The others are pooled, as the frame's are.

    Returns:
        The groups, by variable.
    """
    matches, placed = as_matches(lost.found), {}
    for variable in (one for one in shown.variables if one.variable in categories):
        own = categories[variable.variable]
        labels = _labels(pd.Index(own.unique(), dtype=str).to_series(), variable, None)
        placed[variable.variable] = LostByGroup(lost, dict(zip(matches, labels[own], strict=True)))
    return placed


def break_down(
    tally: Tally,
    partitions: Mapping[str, Partition],
    sample: pd.DataFrame,
    *,
    shown: WhoIsMissed,
    with_recall: bool,
    score_edges: Sequence[float] | None,
    lost: Mapping[str, LostByGroup] | None = None,
    last_step: Resolved | Clustered | None = None,
) -> Breakdowns:
    """Estimate accuracy by pass, match key, subgroup and threshold, and the scores' calibration.

    Args:
        tally: The whole sample's counts by stratum.
        partitions: The groups of each variable, from `divide`.
        sample: The issued pairs, with `stratum`, `outcome` and a `domain:NAME` for each variable.
        shown: The subgroup variables, and what each one's pool holds.
        with_recall: Whether the linkage has non-links.
        score_edges: The edges of the bins of a score on its own scale. None for match weights.
        lost: The lost matches in the groups of each subgroup variable, from `place_lost`.
        last_step: What the linker does after its threshold, if anything.

    Returns:
        Every breakdown. One that would have no informative row is empty.
    """
    parts = {
        name: one.domains(sample[f"domain:{name}"], sample) for name, one in partitions.items()
    }

    def rows(name: str, *, unless_only: str, with_recall: bool = with_recall) -> list[Group]:
        informative = set(parts[name]) - {unless_only, POOLED}
        if not informative:
            return []
        return group_rows(tally, parts[name], with_recall=with_recall, lost=(lost or {}).get(name))

    def subgroup(one: VariableLinkRates) -> Subgroup:
        categories = [without_counts(row) for row in rows(one.variable, unless_only=POOLED)]
        return Subgroup(variable=one.variable, pooled=one.pooled, categories=categories)

    scores, levels = parts["score"], None
    if last_step:
        levels = last_step.partition(len(tally.population)).domains(last_step.levels, sample)
    return Breakdowns(
        passes=rows("pass", unless_only=MISSING, with_recall=False),
        match_keys=rows("match_key", unless_only=MISSING),
        subgroups=[subgroup(variable) for variable in shown.variables],
        thresholds=thresholds(
            tally,
            scores,
            with_recall=with_recall,
            score_edges=score_edges,
            last_step=last_step,
            levels=levels,
        ),
        last_step=last_step.step if last_step else None,
        calibration=calibration(tally, scores) if score_edges is None else [],
    )


def _labels(
    categories: "pd.Series[str]", subgroup: VariableLinkRates | None, nameable: list[str] | None
) -> "pd.Series[str]":
    grouping = subgroup.grouping if subgroup else AS_TEXT
    labels = group_labels(grouping, categories)
    if subgroup is not None:
        labels = labels.where(labels.isin(subgroup.shown), POOLED)
    elif nameable is not None:
        labels = labels.where(labels.isin([*nameable, MISSING]), POOLED)
    order = in_order(grouping, pd.Index(labels.unique(), dtype=str))
    return labels.iloc[np.argsort(pd.Index(order, dtype=str).get_indexer(pd.Index(labels)))]
