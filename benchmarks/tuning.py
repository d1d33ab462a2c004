"""How often the advice to a linker's engineers holds: its thresholds and its blocking rules.

    LINKQA_TEST_DATA=... python -m benchmarks.tuning [REPLICATES [LINKAGE ...]]

Each replicate reviews pairs and searches records afresh under the default design, with simulated
verdicts and a perfect search. The truth is worked out here from the input files, afresh at each
threshold, and shares no code with the report's.
"""

import os
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from benchmarks.sampling_runs import (
    draw_sample,
    print_heading,
    print_row,
    rivals_of_errors,
    tally_of,
)
from linkqa.breakdowns.blocking import Candidates, RecordFiles, advise, lost_by_blocking
from linkqa.breakdowns.build import break_down, divide
from linkqa.breakdowns.last_step import Clustered
from linkqa.estimation.lost import Lost, as_matches, estimate_lost
from linkqa.estimation.totals import NO_ERRORS, Total, tally_total
from linkqa.frame.agreement import comparable_fields, sample_candidates, sample_fields
from linkqa.frame.last_step import retake_last_step
from linkqa.results.breakdowns import Threshold
from linkqa.results.causes import BlockingKey, BlockingRule
from linkqa.sampling.goal import Goal
from linkqa.sampling.records import allocate_records
from linkqa.study.model import Study
from tests.support.frames import after_cut_off, label_every_pair
from tests.support.linkage import shared_inputs
from tests.support.search import search_everything

LINKAGES = ("essnet_census_cis", "historical_dedupe")
REPLICATES = 500
IDS = ["unique_id_l", "unique_id_r"]


@dataclass(frozen=True)
class Truth:
    """What the files in a folder say, with a dedupe's pairs in one order."""

    folder: Path
    one_file: bool

    def _pairs(self, table: pd.DataFrame) -> list[tuple[str, str]]:
        pairs = zip(*(table[name].astype(str) for name in table.columns[:2]), strict=True)
        return [tuple(sorted(pair)) if self.one_file else pair for pair in pairs]

    @cached_property
    def matches(self) -> set[tuple[str, str]]:
        return set(self._pairs(pd.read_csv(self.folder / "truth.csv", dtype=str)))

    @cached_property
    def links(self) -> set[tuple[str, str]]:
        if not self.one_file:
            return set(self._pairs(pd.read_csv(self.folder / "links.csv", dtype=str)))
        table = pd.read_parquet(self.folder / "clusters.parquet").astype(str)
        both = table.merge(table, on="cluster_id", suffixes=("_l", "_r"))[IDS]
        return set(self._pairs(both[both[IDS[0]] < both[IDS[1]]]))

    @cached_property
    def weights(self) -> dict[tuple[str, str], float]:
        """The best first. Of pairs that tie, the linker's own choice comes first."""
        table = pd.read_parquet(self.folder / "pairs.parquet", columns=[*IDS, "match_weight"])
        scored = zip(self._pairs(table), table["match_weight"].tolist(), strict=True)
        return dict(sorted(scored, key=lambda one: (one[1], one[0] in self.links), reverse=True))

    @cached_property
    def lost(self) -> set[tuple[str, str]]:
        return self.matches - self.weights.keys() - self.links

    def at(self, threshold: float) -> dict[str, float]:
        """The links at a threshold, and their measures."""
        reach = [pair for pair, weight in self.weights.items() if weight >= threshold - 1e-6]
        links, true = self._clustered(reach) if self.one_file else self._resolved(reach)
        among = len(self.matches - self.lost) + len(true & self.lost)
        measures = {"links": links, "precision": len(true) / links if links else np.nan}
        for scope, matches in {"": among, "_overall": len(self.matches)}.items():
            measures[f"recall{scope}"] = len(true) / matches
            measures[f"f{scope}"] = 2 * len(true) / (links + matches)
        return measures

    @property
    def present_f(self) -> float:
        """The F by which thresholds are judged."""
        matches = self.matches if self.one_file else self.matches - self.lost
        return 2 * len(self.links & self.matches) / (len(self.links) + len(matches))

    def _clustered(self, pairs: list[tuple[str, str]]) -> tuple[int, set[tuple[str, str]]]:
        ends, records = pd.factorize(np.array(pairs, object).ravel())
        graph = coo_array((np.ones(len(pairs)), (ends[::2], ends[1::2])), (len(records),) * 2)
        labels = connected_components(graph, directed=False)[1]
        cluster, sizes = dict(zip(records, labels.tolist(), strict=True)), np.bincount(labels)
        true = {(a, b) for a, b in self.matches if cluster.get(a, a) == cluster.get(b, b)}
        return int(sizes @ (sizes - 1)) // 2, true

    def _resolved(self, pairs: list[tuple[str, str]]) -> tuple[int, set[tuple[str, str]]]:
        partners, taken = {}, set()
        for left, right in (*(self.links - self.weights.keys()), *pairs):
            if left not in partners and right not in taken:
                partners[left] = right
                taken.add(right)
        return len(partners), self.matches & partners.items()

    @cached_property
    def _lost_records(self) -> list[pd.DataFrame]:
        names = ["left.csv", "left.csv" if self.one_file else "right.csv"]
        files = (
            pd.read_csv(self.folder / name, dtype=str, index_col="unique_id") for name in names
        )
        ids = zip(*self.lost, strict=True)
        return [file.loc[list(own)].reset_index() for file, own in zip(files, ids, strict=True)]

    def recovered(self, keys: tuple[BlockingKey, ...]) -> int:
        """The lost matches that a rule proposes."""
        left, right = (
            pd.concat(
                [one[key.field].str.strip().str.lower().str[: key.first] for key in keys], axis=1
            )
            for one in self._lost_records
        )
        return int((left == right).all(axis=1).sum())


class Audits:
    """A linkage whose every pair is reviewed and every record searched, to draw audits from."""

    def __init__(self, study: Study, truth: Path, work: Path) -> None:
        self.study, self._work = study, work
        self.census = search_everything(study, truth, work)
        with after_cut_off(study, work) as builder:
            builder.stratify(0)
            self.frame = frame = builder.draw(work / "whole", depth=10**7)
            pairs = label_every_pair(builder, truth)
        self._rivals = rivals_of_errors(frame, pairs)
        self._shown = frame.who_is_missed()
        self._partitions = divide(frame.domains(), self._shown, strata=len(frame.strata))
        self._last_step = retake_last_step(frame, study.linkage, pairs, self.census.lost)
        self._lost_row = {pair: row for row, pair in enumerate(as_matches(self.census.lost.found))}
        self.pairs = pairs.filter(regex="^(stratum|side|error|domain:)")

    def draw(self, rng: np.random.Generator) -> tuple[pd.DataFrame, Lost, Total]:
        """One audit's sample of pairs, its lost matches and its false links."""
        design, strata, records = self.study.design, self.frame.strata, self.census.lost.records
        _, sample = draw_sample(Goal(design), strata, self.pairs, self._rivals, rng)
        tally = tally_of(strata, sample)
        false_links = tally_total(tally.select(tally.is_link))
        sizes = allocate_records(records.plan.strata, design.search_records)
        answers = [
            stratum[place]
            for stratum, size in zip(self.census.by_stratum, sizes, strict=True)
            for place in rng.choice(len(stratum), size, replace=False)
        ]
        records = replace(records, answers=answers)
        return (
            sample,
            estimate_lost(records, false_links, self.study.linkage.one_to_one),
            false_links,
        )

    def everything(self) -> tuple[pd.DataFrame, Lost, Total]:
        """The same for a census."""
        return (
            self.pairs.assign(outcome=self.pairs["error"].astype(np.int8)),
            self.census.lost,
            NO_ERRORS,
        )

    def thresholds(self, sample: pd.DataFrame, lost: Lost) -> list[Threshold]:
        sample, rows = sample.reset_index(drop=True), sample.index
        step = replace(self._last_step, levels=self._last_step.levels[rows].set_axis(sample.index))
        if isinstance(step, Clustered):
            step = replace(step, lost=lost, lost_levels=step.lost_levels[self._rows(lost.found)])
        # Only the scores are of interest, so passes and match keys are left with no groups.
        partitions = dict.fromkeys(self._partitions, self._no_groups)
        return break_down(
            tally_of(self.frame.strata, sample),
            partitions | {"score": self._partitions["score"]},
            sample,
            shown=self._shown,
            with_recall=True,
            score_edges=None,
            last_step=step,
        ).thresholds

    def rules(self, lost: Lost, false_links: Total) -> list[BlockingRule]:
        rows = self._rows(lost_by_blocking(lost))
        if len(rows) < self.study.report.minimum_cell:
            return []
        left, right = (records.iloc[rows] for records in self._records)
        return advise(lost, (left, right), *self._blocked, false_links)

    def _rows(self, matches: pd.DataFrame) -> list[int]:
        return [self._lost_row[match] for match in as_matches(matches)]

    @cached_property
    def _no_groups(self):
        return divide(self.frame.domains().head(0), self._shown, strata=len(self.frame.strata))[
            "pass"
        ]

    @cached_property
    def _records(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        return comparable_fields(self.study, self.census.lost.found, self.frame, self._work)

    @cached_property
    def _blocked(self) -> tuple[RecordFiles, Candidates]:
        given = self.study, list(self._records[0]), self.frame, self._work
        return sample_fields(*given), sample_candidates(*given)


def shared_study(folder: Path) -> Study:
    """A dedupe is audited by its clusters."""
    settings = {"name": folder.name, "release": "benchmark"} | shared_inputs(folder)
    if settings["linkage"] == "dedupe":
        settings["inputs"] |= {"links": None, "clusters": str(folder / "clusters.parquet")}
    return Study.model_validate(settings)


def outcomes(
    audits: Audits, truth: Truth, replicates: int, rng: np.random.Generator
) -> Iterator[tuple[object, float]]:
    """Each thing that is counted in each audit, by name."""
    at, recovered = cache(truth.at), cache(truth.recovered)
    judged, present = "f_overall" if truth.one_file else "f", truth.present_f
    for _ in range(replicates):
        sample, lost, false_links = audits.draw(rng)
        rows = audits.thresholds(sample, lost)
        for row in (row for row in rows if row.links):
            for name, found in row.estimates.items():
                true = at(row.weight)[name]
                yield (row.weight, name), found.low - 1e-12 <= true <= found.high + 1e-12
            yield "width", row.estimates["precision"].high - row.estimates["precision"].low
        better = [at(row.weight)[judged] > present for row in rows if row.better]
        yield "advised", bool(better)
        yield "wrongly", not all(better)
        if rules := audits.rules(lost, false_links):
            first, true = rules[0].recovers, recovered(tuple(rules[0].keys))
            yield "rule covers", first.low <= true <= first.high
            yield from {
                "said": first.estimate,
                "recovers": true,
                "pairs": rules[0].new_pairs,
            }.items()
    yield "gain", max(at(row.weight)[judged] for row in rows) - present


def measure(audits: Audits, truth: Truth, replicates: int) -> dict[object, list[float]]:
    seen = defaultdict(list)
    for name, value in outcomes(audits, truth, replicates, np.random.default_rng(0)):
        seen[name].append(value)
    return seen


def main(replicates: int, names: list[str]) -> None:
    print_heading(
        *("Linkage", "Intervals", "Least coverage", "Mean coverage", "Median width of precision"),
        *("Best true gain in F", "Recommends", "Wrongly"),
    )
    blocking = []
    for name in names:
        folder = Path(os.environ["LINKQA_TEST_DATA"]).resolve() / name
        study = shared_study(folder)
        truth = Truth(folder, study.linkage.one_file)
        with tempfile.TemporaryDirectory() as work:
            seen = measure(Audits(study, folder / "truth.csv", Path(work)), truth, replicates)
        mean = Counter({key: np.mean(values) for key, values in seen.items()})
        held = [value for key, value in mean.items() if isinstance(key, tuple)]
        print_row(
            *(name, len(held), f"{min(held):.1%}", f"{np.mean(held):.1%}"),
            *(f"{np.median(seen['width']):.4f}", f"{mean['gain']:+.4f}"),
            *(f"{mean[key]:.1%}" for key in ("advised", "wrongly")),
        )
        counts = (f"{mean[key]:,.0f}" for key in ("said", "recovers", "pairs"))
        advised = len(seen["said"])
        blocking.append((name, len(truth.lost), advised, f"{mean['rule covers']:.1%}", *counts))
    print_heading(
        *("Linkage", "Lost matches", "Audits with a rule", "Coverage"),
        *("Mean said to be recovered", "Mean recovered", "Mean new pairs"),
    )
    for row in blocking:
        print_row(*row)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else REPLICATES, sys.argv[2:] or list(LINKAGES))
