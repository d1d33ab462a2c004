"""How Spark's driver and executors share the pass: python -m benchmarks.scale_spark FOLDER

It starts a cluster of two executors on this machine, and makes the frames of 5M and of 50M pairs.
The difference between the two is the time that grows with the pairs.
"""

import os
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
from pyspark import SparkContext

from benchmarks.scale import CASES, folder_of, write_study
from benchmarks.scale_data import generate
from linkqa.frame.engine.spark import Cluster
from linkqa.study.load import load_study
from tests.support.frames import after_cut_off
from tests.support.spark import local_cluster

EXECUTORS = 2
PAIRS, CORES = 5e9, 50


def seconds(root: Path, name: str, master: str) -> np.ndarray:
    """The time by the clock that the driver works alone, and that it waits for the executors."""
    case, as_usual, waits = CASES[name], Cluster._submit, []
    generate(folder_of(root, case), case.rows)
    study = load_study(write_study(folder_of(root, case), case, resources={"spark": master}))

    def timed(*arguments):
        began = time.perf_counter()
        as_usual(*arguments)
        waits.append(time.perf_counter() - began)

    start = time.perf_counter()
    with patch.object(Cluster, "_submit", timed), after_cut_off(study, root) as builder:
        builder.stratify(1)
        builder.draw(None, depth=study.design.budget)
    driver = time.perf_counter() - start - sum(waits)
    print(f"{name}: driver {driver:.1f} s, executors {sum(waits):.1f} s in {len(waits)} passes")
    return np.array([driver, sum(waits)])


def main(root: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, local_cluster(Path(folder)) as cluster:
        os.environ.update(cluster.environment, PYSPARK_PYTHON=sys.executable)
        with SparkContext(cluster.master) as spark:
            spark.setLogLevel("ERROR")
            _, small, large = (seconds(root, one, cluster.master) for one in ("tiny", "5M", "50M"))
    added = CASES["50M"].rows - CASES["5M"].rows
    driver, executors = small + (large - small) / added * PAIRS * [1, EXECUTORS / CORES]
    print(f"{PAIRS:,.0f} pairs on {CORES} cores:", end=" ")
    print(f"driver {driver / 60:.0f} min, executors {executors / 60:.0f} min")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
