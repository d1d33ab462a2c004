"""A series of ten deliveries: what reuse saves, and whether every release and change still holds.

Run as `python -m benchmarks.series [SERIES]`. The first table takes two deliveries through the
whole pipeline. The second repeats the pairs' part of ten in memory, under the same draw rule.
"""

import sys
import tempfile
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.predictors_releases import study_of
from benchmarks.sampling_runs import audit_in_order, print_heading, print_row, rivals_of_errors
from linkqa.demo.population import make_series
from linkqa.estimation.measures import MEASURES
from linkqa.estimation.overlap import correlation
from linkqa.estimation.trend import change
from linkqa.frame.engine.fingerprints import hash_texts
from linkqa.frame.engine.order import digests, turns
from linkqa.lifecycle.advance import advance
from linkqa.sampling.goal import Goal
from linkqa.sampling.methods import estimate_accuracy
from linkqa.sampling.objective import influences
from linkqa.sampling.strata import Stratum
from linkqa.simulation.population import Population
from linkqa.study.design import Design
from tests.support.frames import after_cut_off, label_every_pair

PREDICTORS = {"columns": ["region", "collection", "sex", "age"]}
DESIGN = Design()


@dataclass(frozen=True)
class Delivery:
    """Every pair, with its `stratum`, `error`, the hashes of its ids, and those of its `card`."""

    strata: tuple[Stratum, ...]
    pairs: pd.DataFrame
    rivals: pd.DataFrame

    @property
    def truth(self) -> dict[str, float]:
        errors = self.pairs.groupby("stratum")["error"].sum().tolist()
        return dict(Population(self.strata, errors).truth())


def deliveries(home: Path, count: int, persons: int = 10_000) -> list[Delivery]:
    folders = [home / f"r{number}" for number in range(count)]
    make_series(folders, persons=persons, rng=np.random.default_rng(0))
    return [_delivery(folder) for folder in folders]


def _delivery(folder: Path) -> Delivery:
    with after_cut_off(study_of(folder), folder) as builder:
        builder.stratify(0)
        pairs = label_every_pair(builder, folder / "truth.csv")
        frame = builder.draw(None, depth=10**9, link_rates=False)
        rivals = rivals_of_errors(frame, pairs)
    hashes, cards = {}, []
    for side in ("left", "right"):
        ids = pairs[f"id_{side[0]}"]
        hashes[side] = hash_texts(pa.array(ids.tolist(), pa.string()))
        records = pd.read_csv(folder / f"{side}.csv", index_col="unique_id")
        cards.append(pd.util.hash_pandas_object(records)[ids].to_numpy())
    pairs = pairs[["stratum", "error"]].assign(card=cards[0] + 3 * cards[1], **hashes)
    return Delivery(frame.strata, pairs, rivals)


def audit_series(series: list[Delivery], seed: int) -> list[dict[str, float]]:
    """For each release, the pairs asked of clerks, and each estimate and change with its limits."""
    held, rows, last = set(), [], None
    for number, delivery in enumerate(series):
        rotation, pairs = number * DESIGN.rotation, delivery.pairs
        digest = digests(seed, pairs["left"].to_numpy(), pairs["right"].to_numpy(), rotation)
        ends = np.cumsum([0, *(stratum.population for stratum in delivery.strata)])
        orders = [start + np.argsort(digest[start:end]) for start, end in pairwise(ends)]
        rivals = delivery.rivals.assign(draw=digest[delivery.rivals["row"]] / 2**64)
        sample, units = audit_in_order(Goal(DESIGN), delivery.strata, pairs, rivals, orders)
        accuracy = estimate_accuracy(DESIGN, delivery.strata, sample)
        turn = turns(units["left"].to_numpy(), units["right"].to_numpy(), rotation)
        units = units.assign(turn=turn, is_link=sample.is_link[units["stratum"]])
        cards = set((units["card"] + turn).tolist())
        row: dict[str, float] = {"release": number, "asked": len(cards - held)}
        held |= cards
        both = last and last[1].merge(units, "outer", ["left", "right", "turn", "is_link"])
        counts = (
            accuracy.tally.links,
            accuracy.false_links.estimate,
            accuracy.missed_matches.estimate,
        )
        for name, found in accuracy.estimates.items():
            row |= {name: found.estimate, f"{name} low": found.low, f"{name} high": found.high}
            if last:
                weights, errors = (
                    both.filter(like=column).fillna(0).to_numpy(float)
                    for column in ("sampling_weight", "outcome")
                )
                influence = np.where(both["is_link"], *influences(name, *counts))
                two = last[0][name].as_interval(), found.as_interval()
                moved, apart = change(*two, correlation(weights, errors, influence)), change(*two)
                row |= {f"{name} change low": moved.low, f"{name} change high": moved.high}
                row[f"{name} width"] = (moved.high - moved.low) / (apart.high - apart.low)
        rows.append(row)
        last = accuracy.estimates, units
    return rows


def summarise(series: list[Delivery], replicates: int) -> pd.DataFrame:
    """By release: the pairs asked, the worst coverage, each error's bias, and the trend's."""
    audits = pd.DataFrame([row for seed in range(replicates) for row in audit_series(series, seed)])
    truths = pd.DataFrame([delivery.truth for delivery in series])
    true, moved = (
        table.loc[audits["release"]].set_axis(audits.index) for table in (truths, truths.diff())
    )

    def each(figure) -> pd.DataFrame:
        return (
            pd.DataFrame({name: figure(name) for name in MEASURES})
            .groupby(audits["release"])
            .mean()
        )

    def covers(name: str, part: str, value: pd.DataFrame) -> pd.Series:
        return value[name].between(audits[f"{name}{part} low"], audits[f"{name}{part} high"])

    bias = each(lambda name: (1 - audits[name]) / (1 - true[name]) - 1)
    return pd.DataFrame(
        {
            "asked": audits.groupby("release")["asked"].mean(),
            "coverage": each(lambda name: covers(name, "", true)).min(axis=1),
            "bias": bias["f"],
            "bias of precision": bias["precision"],
            "bias of recall": bias["recall"],
            "change coverage": each(lambda name: covers(name, " change", moved)).min(axis=1)[1:],
            "change width": each(lambda name: audits[f"{name} width"])["f"],
        }
    )


def _through_the_pipeline(home: Path, seed: int) -> list[int]:
    settings = {"workspace": home / f"qa{seed}", "design": {"seed": seed}, "predictors": PREDICTORS}
    folders = home / "r0", home / "r1"
    return [
        advance(study_of(one, **settings), truth=one / "truth.csv")["decisions"] for one in folders
    ]


def main(replicates: int) -> None:
    with tempfile.TemporaryDirectory() as home:
        series = deliveries(Path(home), 10)
        print_heading("Seed", "First release's decisions", "Second's", "Share")
        for seed in (1, 2, 3):
            first, second = _through_the_pipeline(Path(home), seed)
            print_row(seed, f"{first:,}", second, f"{second / first:.0%}")
    print_heading(
        *("Release", "Pairs asked", "Coverage", "Bias of 1 - F", "Of 1 - P", "Of 1 - R"),
        *("Change: coverage", "Change: width"),
    )
    for number, (asked, coverage, *rest) in summarise(series, replicates).iterrows():
        biases = (f"{value:+.1%}" for value in rest[:3])
        shares = (f"{value:.1%}" if number else "" for value in rest[3:])
        print_row(number + 1, f"{asked:,.0f}", f"{coverage:.1%}", *biases, *shares)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 400)
