"""A corrected Cox fit beside statsmodels' uncorrected one, in CPU seconds.

    python -m benchmarks.analyses_speed [RECORDS ...]

linkqa's time is for all that a release does with the joined table: the signed rows, the formula,
the naive and corrected fits, and the check for small groups. statsmodels is given arrays, and is
timed only at the first size. Its time grows with the distinct times, so these are whole days.
"""

import sys
import time

import numpy as np
from statsmodels.duration.hazard_regression import PHReg

from benchmarks.analyses_made_up import SURVIVAL, as_release, audit, cohort
from benchmarks.sampling_runs import print_heading, print_row

_TIMES = ["years_r", "true_years", "followed_l"]


def seconds(work, *arguments) -> float:
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def main(*sizes: int) -> None:
    sizes = sizes or (1_000_000, 3_000_000, 10_000_000)
    print_heading("Records", "Times", "linkqa", "ns over n log2 n", "statsmodels")
    for size in sizes:
        for in_days in (True, False):
            rng = np.random.default_rng(0)
            people = cohort(rng, size=size)
            if in_days:
                people[_TIMES] = np.ceil(people[_TIMES] * 365.25)
            ours = seconds(
                as_release, *audit(people, rng, links=1500, searches=400), SURVIVAL, "cox"
            )
            theirs = ""
            if in_days and size == sizes[0]:
                x = np.column_stack([people["group_l"] == "b", people["age_l"]])
                days, event = people["years_r"].fillna(people["followed_l"]), people["linked"]
                given = (days.to_numpy(), x, event.to_numpy())
                theirs = f"{seconds(lambda *arrays: PHReg(*arrays).fit(), *given):.1f}"
            growth = f"{1e9 * ours / (size * np.log2(size)):.0f}"
            print_row(
                f"{size:,}", "days" if in_days else "all distinct", f"{ours:.1f}", growth, theirs
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
