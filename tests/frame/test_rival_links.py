import numpy as np
import pytest

from linkqa.frame.engine.rival_links import best_first, best_of_both


def one_by_one(records, priority):
    taken, wins = set(), np.zeros(len(priority), bool)
    for pair in np.argsort(priority)[::-1]:
        ends = {(side, own[pair]) for side, own in enumerate(records)}
        if not ends & taken:
            taken |= ends
            wins[pair] = True
    return wins


@pytest.mark.parametrize("sides", [1, 2])
@pytest.mark.parametrize("seed", range(10))
def test_best_first_links_what_taking_each_pair_in_turn_would(seed, sides):
    rng = np.random.default_rng(seed)
    pairs = rng.integers(0, 400)
    records = list(rng.integers(0, rng.integers(1, 100), (sides, pairs), np.int32))
    priority = rng.permutation(pairs).astype(np.uint64)
    found = best_first(records, priority, best_of_both(records, priority))
    assert (found == one_by_one(records, priority)).all()


def test_a_long_chain_of_rivals_links_every_second_pair():
    steps = np.arange(2001, dtype=np.int32)
    records, priority = [steps // 2, (steps + 1) // 2], steps.astype(np.uint64)
    first = best_of_both(records, priority)
    assert np.flatnonzero(first).tolist() == [2000]
    assert (best_first(records, priority, first) == (steps % 2 == 0)).all()
