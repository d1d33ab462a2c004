from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import stats

from linkqa.core.errors import InputError
from linkqa.frame.engine.fingerprints import hash_texts
from linkqa.frame.engine.order import DEEPEST_LEVEL, digests, draw_numbers, levels, twins
from tests.support.draw_rule import digest
from tests.support.frames import IDS, build, scored_pairs

PAIRS = scored_pairs(800, 5)


def digests_of(seed, lefts, rights):
    return digests(seed, hash_texts(pa.array(lefts)), hash_texts(pa.array(rights)))


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return build(tmp_path_factory.mktemp("whole"), {"pairs": PAIRS, "threshold": 0.5}, seed=7)


def test_each_stratum_is_in_the_documented_order(whole):
    reserve = whole.read("reserve")
    assert len(reserve) == len(PAIRS)
    for number, drawn in reserve.groupby("stratum"):
        pairs = list(zip(drawn["id_l"], drawn["id_r"], strict=True))
        assert pairs == sorted(pairs, key=lambda pair: digest(7, *pair))
        assert drawn["position"].tolist() == list(range(whole.frame.strata[number].population))


def test_the_rule_is_pinned_to_its_version(whole):
    assert (whole.frame.draw_version, digest(7, "Zoë", "007")) == (4, 0x239D806AB47B2C5E)


def test_a_rule_from_a_later_version_is_refused(tmp_path):
    with pytest.raises(InputError, match="newer rule"):
        build(tmp_path, {"pairs": PAIRS, "threshold": 0.5}, draw_version=5)


@pytest.mark.parametrize("depth", [1, 50])
def test_a_shallow_reserve_is_the_start_of_a_deep_one(tmp_path, whole, depth):
    shallow = build(tmp_path, {"pairs": PAIRS, "threshold": 0.5}, seed=7, depth=depth)
    expected = whole.read("reserve").query("position < @depth").reset_index(drop=True)
    pd.testing.assert_frame_equal(shallow.read("reserve"), expected)


def test_threads_and_row_order_change_nothing(tmp_path, whole):
    path = tmp_path / "pairs.parquet"
    PAIRS.sample(frac=1, random_state=0).to_parquet(path, row_group_size=300)
    built = build(tmp_path, {"pairs": path, "threshold": 0.5}, seed=7, resources={"threads": 4})
    assert built.frame.as_json() == whole.frame.as_json()
    for table in ("reserve", "domains", "fields", "links"):
        pd.testing.assert_frame_equal(built.read(table), whole.read(table), check_exact=True)


def test_the_order_of_a_dedupes_pair_changes_nothing(tmp_path):
    flip = np.arange(len(PAIRS)) % 3 == 0
    other = {name: name[:-1] + "lr"[name[-1] == "l"] for name in (*IDS, "sex_l", "sex_r")}
    flipped = pd.concat([PAIRS[~flip], PAIRS[flip].rename(columns=other)])
    settings = {"linkage": "dedupe", "report": {"subgroups": ["sex"]}}
    links = PAIRS.loc[PAIRS["match_weight"] > 0, IDS]
    plain, mixed = (
        build(tmp_path, {"pairs": p, "links": links}, **settings) for p in (PAIRS, flipped)
    )
    for table in ("reserve", "fields", "domains"):
        pd.testing.assert_frame_equal(plain.read(table), mixed.read(table))


def test_another_seed_keeps_the_strata_and_draws_independently(tmp_path, whole):
    other = build(tmp_path, {"pairs": PAIRS, "threshold": 0.5}, seed=8)
    assert other.frame.strata == whole.frame.strata
    both = whole.read("reserve").merge(other.read("reserve"), on=["stratum", "id_l", "id_r"])
    largest = both[both["stratum"] == both["stratum"].mode()[0]]
    for unrelated in ("position_y", "margin_x", "id_l"):
        assert stats.spearmanr(largest["position_x"], largest[unrelated].rank()).pvalue > 0.001


@pytest.mark.parametrize("ids", ["ab", ["C0000000001", "C0000000002"]])
def test_every_order_of_pairs_that_share_records_is_equally_likely(ids):
    """The four pairs of two records with themselves, over 6,000 seeds."""
    lefts, rights = zip(*[(left, right) for left in ids for right in ids], strict=True)
    orders = Counter(tuple(digests_of(seed, lefts, rights).argsort()) for seed in range(6000))
    assert len(orders) == 24
    assert stats.chisquare(list(orders.values())).pvalue > 0.001


def test_samples_of_consecutive_ids_vary_over_consecutive_seeds_as_random_samples_do():
    """How many of a sample of 200 are one record's pairs, and how many are in the next sample."""
    lefts, rights = (
        hash_texts(pa.array(numbers.astype(str))) for numbers in np.divmod(np.arange(2000), 200)
    )
    drawn = [digests(seed, lefts, rights).argsort()[:200] for seed in range(2001)]
    of_one_record = [(sample < 200).sum() for sample in drawn]
    again = [len(np.intersect1d(*samples)) for samples in pairwise(drawn)]
    law, edges = stats.hypergeom(2000, 200, 200), [-1, *range(12, 29, 2), 200]
    for counts in (of_one_record, again):
        found, _ = np.histogram(counts, np.add(edges, 0.5))
        assert stats.chisquare(found, np.diff(law.cdf(edges)) * len(counts)).pvalue > 0.001


def test_levels_count_leading_zero_bits_and_twins_ignore_them():
    numbers = [digest(1, str(number), "") for number in range(2000)]
    numbers += [(1 << bits) - less for bits in range(64) for less in (0, 1)]
    found = np.array(numbers, np.uint64)
    assert levels(found).tolist() == [min(64 - n.bit_length(), DEEPEST_LEVEL) for n in numbers]
    assert twins(found).tolist() == [number % 2 == 1 for number in numbers]


def test_numbers_are_drawn_without_replacement_and_a_longer_draw_extends_a_shorter():
    assert sorted(draw_numbers(3, 40, 99)) == list(range(40))
    assert draw_numbers(3, 10**12, 500)[:20] == draw_numbers(3, 10**12, 20)
    assert stats.kstest(np.array(draw_numbers(3, 10**12, 500)) / 1e12, "uniform").pvalue > 0.001
