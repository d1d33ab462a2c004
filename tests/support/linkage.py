"""A small linkage with known truth, in Splink's column names, and study files for it."""

import numpy as np
import pandas as pd
import yaml

INPUTS = {"pairs": "pairs.parquet", "links": "links.csv", "left": "left.csv", "right": "right.csv"}
SERIES = {"release": None, "inputs": {role: "{release}/" + name for role, name in INPUTS.items()}}
ONE_ROUND_DESIGN = {"method": "neyman", "budget": 200, "rates": {"links": 0.02, "non_links": 0.05}}


def write_linkage(folder, *, persons=400, seed=0, marker=""):
    """Write pairs.parquet, links.csv, left.csv, right.csv and truth.csv.

    Left record i and right record i are one person. `marker` goes into every id and name.
    """
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(seed)
    ids_l = np.array([f"L{marker}{i:05d}" for i in range(persons)])
    ids_r = np.array([f"R{marker}{i:05d}" for i in rng.permutation(persons)])
    letters = rng.choice(list("abdeiklmnorstu"), (persons, 8))
    age = rng.integers(18, 90, persons)
    people = pd.DataFrame(
        {
            "name": [marker + "".join(name).title() for name in letters],
            "sex": rng.choice(["F", "M"], persons),
            "age": age,
        }
    )
    left = people.assign(unique_id=ids_l)
    right = people.assign(unique_id=ids_r, income=(100 + 5 * age + rng.normal(0, 20, persons)))

    # Blocking loses one match in twenty, and gives each record three wrong candidates.
    matched = np.flatnonzero(rng.random(persons) > 0.05)
    first = np.concatenate([matched, np.tile(np.arange(persons), 3)])
    shifts = np.repeat([0, 1, 2, 3], [len(matched), persons, persons, persons])
    second = (first + shifts) % persons
    weight = np.where(shifts == 0, 6, -7) + rng.normal(0, 4, len(first))
    pairs = pd.DataFrame(
        {
            "match_weight": weight,
            "match_probability": 1 / (1 + 2.0**-weight),
            "unique_id_l": ids_l[first],
            "unique_id_r": ids_r[second],
            "sex_l": people["sex"].to_numpy()[first],
            "sex_r": people["sex"].to_numpy()[second],
            "match_key": rng.choice(["0", "1"], len(first)),
        }
    )
    best = pairs[pairs["match_weight"] > 0].sort_values("match_weight", ascending=False)
    links = best.drop_duplicates("unique_id_l").drop_duplicates("unique_id_r")
    links = links.assign(**{"pass": np.where(links["match_weight"] > 8, "exact", "scored")})

    pairs.to_parquet(folder / "pairs.parquet")
    links[["unique_id_l", "unique_id_r", "pass"]].to_csv(folder / "links.csv", index=False)
    for name, records in (("left", left), ("right", right.round(2))):
        records.set_index("unique_id").sort_index().to_csv(folder / f"{name}.csv")
    pd.DataFrame({"id_l": ids_l, "id_r": ids_r}).to_csv(folder / "truth.csv", index=False)
    return folder


def write_study(folder, **settings):
    """Write study.yaml for the files above. A setting of None is left out."""
    folder.mkdir(parents=True, exist_ok=True)
    design = {"seed": 1, "budget": 300, "search_records": 0} | settings.pop("design", {})
    study = {"name": "small", "release": "r1", "inputs": INPUTS, "design": design} | settings
    path = folder / "study.yaml"
    path.write_text(yaml.safe_dump({k: v for k, v in study.items() if v is not None}))
    return path


def shared_inputs(folder):
    """The `inputs` and `linkage` settings for one of the real linkages."""
    inputs = {role: str(folder / name) for role, name in INPUTS.items() if (folder / name).exists()}
    return {"inputs": inputs, "linkage": "one_to_one" if "right" in inputs else "dedupe"}
