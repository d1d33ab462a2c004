"""How long a clerk's search of five million records takes.

    python -m benchmarks.search_box [RECORDS]

Each search does what the page's server does for a request: it looks the text up as an id, and then
as words. The partner of each sought record has moved house, and its surname is spelt otherwise.
"""

import resource
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.search import write_files
from linkqa.frame.finder import PAGE, Finder, open_finder
from linkqa.study.load import load_study
from tests.support.linkage import write_study
from tests.support.search import draw_frame

RECORDS, SOUGHT, LIMIT_MS = 5_000_000, 25, 300
TYPED = {
    "surname": "{surname}",
    "both names": "{first_name} {surname}",
    "date of birth": "{born}",
    "sex": "{sex}",
    "every field": "{first_name} {middle_name} {surname} {sex} {born} {address} {town} {postcode}",
    "more proposals": "",
}


def time_searches(finder: Finder, sought: pd.DataFrame) -> None:
    timings = defaultdict(list)
    for record_id, record in sought.to_dict("index").items():
        for name, pattern in TYPED.items():
            text, wall, cpu = pattern.format(**record), time.perf_counter(), time.process_time()
            if text:
                hits = [*finder.named([text])[text], *finder.search(text, record, most=PAGE)]
            else:
                hits = finder.like([record], most=PAGE)
            cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
            timings[name].append((1000 * cpu, 1000 * wall, record_id in [h["id"] for h in hits]))
    for name, rows in timings.items():
        cpu, wall, found = np.transpose(rows)
        print(
            f"{name}: CPU median {np.median(cpu):.0f} ms, longest {cpu.max():.0f} "
            f"(limit {LIMIT_MS}); elapsed median {np.median(wall):.0f}, longest {wall.max():.0f}; "
            f"partner shown for {found.sum():.0f} of {len(found)}"
        )


def main(size: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_files(folder, size)
        inputs = {"links": "links.csv", "left": "left.csv", "right": "right.csv"}
        study = load_study(write_study(folder, inputs=inputs))
        frame, _ = draw_frame(study, folder)
        cpu, before = time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_oublock
        finder = open_finder(study, "right", frame, folder)
        written = (resource.getrusage(resource.RUSAGE_SELF).ru_oublock - before) * 512 / 2**30
        print(f"Indexing {size:,}: CPU {time.process_time() - cpu:.0f} s, {written:.1f} GB of disk")
        sought = pd.read_csv(folder / "left.csv", dtype=str, index_col="unique_id", nrows=SOUGHT)
        time_searches(finder, sought)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else RECORDS)
