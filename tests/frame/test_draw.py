import hashlib
from collections import Counter

import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from linkqa.frame.order import digest_sql, draw_numbers, level_sql, twin_sql
from tests.support.frames import IDS, build, scored_pairs

PAIRS = scored_pairs(800, 5)


def digest(seed, id_l, id_r):
    """The rule as docs/strata.md gives it."""
    return hashlib.sha1(f"{seed}\x1e{id_l}\x1e{id_r}".encode()).hexdigest()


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
    assert whole.frame.draw_version == 1
    sql = f"SELECT {digest_sql(7)} FROM (SELECT 'Zoë' AS key_l, '007' AS key_r)"
    assert duckdb.sql(sql).fetchall() == [(digest(7, "Zoë", "007"),)]


@pytest.mark.parametrize("depth", [1, 50])
def test_a_shallow_reserve_is_the_start_of_a_deep_one(tmp_path, whole, depth):
    shallow = build(tmp_path, {"pairs": PAIRS, "threshold": 0.5}, seed=7, depth=depth)
    expected = whole.read("reserve").query("position < @depth").reset_index(drop=True)
    pd.testing.assert_frame_equal(shallow.read("reserve"), expected)


def test_threads_and_row_order_change_nothing(tmp_path, whole):
    path = tmp_path / "pairs.parquet"
    PAIRS.sample(frac=1, random_state=0).to_parquet(path, row_group_size=300)
    built = build(tmp_path, {"pairs": path, "threshold": 0.5}, seed=7, resources={"threads": 4})
    assert built.frame == whole.frame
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


def test_every_subset_of_pairs_that_share_records_is_equally_likely():
    """Two of the six pairs of a 2 by 3 block, over 3,000 seeds."""
    keys = [(left, right) for left in "ab" for right in "xyz"]
    samples = Counter(
        frozenset(sorted(keys, key=lambda pair: digest(seed, *pair))[:2]) for seed in range(3000)
    )
    assert len(samples) == 15
    assert stats.chisquare(list(samples.values())).pvalue > 0.001


def test_levels_count_leading_zero_bits_and_twins_ignore_them():
    digests = [digest(1, number, "") for number in range(2000)]
    digests += [f"{(1 << bits) - less:040x}" for bits in range(129, 160) for less in (0, 1)]
    table = pd.DataFrame({"digest": digests})
    found = duckdb.from_df(table).select(f"{level_sql('digest')}, {twin_sql('digest')}").fetchall()
    assert [level for level, _ in found] == [160 - int(each, 16).bit_length() for each in digests]
    assert [twin for _, twin in found] == [int(each[-1], 16) // 8 for each in digests]


def test_numbers_are_drawn_without_replacement_and_a_longer_draw_extends_a_shorter():
    assert sorted(draw_numbers(3, 40, 99)) == list(range(40))
    assert draw_numbers(3, 10**12, 500)[:20] == draw_numbers(3, 10**12, 20)
    assert stats.kstest(np.array(draw_numbers(3, 10**12, 500)) / 1e12, "uniform").pvalue > 0.001
