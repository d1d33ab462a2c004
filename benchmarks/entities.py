"""The entity measures over repeated audits, with simulated answers.

    LINKQA_TEST_DATA=... python -m benchmarks.entities [LINKAGE ...] [--peer PYTHON]

Each linkage's frame is drawn once and every record is settled, which must give the true values.
Each replicate then draws its records afresh. The mean squared errors are set against uniform
sampling of as many records: with --peer, against ER-Evaluation in that interpreter, and otherwise
against the exact variance of the same estimators.
"""

import argparse
import io
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, csgraph
from scipy.stats import gmean

from benchmarks.sampling_runs import print_heading, print_row
from linkqa.estimation.entities import EntityAccuracy, estimate_entities
from linkqa.estimation.estimate import Estimate
from linkqa.frame.members import CLUSTERS, settled_persons
from linkqa.frame.proposals import propose
from linkqa.sampling.records import allocate_records
from tests.support.frames import make_study
from tests.support.search import Census, search_everything
from tests.support.spines import true_values

LINKAGES = {
    "rldata10000_dedupe": "dedupe",
    "musicbrainz_5_sources": "across_sources",
    "historical_dedupe": "dedupe",
}
HELD_OUT = "fake_1000"
COMPARED = ("bcubed_precision", "bcubed_recall", "count")
LISTS = 300


def components(size: int, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    graph = coo_array((np.ones(len(left)), (left, right)), shape=(size, size))
    return csgraph.connected_components(graph, directed=False)[1]


def held_out(data: Path, work: Path) -> Path:
    """Splink's fake_1000 as a shared linkage is laid out. No constant was chosen on it."""
    pairs = pd.read_csv(data / "other" / "splink4_fake1000_predict.csv")
    fields = ["unique_id", "first_name", "surname", "dob", "city", "email", "cluster"]
    ends = [pairs[[f"{name}_{end}" for name in fields]].set_axis(fields, axis=1) for end in "lr"]
    records = pd.concat(ends).drop_duplicates("unique_id")
    linked, ids = pairs[pairs["match_probability"] >= 0.5], pd.Index(records["unique_id"])
    labels = components(len(ids), *(ids.get_indexer(linked[f"unique_id_{end}"]) for end in "lr"))
    records[["unique_id"]].assign(cluster_id=labels).to_parquet(work / "clusters.parquet")
    records.drop(columns="cluster").to_csv(work / "left.csv", index=False)
    pairs[["unique_id_l", "unique_id_r", "match_weight"]].to_parquet(work / "pairs.parquet")
    truth = records.merge(records, on="cluster", suffixes=("_l", "_r"))
    truth = truth.query("unique_id_l < unique_id_r")[["unique_id_l", "unique_id_r"]]
    truth.set_axis(["id_l", "id_r"], axis=1).to_csv(work / "truth.csv", index=False)
    return work


def labelled(folder: Path) -> pd.DataFrame:
    """Each record's `cluster` and `person`, read without linkqa."""
    clusters = pd.read_parquet(folder / "clusters.parquet")
    ids, truth = (
        pd.Index(clusters["unique_id"].astype(str)),
        pd.read_csv(folder / "truth.csv", dtype=str),
    )
    person = components(len(ids), ids.get_indexer(truth["id_l"]), ids.get_indexer(truth["id_r"]))
    return pd.DataFrame({"cluster": pd.factorize(clusters["cluster_id"])[0], "person": person})


def with_shares(truth: dict[str, float], clusters: int) -> dict[str, float]:
    return truth | {
        "exact_clusters": truth["exact"] / clusters,
        "whole_persons": 1 - truth["split"] / truth["count"],
        "pure_clusters": 1 - truth["merged"] / clusters,
        "person_count": 1 - abs(clusters / truth["count"] - 1),
    }


def by_name(found: EntityAccuracy) -> dict[str, Estimate]:
    totals = {name: getattr(found, name) for name in ("count", "split", "merged", "exact")}
    return dict(found.measures) | totals


class Audits:
    """A linkage whose every record has been settled."""

    def __init__(self, census: Census) -> None:
        self.strata, self.sizes = census.frame.search_plan().strata, census.frame.clusters
        across = census.study.linkage.across_sources
        settled = settled_persons(
            census.frame.folder, census.answers, across_sources=across, complete=True
        )
        self.persons = [[] for _ in self.strata]
        for _, person in settled:
            self.persons[person[0].stratum].append(person)

    def audit(self, size: int, rng: np.random.Generator) -> dict[str, Estimate]:
        drawn = [
            persons[place]
            for persons, taken in zip(
                self.persons, allocate_records(self.strata, size), strict=True
            )
            for place in rng.choice(len(persons), taken, replace=False)
        ]
        records, clusters = self.sizes.records, self.sizes.clusters
        return by_name(estimate_entities(self.strata, drawn, records=records, clusters=clusters))


def uniform_errors(records: pd.DataFrame, size: int) -> pd.Series:
    """The exact variances of means over a uniform sample of records, each with its person."""
    both = records.groupby(["cluster", "person"]).transform("size")
    cluster, person = (records.groupby(name).transform("size") for name in ("cluster", "person"))
    values = pd.DataFrame(
        dict(zip(COMPARED, [both / cluster, both / person, len(records) / person], strict=True))
    )
    return values.groupby(records["person"]).transform("mean").var() * (1 / size - 1 / len(records))


def peer_errors(records: pd.DataFrame, work: Path, arguments: argparse.Namespace) -> pd.Series:
    records.to_csv(work / "labelled.csv", index=False)
    script = Path(__file__).with_name("entities_peer.py")
    given = [work / "labelled.csv", str(arguments.records), str(arguments.replicates)]
    printed = subprocess.run([arguments.peer, script, *given], check=True, capture_output=True)
    truth = pd.Series(true_values(records["cluster"], records["person"]))[list(COMPARED)]
    return ((pd.read_csv(io.BytesIO(printed.stdout)) - truth) ** 2).mean()


def listed_shares(census: Census, work: Path, rng: np.random.Generator) -> list[str]:
    """The rows of a list, and the shares of partners in and outside the cluster that it has."""
    cluster = pd.read_parquet(census.frame.folder / CLUSTERS).set_index(["source", "id"])["cluster"]
    cluster = cluster.to_dict()
    apart = [a for a in census.answers if any(cluster[p] != cluster[a.record] for p in a.partners)]
    chosen = [apart[place] for place in rng.permutation(len(apart))[:LISTS]]
    chosen += [census.answers[place] for place in rng.permutation(len(census.answers))[:LISTS]]
    units = census.units[census.units["unit"].isin([answer.unit for answer in chosen])]
    lists = propose(census.study, units, census.frame, work)
    shown = set(zip(lists["unit"], lists["source"], lists["id"], strict=True))
    partners = pd.DataFrame(
        [
            (cluster[p] == cluster[a.record], (a.unit, *p) in shown)
            for a in chosen
            for p in a.partners
        ]
    )
    shares = partners.groupby(0)[1].mean()
    rows = lists.groupby("unit").size()[[answer.unit for answer in chosen[-LISTS:]]]
    return [f"{rows.mean():.0f}", f"{shares[True]:.1%}", f"{shares[False]:.1%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("linkages", nargs="*", default=[*LINKAGES, HELD_OUT], metavar="LINKAGE")
    parser.add_argument("--peer", metavar="PYTHON", help="one that has er-evaluation")
    parser.add_argument("--records", type=int, default=400)
    parser.add_argument("--replicates", type=int, default=1000)
    arguments, data = parser.parse_args(), Path(os.environ["LINKQA_TEST_DATA"]).resolve()
    print_heading("Linkage", "Measure", "True", "Mean", "Mean interval", "Coverage", "MSE ratio")
    ratios, lists = {}, {}
    for name in arguments.linkages:
        rng = np.random.default_rng(0)
        with tempfile.TemporaryDirectory() as temporary:
            work = Path(temporary)
            folder = held_out(data, work) if name == HELD_OUT else data / name
            files = {"pairs": "pairs.parquet", "clusters": "clusters.parquet", "left": "left.csv"}
            inputs = {role: folder / file for role, file in files.items()}
            study = make_study(work, inputs, linkage=LINKAGES.get(name, "dedupe"))
            census = search_everything(study, folder / "truth.csv", work)
            records, audits = labelled(folder), Audits(census)
            lists[name] = listed_shares(census, work, rng)
            uniform = uniform_errors(records, arguments.records)
            if arguments.peer:
                uniform = peer_errors(records, work, arguments)
        truth = true_values(records["cluster"], records["person"])
        truth = with_shares(truth, records["cluster"].nunique())
        for measure, found in audits.audit(len(records), rng).items():
            np.testing.assert_allclose(
                [found.estimate, found.low, found.high], truth[measure], 1e-9
            )
        runs = [audits.audit(arguments.records, rng) for _ in range(arguments.replicates)]
        for measure, true in truth.items():
            value, low, high = np.transpose(
                [(r[measure].estimate, *r[measure].interval()) for r in runs]
            )
            ratio = uniform.get(measure, np.nan) / np.mean((value - true) ** 2)
            ratios[name, measure], form = ratio, "{:,.0f}" if true > 1 else "{:.4f}"
            print_row(
                *(name, measure, form.format(true), form.format(value.mean())),
                f"{form} to {form}".format(low.mean(), high.mean()),
                f"{np.mean((low <= true) & (true <= high)):.1%}",
                "" if np.isnan(ratio) else f"{ratio:.1f}",
            )
    shared = [name for name in arguments.linkages if name in LINKAGES]
    for title, measures in (("B-cubed", COMPARED[:2]), ("the count", COMPARED[2:])) * bool(shared):
        mean = gmean([ratios[name, measure] for name in shared for measure in measures])
        print(f"\nGeometric mean of the MSE ratios for {title}: {mean:.2f}")
    print_heading("Linkage", "Mean rows", "Partners listed: in the cluster", "Outside it")
    for name, row in lists.items():
        print_row(name, *row)


if __name__ == "__main__":
    main()
