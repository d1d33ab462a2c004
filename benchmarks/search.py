"""The time to propose partners for 200 records from a file of a million.

python -m benchmarks.search [RECORDS]
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from linkqa.frame.proposals import propose
from linkqa.study.load import load_study
from tests.support.linkage import write_study
from tests.support.search import draw_frame, units_of

RECORDS, SEARCHED = 1_000_000, 200
LIMIT_SECONDS = 60


def make_records(size: int, rng: np.random.Generator) -> pd.DataFrame:
    """Persons with eight fields, whose names are as unevenly common as real ones."""
    syllables = [a + b + c for a in "bdfghjklmnprstw" for b in "aeiou" for c in ("", "n", "r", "l")]

    def words(distinct: int) -> pd.Series:
        stock = np.array(["".join(parts) for parts in rng.choice(syllables, (distinct, 3))])
        share = 1 / np.arange(10, distinct + 10)
        return pd.Series(rng.choice(stock, size, p=share / share.sum()))

    def numbers(below: int) -> pd.Series:
        return pd.Series(rng.integers(1, below, size)).astype("str")

    born = np.datetime64("1930-01-01") + rng.integers(0, 33_000, size)
    return pd.DataFrame(
        {
            "unique_id": [f"{number:07d}" for number in range(size)],
            "first_name": words(3000),
            "middle_name": words(3000),
            "surname": words(50_000),
            "sex": rng.choice(["F", "M"], size),
            "born": born.astype("str"),
            "address": numbers(200) + " " + words(20_000) + " road",
            "town": words(1000),
            "postcode": numbers(99_999),
        }
    )


def write_files(folder: Path, size: int) -> None:
    """The left file holds 200 of the right's persons, each moved house and misspelt."""
    rng = np.random.default_rng(0)
    right = make_records(size, rng)
    left, elsewhere = right.head(SEARCHED), right.tail(SEARCHED)
    left = left.assign(surname=left["surname"].str[:-1], address=elsewhere["address"].to_numpy())
    right.to_csv(folder / "right.csv", index=False)
    left.to_csv(folder / "left.csv", index=False)
    (folder / "links.csv").write_text("unique_id_l,unique_id_r\n0000000,0000000\n")


def main(size: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_files(folder, size)
        inputs = {"links": "links.csv", "left": "left.csv", "right": "right.csv"}
        study = load_study(write_study(folder, inputs=inputs))
        frame, _ = draw_frame(study, folder)
        units = units_of(frame, SEARCHED)
        wall, cpu = time.perf_counter(), time.process_time()
        proposals = propose(study, units, frame, folder).merge(units, on="unit")
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{len(units)} records against {size:,}: {wall:.1f} s (limit {LIMIT_SECONDS} s)")
    print(f"CPU {cpu:.1f} s; peak memory {peak:.1f} GB, making the files included")
    print(f"true partner proposed for {(proposals['id'] == proposals['id_l']).sum()}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else RECORDS)
