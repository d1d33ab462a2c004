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
from er_evaluation import record_error_table
from er_evaluation.estimators import avg_cluster_size_estimator, from_table


def main(path: str, size: int, replicates: int) -> None:
    records, rng = pd.read_csv(path), np.random.default_rng(0)
    sizes = records["person"].value_counts()
    errors = record_error_table(records["cluster"], records["person"])
    print("bcubed_precision,bcubed_recall,count")
    for _ in range(replicates):
        times = records["person"].sample(size, random_state=rng).value_counts()
        settled = records[records["person"].isin(times.index)]
        table = errors[errors["reference"].isin(times.index)]
        precision, _ = from_table.b_cubed_precision_estimator_from_table(table, times)
        recall, _ = from_table.b_cubed_recall_estimator_from_table(table, times)
        weights = times / sizes[times.index]
        mean_size, _ = avg_cluster_size_estimator(settled["person"], weights, settled["cluster"])
        print(precision, recall, len(records) / mean_size, sep=",")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
