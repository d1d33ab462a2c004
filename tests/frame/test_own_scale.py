"""A score that is neither a probability nor log odds keeps its own scale."""

import numpy as np
import pytest

from linkqa.core.errors import InputError
from linkqa.frame.model import Frame
from tests.support.frames import IDS, build, build_frame, scored_pairs

PAIRS = scored_pairs(300)
WEIGHT = PAIRS["match_weight"]
SCALES = {
    "similarity": lambda weight: 0.5 + weight / 50,
    "percent": lambda weight: 75 + weight,
    "thousands": lambda weight: 5000 + 100 * weight,
    "negative": lambda weight: weight - 500,
    "skewed": np.exp,
}


def on_scale(folder, scale, *, column="score", limit="score_threshold", **settings):
    pairs = PAIRS[IDS].assign(similarity=SCALES[scale](WEIGHT))
    inputs = {"pairs": pairs, limit: float(SCALES[scale](0))}
    return build(folder, inputs, columns={column: "similarity"}, **settings)


@pytest.fixture(scope="module")
def percent(tmp_path_factory):
    return on_scale(tmp_path_factory.mktemp("percent"), "percent")


@pytest.mark.parametrize("scale", sorted(SCALES.keys() - {"percent"}))
def test_every_scale_gives_the_same_strata_and_draw(tmp_path, percent, scale):
    built = on_scale(tmp_path, scale)
    assert built.frame.links == (WEIGHT >= 0).sum()
    assert (built.frame.strata, built.drawn) == (percent.frame.strata, percent.drawn)


def test_the_riskiest_band_holds_the_scores_nearest_the_threshold(tmp_path):
    built = on_scale(tmp_path, "thousands", design={"strata": ["score"]})
    reserve = built.read("reserve")
    assert reserve["probability"].isna().all()
    for side, sign in (("link", 1), ("non_link", -1)):
        here = reserve[reserve["side"] == side]
        bands = (sign * here["weight"]).groupby(here["stratum"]).agg(["min", "max"]).to_numpy()
        assert len(bands) > 2
        assert (bands[:-1, 1] < bands[1:, 0]).all()


def test_the_bins_are_round_numbers_and_the_threshold(percent):
    edges = percent.frame.score_edges
    # All but the outer 2% of each side lie between 62 and 90.
    assert edges == sorted([*range(62, 89, 2), 75])
    sizes = percent.read("domains").query("variable == 'score'")
    for edge in edges:
        above = sizes.loc[sizes["category"].astype(float) >= edge, "size"].sum()
        assert above == (edge <= 75 + WEIGHT).sum()


@pytest.mark.parametrize("scale", ["similarity", "thousands", "negative"])
def test_a_score_that_is_named_as_a_weight_is_found_out(tmp_path, percent, scale):
    built = on_scale(tmp_path, scale, column="weight", limit="weight_threshold")
    assert built.frame.score_edges
    assert built.drawn == percent.drawn


def test_log_odds_under_another_name_stay_log_odds(tmp_path):
    inputs = {"pairs": PAIRS[IDS].assign(odds=WEIGHT), "threshold": 0.5}
    assert build(tmp_path, inputs, columns={"weight": "odds"}).frame.score_edges is None


def test_a_probability_is_no_threshold_for_such_a_score(tmp_path):
    with pytest.raises(InputError, match=r"give inputs\.score_threshold on its own scale"):
        on_scale(tmp_path, "similarity", column="weight", limit="threshold")


def test_cuts_and_the_cut_off_are_on_the_same_scale(tmp_path):
    design = {"strata": [{"column": "score", "cuts": [70, 80]}]}
    built = on_scale(tmp_path, "percent", design=design, cut_off={"below_score": 65})
    assert built.frame.cut_off == (WEIGHT < -10).sum()
    assert built.sizes("link")["score: 80 or more"] == (WEIGHT >= 5).sum()


def test_a_release_that_began_without_these_checks_is_drawn_again_without_them(tmp_path):
    built = on_scale(tmp_path, "percent", column="weight", limit="weight_threshold")
    new = ("score_edges", "pairs_cut", "doubts_one_partner")
    old = Frame(**built.frame.model_dump(exclude=set(new)), folder=built.folder)
    again = build_frame(built.study, tmp_path, tmp_path / "again", seed=1, depth=9, first=old)
    assert [getattr(again, name) for name in new] == [None, None, False]
    assert again.strata != built.frame.strata
