import numpy as np

from linkqa.estimation.records import RecordStratum
from linkqa.sampling.records import allocate_records


def test_a_larger_search_extends_a_smaller_one():
    rng = np.random.default_rng(0)
    for _ in range(20):
        strata = [
            RecordStratum(label="", population=n, linked=False, spread=rng.random())
            for n in rng.integers(1, 40, 4)
        ]
        whole = [stratum.population for stratum in strata]
        sizes = np.array([allocate_records(strata, size) for size in range(sum(whole) + 2)])
        assert (np.diff(sizes, axis=0) >= 0).all()
        assert list(sizes.sum(axis=1)) == [*range(sum(whole) + 1), sum(whole)]
        assert (list(sizes[4]), list(sizes[-1])) == ([1] * 4, whole)
