"""Every breakdown of a release's accuracy, from its one weighted sample."""

import numpy as np
import pandas as pd

from linkqa.breakdowns.grouping import POOLED, Grouping
from linkqa.breakdowns.groups import COUNTS, group_rows
from linkqa.breakdowns.partition import partition
from linkqa.breakdowns.scores import calibration, thresholds
from linkqa.estimation.domains import Domain
from linkqa.frame.domains import MISSING
from linkqa.frame.model import Frame
from linkqa.release.folder import Json
from linkqa.sampling.tally import Tally, tally_outcomes


def break_down(
    frame: Frame, domains: pd.DataFrame, sample: pd.DataFrame, *, who_is_missed: Json
) -> Json:
    """Accuracy by pass, match key, subgroup and threshold, and the scores' calibration.

    `domains` has the size of each category in each stratum. `who_is_missed` says which categories
    of each subgroup may be shown: every table must pool the same ones, or one table could be
    subtracted from another.
    """
    strata = len(frame.strata)
    numbers, outcomes = sample["stratum"].to_numpy(), sample["outcome"].to_numpy(np.int8)
    tally = tally_outcomes(frame.strata, [outcomes[numbers == number] for number in range(strata)])
    with_recall = frame.non_links is not None

    def divided_by(variable: str) -> dict[str, Domain]:
        return partition(*_categorised(variable, domains, sample), strata=strata)

    def rows_by(variable: str, *, with_recall: bool) -> list[Json]:
        parts = divided_by(variable)
        return group_rows(tally, parts, with_recall=with_recall) if set(parts) - {MISSING} else []

    scores = divided_by("score")
    return {
        "passes": rows_by("pass", with_recall=False),
        "match_keys": rows_by("match_key", with_recall=with_recall),
        "subgroups": [
            _subgroup(variable, tally, domains, sample, with_recall=with_recall)
            for variable in who_is_missed["variables"]
        ],
        "thresholds": thresholds(tally, scores, with_recall=with_recall),
        "calibration": calibration(tally, scores),
    }


def _categorised(
    variable: str, domains: pd.DataFrame, sample: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    column = f"domain:{variable}"
    categories = sample[column] if column in sample else pd.Series(index=sample.index, dtype=str)
    issued = sample[["stratum", "outcome"]].assign(category=categories)
    return domains[domains["variable"] == variable], issued


def _subgroup(
    variable: Json, tally: Tally, domains: pd.DataFrame, sample: pd.DataFrame, *, with_recall: bool
) -> Json:
    grouping = Grouping.from_dict(variable["grouping"])

    def shown(table: pd.DataFrame) -> pd.DataFrame:
        labels = grouping.labels(table["category"].astype(str))
        return table.assign(category=labels.where(labels.isin(variable["shown"]), POOLED))

    sizes, issued = map(shown, _categorised(variable["variable"], domains, sample))
    parts = partition(sizes, issued, strata=len(tally.population))
    ordered = {label: parts[label] for label in grouping.in_order(pd.Index(list(parts), dtype=str))}
    rows = group_rows(tally, ordered, with_recall=with_recall) if set(parts) - {POOLED} else []
    return {
        "variable": variable["variable"],
        "pooled": variable["pooled"],
        "categories": [{key: row[key] for key in row if key not in COUNTS} for row in rows],
    }
