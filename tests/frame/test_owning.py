import numpy as np
import pandas as pd
import pytest

from linkqa.core.pairs import RECORD_IS_LINKED
from linkqa.frame.strata import second_opinion
from linkqa.sampling.bands import WATCHED_BANDS
from tests.support.frames import IDS, build, scored_pairs, true_errors_of

PAIRS = scored_pairs(500, 6)
BEST = PAIRS[PAIRS["match_weight"] >= 0].sort_values("match_weight", ascending=False, kind="stable")
LINKS = BEST.drop_duplicates(IDS[0]).drop_duplicates(IDS[1])[IDS]
INPUTS = {"pairs": PAIRS, "links": LINKS}


def owned_pairs(built):
    reserve = built.frame.reserve()
    return reserve[np.array([one.owned for one in built.frame.strata])[reserve["stratum"]]]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return build(tmp_path_factory.mktemp("owning"), INPUTS)


def test_each_owned_pair_follows_the_safest_link_that_rules_it_out(built):
    reserve, owned = built.frame.reserve(), owned_pairs(built)
    links = reserve[reserve["side"] == "link"]
    rivals = built.frame.rivals(links["unit"].tolist())
    ruling = pd.concat(
        owned.merge(links, on=end, suffixes=("", "_link")) for end in ("id_l", "id_r")
    )
    safest = ruling.groupby(["unit"])["margin_link"].max()
    found = rivals.merge(owned, on=["id_l", "id_r"], suffixes=("_rival", ""), validate="1:1")
    assert len(found) == len(owned) == len(rivals) > 1000
    of_owner = links.set_index("unit")["margin"][found["follows"]]
    assert of_owner.tolist() == safest[found["unit"]].tolist()
    assert (rivals.groupby("follows")["margin"].diff().dropna() <= 0).all()


def test_lookalikes_and_the_likeliest_other_rivals_are_drawn_and_call_for_their_link(built):
    reserve, owned = built.frame.reserve(), owned_pairs(built)
    assert owned["weight"].max() < reserve.loc[reserve["side"] == "link", "weight"].quantile(0.025)
    ruled_out = [one.owned for one in built.frame.strata if one.group == "ruled out by a link"]
    assert ruled_out.count(False) == WATCHED_BANDS == ruled_out.index(True)
    drawn = reserve[reserve["rank_group"] == RECORD_IS_LINKED].drop(owned.index)
    called = built.frame.rivals(drawn["unit"].tolist()).set_index("follows").loc[drawn["unit"]]
    assert set(called["side"]) == {"link"}
    shared = [called[end].to_numpy() == drawn[end].to_numpy() for end in ("id_l", "id_r")]
    assert np.any(shared, axis=0).all()


def test_the_order_of_the_rows_changes_no_stratum_and_no_rival(built, tmp_path):
    shuffled = {role: table.sample(frac=1, random_state=0) for role, table in INPUTS.items()}
    again = build(tmp_path, shuffled)
    for name in ("reserve", "rivals", "fields"):
        pd.testing.assert_frame_equal(again.read(name), built.read(name))


def test_clerks_have_the_fields_of_rivals_that_are_outside_the_reserve(tmp_path):
    shallow = build(tmp_path, INPUTS, depth=5)
    rivals = shallow.read("rivals").merge(shallow.read("fields"), validate="m:1")
    assert len(rivals) == len(shallow.read("rivals")) > 0
    assert rivals["field:sex_l"].notna().mean() > 0.7


@pytest.mark.parametrize(
    "settings",
    [{"linkage": "many_to_many"}, {"design": {"method": "neyman"}}, {"draw_version": 3}],
    ids=["many to many", "the paper's design", "an earlier release"],
)
def test_no_link_owns_a_pair_under_other_rules(tmp_path, settings):
    assert owned_pairs(build(tmp_path, INPUTS, **settings)).empty


def test_records_that_the_links_give_several_partners_rule_nothing_out(tmp_path):
    links = BEST.drop_duplicates(IDS[0])[IDS]
    assert links[IDS[1]].duplicated().mean() > 0.03
    owned = owned_pairs(build(tmp_path, {"pairs": PAIRS, "links": links}))
    assert len(owned)
    assert owned["id_l"].isin(links[IDS[0]]).all()


def test_a_simulation_knows_every_match_that_lies_behind_a_false_link(built, tmp_path):
    truth = PAIRS.sample(frac=1, random_state=0).drop_duplicates(IDS[0]).drop_duplicates(IDS[1])
    truth[IDS].to_csv(tmp_path / "truth.csv", index=False)
    errors = true_errors_of(built.study, tmp_path / "truth.csv", tmp_path)
    is_owned = np.array([one.owned for one in built.frame.strata])
    behind = errors.rivals["error"] & is_owned[errors.rivals["stratum"]]
    assert behind.sum() == np.array(errors.strata)[is_owned].sum() > 50


def with_names(rng, *, informative):
    """Record files in which, if they are `informative`, only the true pairs have like names."""
    names = np.array(["".join(word) for word in rng.choice(list("abcdefghijklmnop"), (500, 9))])
    ids = [[f"{number + start:05d}" for number in range(500)] for start in (0, 5000)]
    left = pd.DataFrame({"unique_id": ids[0], "name": names})
    right = pd.DataFrame(
        {"unique_id": ids[1], "NAME": names if informative else np.roll(names, 99)}
    )
    return {"pairs": PAIRS.drop(columns="gamma_sex"), "links": LINKS, "left": left, "right": right}


def errors_in_the_first_band(built):
    links = built.frame.reserve().query("side == 'link'")
    false = links["id_l"].astype(int) + 5000 != links["id_r"].astype(int)
    return false[links["margin"].rank(method="first") <= false.sum()].mean()


@pytest.mark.parametrize("most_pairs", [second_opinion.MOST_PAIRS, 900])
def test_the_records_text_brings_the_false_links_to_the_front(tmp_path, monkeypatch, most_pairs):
    monkeypatch.setattr(second_opinion, "MOST_PAIRS", most_pairs)
    inputs = with_names(np.random.default_rng(0), informative=True)
    helped, plain = (build(tmp_path, inputs, design={"method": m}) for m in ("adaptive", "neyman"))
    assert errors_in_the_first_band(plain) < 0.8 < errors_in_the_first_band(helped)


def test_text_that_says_nothing_leaves_the_margins_as_they_were(tmp_path):
    inputs = with_names(np.random.default_rng(0), informative=False)
    checks = {"columns": {"check_ids": False}}
    both = (build(tmp_path, inputs, design={"method": m}, **checks) for m in ("adaptive", "neyman"))
    first, second = (one.frame.reserve().set_index(["id_l", "id_r"])["margin"] for one in both)
    assert (first - second.clip(-30, 30)).abs().max() < 0.05
