"""Every breakdown of a release's accuracy, from its one weighted sample."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from linkqa.breakdowns.grouping import Grouping
from linkqa.breakdowns.groups import COUNTS, group_rows
from linkqa.breakdowns.partition import Partition
from linkqa.breakdowns.scores import calibration, thresholds
from linkqa.core.json_object import Json
from linkqa.core.pairs import MISSING
from linkqa.estimation.tally import tally_outcomes
from linkqa.frame.attributes import BUILT_IN
from linkqa.frame.model import Frame
from linkqa.study.reporting import POOLED


def break_down(
    frame: Frame, domains: pd.DataFrame, sample: pd.DataFrame, *, who_is_missed: Json
) -> Json:
    """Accuracy by pass, match key, subgroup and threshold, and the scores' calibration.

    `domains` has the size of each category in each stratum. `who_is_missed` says which passes,
    match keys and categories may be shown. Every table must pool the same ones, or one table
    could be subtracted from another.
    """
    partitions = divide(frame, domains, who_is_missed)
    return estimate_parts(frame, partitions, sample, who_is_missed=who_is_missed)


def divide(frame: Frame, domains: pd.DataFrame, who_is_missed: Json) -> dict[str, Partition]:
    """The groups of each variable. They do not depend on the sample."""
    subgroups = {variable["variable"]: variable for variable in who_is_missed["variables"]}
    partitions = {}
    for name in (*BUILT_IN, *subgroups):
        cells = domains[domains["variable"] == name]
        categories = pd.Index(cells["category"].unique(), dtype=str).to_series()
        labels = _labels(categories, subgroups.get(name), who_is_missed["nameable"].get(name))
        partitions[name] = Partition.of(cells, labels, strata=len(frame.strata))
    return partitions


def estimate_parts(
    frame: Frame, partitions: Mapping[str, Partition], sample: pd.DataFrame, *, who_is_missed: Json
) -> Json:
    """The breakdowns that one sample gives."""
    strata, outcomes = sample["stratum"].to_numpy(), sample["outcome"].to_numpy(np.int8)
    tally = tally_outcomes(frame.strata, [outcomes[strata == n] for n in range(len(frame.strata))])
    parts = {
        name: one.domains(sample[f"domain:{name}"], sample) for name, one in partitions.items()
    }
    with_recall = frame.non_links is not None

    def rows(name: str, *, unless_only: str, with_recall: bool = with_recall) -> list[Json]:
        informative = set(parts[name]) - {unless_only, POOLED}
        return group_rows(tally, parts[name], with_recall=with_recall) if informative else []

    return {
        "passes": rows("pass", unless_only=MISSING, with_recall=False),
        "match_keys": rows("match_key", unless_only=MISSING),
        "subgroups": [
            {
                "variable": variable["variable"],
                "pooled": variable["pooled"],
                "categories": [
                    {key: value for key, value in row.items() if key not in COUNTS}
                    for row in rows(variable["variable"], unless_only=POOLED)
                ],
            }
            for variable in who_is_missed["variables"]
        ],
        "thresholds": thresholds(
            tally, parts["score"], with_recall=with_recall, score_edges=frame.score_edges
        ),
        "calibration": calibration(tally, parts["score"]) if frame.score_edges is None else [],
    }


def _labels(
    categories: "pd.Series[str]", subgroup: Json | None, nameable: list[str] | None
) -> "pd.Series[str]":
    grouping, labels = Grouping(), categories
    if nameable is not None:
        labels = labels.where(labels.isin([*nameable, MISSING]), POOLED)
    if subgroup is not None:
        grouping = Grouping.from_dict(subgroup["grouping"])
        labels = grouping.labels(categories)
        labels = labels.where(labels.isin(subgroup["shown"]), POOLED)
    order = grouping.in_order(pd.Index(labels.unique(), dtype=str))
    return labels.iloc[np.argsort(pd.Index(order, dtype=str).get_indexer(pd.Index(labels)))]
