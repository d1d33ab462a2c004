import numpy as np
import pytest

from linkqa.predictors.rates import FLOOR_SHARE, stratum_keys, with_floor
from linkqa.sampling.strata import Stratum


def bands(count, group="scored"):
    return [Stratum("link", f"{group} {band + 1}", 100, group) for band in range(count)]


def test_a_band_keeps_its_key_when_a_larger_release_adds_one_at_the_risky_end():
    exact = Stratum("link", "exact", 100)
    assert stratum_keys([*bands(4), exact])[1:] == stratum_keys([*bands(3), exact])


def test_twins_share_a_key_and_no_other_strata_do():
    twins = [Stratum("link", "exact", 50, twin=twin) for twin in (0, 1)]
    keys = stratum_keys([*bands(2), *bands(2, "rule"), *twins, Stratum("non_link", "exact", 9)])
    assert keys[4] == keys[5]
    assert len(set(keys)) == 6


@pytest.mark.parametrize("seed", range(5))
def test_the_floor_leaves_no_stratum_clean_and_adds_few_errors(seed):
    rng = np.random.default_rng(seed)
    population = rng.integers(30, 10**6, 12).astype(float)
    rates = rng.uniform(0, 0.9, 12) * (rng.random(12) < seed / 5)
    floored = with_floor(rates, population)
    assert (floored > 0).all()
    assert (floored >= rates).all()
    assert (floored - rates) @ population <= FLOOR_SHARE * max(rates @ population, 1) + 1e-9
