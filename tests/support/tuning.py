"""Linkages whose linker takes a last step, with what a census of them reports."""

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import DisjointSet

IDS = ["unique_id_l", "unique_id_r"]
CLUSTER_INPUTS = {"pairs": "pairs.parquet", "clusters": "clusters.parquet", "left": "left.csv"}
CENSUS = {"budget": 10**5, "target_cv": None, "search_records": 10**4, "search_misses": 0}


def resolve(pairs, step, threshold):
    """The links that a linker makes of scored pairs."""
    reach = pairs[pairs["match_weight"] >= threshold].sort_values("match_weight", ascending=False)
    if step == "best_of_both":
        return reach[~reach.duplicated(IDS[0]) & ~reach.duplicated(IDS[1])]
    taken, kept = set(), []
    for ends in reach[IDS].itertuples(index=False):
        kept.append(step is None or taken.isdisjoint(ends))
        taken.update(ends if kept[-1] else ())
    return reach[np.array(kept, bool)]


def components(pairs, records, threshold):
    """Each record's cluster."""
    clusters = DisjointSet(records)
    for pair in pairs.loc[pairs["match_weight"] >= threshold, IDS].itertuples(index=False):
        clusters.merge(*pair)
    return [clusters[record] for record in records]


def write_clusters(folder, *, persons=150, threshold=0, sources=None, seed=0):
    """A dedupe that is clustered at a threshold. Blocking loses one match in five.

    With `sources`, no pair lies within one. Returns the records with each one's `person`.
    """
    rng = np.random.default_rng(seed)
    person = np.repeat(np.arange(persons), rng.integers(1, 5, persons))
    names = np.array(["".join(name) for name in rng.choice(list("abdeiklmnorstu"), (persons, 8))])
    records = pd.DataFrame({"unique_id": [f"r{n:04d}" for n in range(len(person))]})
    records = records.assign(name=names[person], year=1900 + person % 90, person=person)
    if sources:
        records["source_dataset"] = rng.choice(list(sources), len(records))
    both = records.merge(records, how="cross", suffixes=("_l", "_r"))
    both = both[both[IDS[0]] < both[IDS[1]]]
    sided = ["source_dataset_l", "source_dataset_r"] if sources else []
    if sources:
        both = both[both[sided[0]] != both[sided[1]]]
    is_match = both["person_l"] == both["person_r"]
    pairs = both[[*IDS, *sided]].assign(
        match_weight=np.where(is_match, 6, -7) + rng.normal(0, 3.5, len(both))
    )
    pairs = pairs[rng.random(len(both)) < np.where(is_match, 0.8, 2.5 / len(records))]
    pairs.to_parquet(folder / "pairs.parquet")
    both.loc[is_match, [*IDS, *sided]].to_csv(folder / "truth.csv", index=False)
    records.drop(columns="person").to_csv(folder / "left.csv", index=False)
    clusters = records.filter(["unique_id", "source_dataset"])
    clusters["cluster_id"] = components(pairs, records["unique_id"], threshold)
    clusters.to_parquet(folder / "clusters.parquet")
    return records
