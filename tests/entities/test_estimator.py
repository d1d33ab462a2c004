import json
import math
from collections import Counter
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest

from linkqa.estimation.entities import Part, estimate_entities
from linkqa.estimation.records import RecordStratum
from tests.support.spines import spine, true_values


class Population:
    """Records alone are stratum 0, and the others 1."""

    def __init__(self, cluster, person):
        self.truth, cluster, person = (
            true_values(cluster, person),
            *map(np.array, (cluster, person)),
        )
        size = Counter(cluster.tolist())
        self.counts, self.persons = {"records": len(cluster), "clusters": len(size)}, [[], []]
        for own, whose in zip(cluster, person, strict=True):
            held = cluster[person == whose].tolist()
            parts = [
                Part(held.count(c), size[c], int(size[c] > 1)) for c in dict.fromkeys([own, *held])
            ]
            self.persons[parts[0].stratum].append(parts)
        self.strata = [
            RecordStratum(label=str(n), population=len(persons), linked=bool(n), spread=1)
            for n, persons in enumerate(self.persons)
        ]

    def estimate(self, *places, **options):
        drawn = [self.persons[n][place] for n, chosen in enumerate(places) for place in chosen]
        found = estimate_entities(self.strata, drawn, **self.counts, **options)
        return {name: found.measures.get(name) or getattr(found, name) for name in self.truth}


@pytest.fixture(scope="module")
def population():
    records = spine(400, errors=0.08)
    return Population(records["cluster_id"], records["person"])


def test_a_census_of_a_real_dedupe_gives_the_figures_that_come_with_it(linkages):
    folder = linkages / "rldata10000_dedupe"
    facts = json.loads((folder / "facts.json").read_text())["clusters"]
    records = pd.read_parquet(folder / "clusters.parquet").merge(
        pd.read_csv(folder / "truth_clusters.csv"), on="unique_id"
    )
    real = Population(records["cluster_id_x"], records["cluster_id_y"])
    found = real.estimate(*(range(len(persons)) for persons in real.persons))
    names = {
        "bcubed_precision": "b_cubed_precision",
        "bcubed_recall": "b_cubed_recall",
        "count": "true_entities",
        "exact": "exact_clusters",
    }
    for ours, theirs in names.items():
        assert found[ours].interval() == pytest.approx([facts[theirs]] * 2, abs=1e-6)


def test_the_mean_over_every_possible_sample_is_the_truth():
    small = Population(cluster=[*"aaabbccccc", *"defgh"], person=[*"1122233344", *"11456"])
    samples = product(combinations(range(5), 4), combinations(range(10), 8))
    found = [small.estimate(*places) for places in samples]
    for name, true in small.truth.items():
        assert np.mean([one[name].estimate for one in found]) == pytest.approx(true, abs=1e-6)


def test_every_interval_covers(population):
    rng = np.random.default_rng(0)
    sizes = [len(persons) for persons in population.persons]
    runs = [
        population.estimate(*(rng.choice(size, 60, replace=False) for size in sizes))
        for _ in range(200)
    ]
    for name, true in population.truth.items():
        assert np.mean([run[name].low <= true <= run[name].high for run in runs]) >= 0.94


def test_unsure_records_and_missed_partners_only_widen_the_limits(population):
    plain = population.estimate(range(40), range(40))
    unsure = population.estimate(range(40), range(40), unsure=[1] * 10)
    missing = population.estimate(range(40), range(40), misses=0.2)
    assert unsure["merged"].best_case < unsure["merged"].estimate < unsure["merged"].worst_case
    assert unsure["merged"].high > plain["merged"].high
    assert missing["split"].high == pytest.approx(plain["split"].high / 0.8)
    assert missing["count"].low < plain["count"].low
    assert missing["merged"] == plain["merged"]


def test_a_stratum_with_no_answer_leaves_limits_but_no_estimate(population):
    for name, found in population.estimate(range(40), []).items():
        assert math.isnan(found.estimate)
        assert found.low <= population.truth[name] <= found.high < math.inf


def test_more_confidence_gives_wider_limits(population):
    for found in population.estimate(range(40), range(200)).values():
        low, high = found.interval(0.999)
        assert low < found.low < found.high < high
