"""How often the intervals for passes, subgroups, thresholds and calibration hold the truth.

    LINKQA_TEST_DATA=... python -m benchmarks.breakdowns [REPLICATES]

Each replicate is a fresh audit under the default design, with simulated verdicts. The truth of each
interval is counted directly from every pair.
"""

import os
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.sampling_runs import (
    draw_sample,
    print_heading,
    print_row,
    rivals_of_errors,
    tally_of,
)
from linkqa.breakdowns.build import break_down, divide
from linkqa.breakdowns.grouping import group_labels
from linkqa.breakdowns.partition import Partition
from linkqa.estimation.records import RecordStratum
from linkqa.estimation.tally import Tally
from linkqa.frame.model import Frame
from linkqa.results.breakdowns import Breakdowns
from linkqa.results.estimates import Interval
from linkqa.results.link_rates import WhoIsMissed
from linkqa.sampling.goal import Goal
from linkqa.study.model import Study
from linkqa.study.reporting import POOLED
from tests.support.frames import after_cut_off, label_every_pair
from tests.support.linkage import shared_inputs

SUBGROUPS = {
    "essnet_census_cis": ["age_group", "sex", "dob_year"],
    "abt_buy": ["price_usd"],
    "dblp_acm": ["venue", "year"],
    "transactions": ["amount", "transaction_date"],
    "historical_dedupe": ["gender", "dob"],
}
REPLICATES = 200
Key = tuple[str, str, str]
"""An interval: its kind of breakdown, its row and its measure."""


@dataclass(frozen=True)
class Known:
    """A linkage whose every pair has `is_link` and `is_match`."""

    study: Study
    frame: Frame
    domains: pd.DataFrame
    who_is_missed: WhoIsMissed
    pairs: pd.DataFrame
    rivals: pd.DataFrame
    search: tuple[RecordStratum, ...]

    @cached_property
    def _partitions(self) -> dict[str, Partition]:
        return divide(self.domains, self.who_is_missed, strata=len(self.frame.strata))

    def break_down(self, sample: pd.DataFrame, tally: Tally | None = None) -> Breakdowns:
        return break_down(
            tally or tally_of(self.frame.strata, sample),
            self._partitions,
            sample,
            shown=self.who_is_missed,
            with_recall=True,
            score_edges=self.frame.score_edges,
        )


def known_linkage(study: Study, truth: Path) -> Known:
    with after_cut_off(study, Path(tempfile.gettempdir())) as builder:
        builder.stratify(0)
        frame = builder.draw(None, depth=10**7)
        domains, missed = frame.domains(), frame.who_is_missed()
        pairs = label_every_pair(builder, truth).sort_values(["id_l", "id_r"], ignore_index=True)
        rivals, plan = rivals_of_errors(frame, pairs), frame.search_plan()
    is_link = np.array([stratum.side == "link" for stratum in frame.strata])[pairs["stratum"]]
    pairs = pairs.assign(is_link=is_link, is_match=is_link != pairs["error"])
    for variable in missed.variables:
        name = variable.variable
        labels = group_labels(variable.grouping, pairs[f"domain:{name}"])
        pairs[f"group:{name}"] = labels.where(labels.isin(variable.shown), POOLED)
    return Known(study, frame, domains, missed, pairs, rivals, plan.strata if plan else ())


def audits(known: Known, replicates: int, rng: np.random.Generator) -> Iterator[Breakdowns]:
    """The breakdowns of one audit after another."""
    strata, goal = known.frame.strata, Goal(known.study.design)
    pairs = known.pairs.filter(regex="^(stratum|side|error|domain:)")
    for _ in range(replicates):
        sample, rows = draw_sample(goal, strata, pairs, known.rivals, rng, known.search)
        yield known.break_down(rows, sample.tally)


def intervals(breakdowns: Breakdowns) -> dict[Key, Interval]:
    found = {}
    tables = [("passes", "pass", breakdowns.passes)]
    tables += [("match keys", "match_key", breakdowns.match_keys)]
    tables += [("subgroups", one.variable, one.categories) for one in breakdowns.subgroups]
    for kind, variable, rows in tables:
        for row in rows:
            name = f"{variable}={row.category}"
            found |= {(kind, name, measure): one for measure, one in row.estimates.items()}
    for row in breakdowns.thresholds:
        name = repr(row.weight)
        found |= {("thresholds", name, measure): one for measure, one in row.estimates.items()}
    for row in breakdowns.calibration:
        name = f"{row.probability_from} {row.probability_to}"
        found["calibration", name, "share"] = row.matches
    return found


def true_value(known: Known, key: Key) -> float:
    kind, name, measure = key
    pairs = known.pairs
    weight, linked, matched = pairs["weight"], pairs["is_link"], pairs["is_match"]
    if kind == "calibration":
        probability, (start, end) = 1 / (1 + 2.0**-weight), map(float, name.split())
        return float(matched[(probability >= start) & ((probability < end) | (end == 1))].mean())
    if kind == "thresholds":
        linked = linked.where(weight.isna(), weight >= float(name))
    else:
        variable, _, category = name.partition("=")
        inside = pairs.get(f"group:{variable}", pairs[f"domain:{variable}"]) == category
        linked, matched = linked[inside], matched[inside]
    sizes = {"precision": linked.sum(), "recall": matched.sum()}
    size = sizes.get(measure, sum(sizes.values()) / 2)
    return float((linked & matched).sum() / size) if size else np.nan


def coverage(known: Known, replicates: int, rng: np.random.Generator) -> pd.DataFrame:
    """For each interval: its coverage, its mean width, and how often it was singled out."""
    seen: dict[Key, list[Interval]] = defaultdict(list)
    for breakdowns in audits(known, replicates, rng):
        for key, found in intervals(breakdowns).items():
            seen[key].append(found)
    rows = []
    for key, found in seen.items():
        if not np.isnan(truth := true_value(known, key)):
            low, high = np.array([one.interval() for one in found], float).T
            covered = (low - 1e-12 <= truth) & (truth <= high + 1e-12)
            notable = [bool(getattr(one, "notable", False)) for one in found]
            rows.append((*key, truth, covered.mean(), (high - low).mean(), np.mean(notable)))
    columns = ["kind", "row", "measure", "truth", "coverage", "width", "notable"]
    return pd.DataFrame(rows, columns=columns)


def shared_linkage(folder: Path) -> Known:
    report = {"subgroups": SUBGROUPS[folder.name]}
    settings = {"name": folder.name, "release": "benchmark", "report": report}
    settings |= shared_inputs(folder)
    return known_linkage(Study.model_validate(settings), folder / "truth.csv")


def main(replicates: int = REPLICATES) -> None:
    print_heading(
        "Linkage", "Breakdown", "Intervals", "Least coverage", "Mean coverage", "Median width"
    )
    tables = {}
    for name in SUBGROUPS:
        known = shared_linkage(Path(os.environ["LINKQA_TEST_DATA"]).resolve() / name)
        table = tables[name] = coverage(known, replicates, np.random.default_rng(0))
        for kind, rows in table.groupby("kind", sort=False):
            held = rows["coverage"]
            width = f"{rows['width'].median():.3f}"
            print_row(name, kind, len(rows), f"{held.min():.1%}", f"{held.mean():.1%}", width)
    essnet = tables["essnet_census_cis"].set_index(["row", "measure"])
    missing = essnet.loc[("age_group=missing", "recall")]
    print(
        f"\nESSnet, age missing: true recall among candidate pairs {missing['truth']:.3f}, "
        f"named in the report's opening in {missing['notable']:.1%} of {replicates} audits."
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
