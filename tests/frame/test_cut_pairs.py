"""A file of pairs that was cut at a threshold is told from a whole one."""

import pytest

from tests.support.frames import IDS, build, scored_pairs

PAIRS = scored_pairs(300)
PROBABILITY = PAIRS["match_probability"]


def sign(folder, pairs, *, columns=None, **inputs):
    return build(folder, {"pairs": pairs, **inputs}, columns=columns or {}).frame.pairs_cut


@pytest.mark.parametrize(
    ("cut", "expected"),
    [(0, None), (0.0001, "no_low_scores"), (0.2, "no_low_scores"), (0.5, "no_non_links")],
)
def test_a_cut_is_found_at_and_below_the_threshold(tmp_path, cut, expected):
    assert sign(tmp_path, PAIRS[cut <= PROBABILITY], threshold=0.5) == expected


@pytest.mark.parametrize(("cut", "expected"), [(0.02, None), (0.1, "no_low_scores")])
def test_a_few_pairs_from_another_linker_need_not_reach_as_low(tmp_path, cut, expected):
    pairs = PAIRS.loc[cut <= PROBABILITY, [*IDS, "match_probability"]].head(150)
    assert sign(tmp_path, pairs, threshold=0.5) == expected


@pytest.mark.parametrize(("cut", "expected"), [(0, None), (0.5, "few_non_links")])
def test_on_its_own_scale_a_cut_leaves_only_the_pairs_that_lost(tmp_path, cut, expected):
    pairs = PAIRS[IDS].assign(similarity=75 + PAIRS["match_weight"])
    best = pairs[PROBABILITY >= 0.5].sort_values("similarity", ascending=False)
    links = best.drop_duplicates(IDS[0])[IDS]
    found = sign(tmp_path, pairs[cut <= PROBABILITY], links=links, columns={"score": "similarity"})
    assert found == expected


@pytest.mark.parametrize(
    ("cut", "stated", "expected"),
    [(0.2, True, None), (0, False, "stated"), (0.5, True, "no_non_links")],
)
def test_the_study_may_say_unless_there_is_no_non_link(tmp_path, cut, stated, expected):
    pairs = PAIRS[cut <= PROBABILITY]
    assert sign(tmp_path, pairs, threshold=0.5, every_candidate=stated) == expected
