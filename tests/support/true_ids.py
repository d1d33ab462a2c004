"""Trusted ids for a linkage with known truth, held by a part of the persons that is not random."""

import numpy as np
import pandas as pd

ID = "nhs_number"


def add_true_ids(folder, out, *, share=0.6, wrong=0.0, seed=0):
    """Write the record files of `folder` into `out`, with an id for `share` of the persons.

    A person whom the linker got right is likelier to have one, as tidy records are. A `wrong`
    share of the ids is replaced: half by another record's id, and half by nobody's.
    """
    rng = np.random.default_rng(seed)
    files = {side: folder / f"{side}.csv" for side in ("left", "right")}
    files = {
        side: pd.read_csv(path, dtype=str, keep_default_na=False)
        for side, path in files.items()
        if path.exists()
    }
    partners_in = list(files)[-1]
    truth = pd.read_csv(folder / "truth.csv", dtype=str).iloc[:, :2].to_numpy().tolist()
    links = pd.read_csv(folder / "links.csv", dtype=str)[["unique_id_l", "unique_id_r"]]
    person = {(side, id_): (side, id_) for side in files for id_ in files[side]["unique_id"]}
    for left, right in sorted(truth):
        person[partners_in, right] = person["left", left]
    errors = {*map(tuple, truth)} ^ {*links.itertuples(index=False, name=None)}
    untidy = {
        person[end] for pair in errors for end in zip(("left", partners_in), pair, strict=True)
    }
    persons = sorted(set(person.values()))
    luck = rng.random(len(persons)) + 0.25 * np.array([one in untidy for one in persons])
    holders = np.argsort(luck)[: round(share * len(persons))]
    numbers = {persons[one]: f"{4_000_000_001 + 7 * one}" for one in holders}
    out.mkdir(parents=True, exist_ok=True)
    for side, records in files.items():
        ids = np.array([numbers.get(person[side, id_], "") for id_ in records["unique_id"]], object)
        slips = rng.permutation(np.flatnonzero(ids != ""))[: round(wrong * (ids != "").sum())]
        ids[slips[::2]] = rng.choice(list(numbers.values()), len(slips[::2]))
        ids[slips[1::2]] = [f"5{number}" for number in rng.integers(10**8, 10**9, len(slips[1::2]))]
        records.assign(**{ID: ids}).to_csv(out / f"{side}.csv", index=False)
    return out
