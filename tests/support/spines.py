"""Small spines whose persons are known, and the true values of their entity measures."""

from itertools import combinations

import numpy as np
import pandas as pd

from tests.support.frames import make_study


def true_values(cluster, person):
    """The measures by their textbook definitions, from a label of each kind for every record."""
    table = pd.DataFrame({"cluster": np.asarray(cluster), "person": np.asarray(person)})
    both = table.groupby(["cluster", "person"]).transform("size")
    in_cluster, in_person = (table.groupby(name).transform("size") for name in table)
    return {
        "bcubed_precision": (both / in_cluster).mean(),
        "bcubed_recall": (both / in_person).mean(),
        "count": table["person"].nunique(),
        "split": (table.groupby("person")["cluster"].nunique() > 1).sum(),
        "merged": (table.groupby("cluster")["person"].nunique() > 1).sum(),
        "exact": table["cluster"][(both == in_cluster) & (both == in_person)].nunique(),
    }


def estimated(status):
    """The same measures, as a status gives them."""
    found = status["estimates"] | status["entities"]
    return {name: found[name] for name in true_values([0], [0])}


def spine(persons=60, *, sources=3, most=4, errors=0.15, seed=0):
    """Records with their `person`, and a `cluster_id` in which some are split off or merged."""
    rng = np.random.default_rng(seed)
    person = np.repeat(np.arange(persons), rng.integers(1, most + 1, persons))
    words = ["".join(rng.choice(list("abcdefghilmnoprstu"), 7)) for _ in range(2 * persons)]
    merged = np.where(
        rng.random(persons) < errors, rng.integers(0, persons, persons), range(persons)
    )
    strays = rng.random(len(person)) < errors / 2
    return pd.DataFrame(
        {
            "unique_id": [f"r{number:04d}" for number in rng.permutation(len(person))],
            "source_dataset": rng.choice([f"file{n}" for n in range(sources)], len(person)),
            "forename": [words[one] for one in person],
            "surname": [words[persons + one] for one in person],
            "person": person,
            "cluster_id": np.where(strays, persons + np.arange(len(person)), merged[person]),
        }
    )


def pairs_within(records, group, *, across=False):
    """Every two records of a group, with the first source by name on the left."""
    ordered = records.sort_values(["source_dataset", "unique_id"])
    rows = [
        (*one, *other)
        for _, members in ordered.groupby(group)
        for one, other in combinations(members[["unique_id", "source_dataset"]].to_numpy(), 2)
        if not across or one[1] != other[1]
    ]
    columns = [f"{name}_{end}" for end in "lr" for name in ("unique_id", "source_dataset")]
    return pd.DataFrame(rows, columns=columns)


def spine_study(folder, records, *, linkage="dedupe", inputs=None, design=None, **settings):
    """A study of a spine's clusters, and the path of its truth. By default all are settled."""
    fields = records.drop(columns=["person", "cluster_id"])
    given = {"clusters": records[["unique_id", "source_dataset", "cluster_id"]], "left": fields}
    given = {role: one for role, one in (given | (inputs or {})).items() if one is not None}
    design = {"seed": 1, "search_records": len(records)} | (design or {})
    study = make_study(folder, given, linkage=linkage, design=design, **settings)
    truth = pairs_within(records, "person", across="right" in given)
    truth.to_csv(folder / "truth.csv", index=False)
    return study, folder / "truth.csv"
