"""ER-Evaluation's estimates from uniform samples of records, for benchmarks.entities.

    python benchmarks/entities_peer.py RECORDS.csv SIZE REPLICATES

ER-Evaluation is under the AGPL and is no dependency, so this runs in an interpreter of its own.
RECORDS.csv has each record's `cluster` and `person`. A row of CSV is printed for each replicate.

A uniform sample of records draws persons in proportion to their size. Left unweighted, they give
B-cubed as a mean over records, which is what linkqa estimates. The count of persons is the number
of records over the estimated mean size of a person.
"""

import sys

import numpy as np
import pandas as pd
from er_evaluation import estimators


def main(path: str, size: int, replicates: int) -> None:
    records, rng = pd.read_csv(path), np.random.default_rng(0)
    sizes = records["person"].value_counts()
    print("bcubed_precision,bcubed_recall,count")
    for _ in range(replicates):
        times = records["person"].sample(size, random_state=rng).value_counts()
        settled = records[records["person"].isin(times.index)]
        touched = records.loc[records["cluster"].isin(settled["cluster"]), "cluster"]
        sample = settled["person"]
        precision, _ = estimators.b_cubed_precision_estimator(touched, sample, times)
        recall, _ = estimators.b_cubed_recall_estimator(touched, sample, times)
        weights = times / sizes[times.index]
        mean_size, _ = estimators.avg_cluster_size_estimator(sample, weights, touched)
        print(precision, recall, len(records) / mean_size, sep=",")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
