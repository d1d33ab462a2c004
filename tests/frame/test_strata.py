import numpy as np
import pandas as pd
import pytest

from linkqa.predictors.model import ErrorModel, Term
from linkqa.predictors.prior import Prior
from linkqa.sampling.bands import Cell, band_edges, band_floors, band_strata
from tests.support.frames import IDS, build, scored_pairs

PAIRS = scored_pairs(500)
INPUTS = {"pairs": PAIRS, "threshold": 0.5}
IS_LINK = PAIRS["match_weight"] >= 0
BY_MARGIN = {"method": "neyman"}
"""The paper's designs take no second opinion."""


def table(*rows):
    return pd.DataFrame(rows, columns=[*IDS, "match_weight"])


def test_margins_follow_the_formula_and_bands_run_from_the_riskiest(tmp_path):
    built = build(tmp_path, INPUTS, design=BY_MARGIN)
    pairs = built.read("reserve")
    odds = (2 ** pairs["weight"]).where(pairs["weight"] >= -7, 0)
    rivals = sum(odds.groupby(pairs[end]).transform("sum") - odds for end in ("id_l", "id_r"))
    assert pairs["margin"].to_numpy() == pytest.approx(
        pairs["weight"] - np.log2(1 + rivals), abs=0.0051
    )

    links = pairs[pairs["side"] == "link"]
    free = ~pairs["id_l"].isin(links["id_l"]) & ~pairs["id_r"].isin(links["id_r"])
    assert free.tolist() == (pairs["rank_group"] == "both records unlinked").tolist()
    assert next(iter(built.sizes("non_link"))).startswith("both records unlinked")
    for (side, _), group in pairs.groupby(["side", "rank_group"]):
        risk = (-group["margin"] if side == "link" else group["margin"]).groupby(group["stratum"])
        assert (risk.min().to_numpy()[:-1] > risk.max().to_numpy()[1:]).all()


def test_a_pair_that_dwarfs_its_rival_does_not_lose_it(tmp_path):
    pairs = table(("a", "x", 55.0), ("a", "y", 10.0), ("b", "z", np.inf), ("c", "z", -np.inf))
    margins = build(tmp_path, {"pairs": pairs, "threshold": 0.5}, design=BY_MARGIN).read("reserve")[
        "margin"
    ]
    assert sorted(margins) == pytest.approx([-160, -45, 55 - np.log2(1025), 80], abs=0.0051)


def test_many_to_many_ranks_by_the_score_alone(tmp_path):
    reserve = build(tmp_path, INPUTS, linkage="many_to_many", design=BY_MARGIN).read("reserve")
    assert reserve["margin"].to_numpy() == pytest.approx(reserve["weight"], abs=0.0051)
    assert set(reserve["rank_group"]) == {""}


def test_a_dedupe_puts_non_links_with_a_linked_neighbour_in_common_first(tmp_path):
    pairs = table(("a", "b", 5), ("c", "b", 5), ("c", "a", -9), ("a", "d", -1), ("d", "e", 5))
    reserve = build(tmp_path, {"pairs": pairs, "threshold": 0.5}, linkage="dedupe").read("reserve")
    assert reserve.query("side == 'non_link'")["id_r"].tolist() == ["c", "d"]


def test_bands_without_ties_have_the_standard_edges():
    risks = np.arange(1000)[::-1]
    floors = band_floors(Cell("", risks, np.ones(1000, int), banded=True), links=0)
    assert [int((risks >= floor).sum()) for floor in floors] == list(band_edges(1000)[:-1])


def test_tied_pairs_stay_in_one_band():
    assert band_floors(Cell("", np.array([7]), np.array([10**6]), banded=True), links=0) == []
    assert band_floors(
        Cell("", np.array([9, 5, 1]), np.array([2, 90, 9000]), banded=True), links=0
    ) == [5]


@pytest.mark.parametrize("size", [400_000, 4_000_000])
def test_the_watched_bands_of_pairs_that_links_own_do_not_grow_with_the_blocking(size):
    cell = Cell("", np.arange(size // 10)[::-1], np.full(size // 10, 10), banded=True, owned=True)
    strata = band_strata("non_link", cell, band_floors(cell, links=6400), group="")
    assert sum(one.population for one in strata if not one.owned) <= 200


def test_the_cut_off_takes_non_links_that_meet_any_rule_and_none_with_a_missing_value(tmp_path):
    built = build(tmp_path, INPUTS, cut_off={"below_probability": 0.001, "differ": ["sex"]})
    differ = (PAIRS["sex_l"] != PAIRS["sex_r"]) & PAIRS[["sex_l", "sex_r"]].notna().all(axis=1)
    cut = ~IS_LINK & (differ | (PAIRS["match_probability"] < 0.001))
    assert (built.frame.cut_off, built.frame.non_links) == (cut.sum(), (~IS_LINK).sum())
    assert {tuple(ids) for _, *ids in built.drawn} == set(
        PAIRS.loc[~cut, IDS].itertuples(index=False)
    )


def test_a_cut_off_may_take_every_non_link(tmp_path):
    built = build(tmp_path, INPUTS, cut_off={"below_weight": 0})
    assert built.frame.cut_off == built.frame.non_links
    assert built.sizes("non_link") == {}


def test_cuts_of_the_score_are_listed_riskiest_first(tmp_path):
    built = build(tmp_path, INPUTS, design={"strata": [{"column": "score", "cuts": [0.01, 0.9]}]})
    counts = pd.cut(PAIRS["match_probability"], [0, 0.01, 0.5, 0.9, 2], right=False).value_counts(
        sort=False
    )
    assert [(each.label, each.population) for each in built.frame.strata] == [
        ("score: 0.01 to under 0.9", counts.iloc[2]),
        ("score: 0.9 or more", counts.iloc[3]),
        ("score: 0.01 to under 0.9", counts.iloc[1]),
        ("score: under 0.01", counts.iloc[0]),
    ]


def test_own_strata_cross_recodes_and_cuts_and_merge_thin_cells_without_naming_them(tmp_path):
    people = [("Hull", 20)] * 40 + [("York", 20)] * 5 + [("York", 70)] * 31 + [("Rare", 20)] * 3
    left = pd.DataFrame([*people, *[(None, 70)] * 30], columns=["town", "age"])
    left["unique_id"] = [f"p{number}" for number in left.index]
    links = pd.DataFrame(dict.fromkeys(IDS, left["unique_id"]))
    strata = [
        {"column": "town", "recode": {"it's north": ["Hull", "York"]}},
        {"column": "age_l", "cuts": [65]},
    ]
    built = build(
        tmp_path, {"links": links, "left": left, "right": left}, design={"strata": strata}
    )
    assert built.sizes("link") == {
        "town: it's north, age_l: under 65": 45,
        "town: it's north, age_l: 65 or more": 31,
        "town: missing, age_l: 65 or more": 30,
        "other categories": 3,
    }


def test_records_that_disagree_are_a_category_and_small_cells_lose_their_labels(tmp_path):
    design = {"strata": ["sex"]}
    shown = build(tmp_path, INPUTS, design=design)
    assert set(shown.sizes("non_link")) == {"sex: F", "sex: M", "sex: conflict", "sex: missing"}
    hidden = build(tmp_path, INPUTS, design=design, report={"minimum_cell": 5000})
    assert hidden.drawn == shown.drawn
    assert "sex" not in str(hidden.frame.as_json()["strata"])


def test_twins_halve_each_stratum_whatever_the_draw_order(tmp_path):
    plain, twins = (build(tmp_path, INPUTS, design={"twins": on}) for on in (False, True))
    strata = twins.frame.strata
    for whole, first, second in zip(plain.frame.strata, strata[::2], strata[1::2], strict=True):
        assert (first.label, first.twin, second.label, second.twin) == (
            whole.label,
            0,
            whole.label,
            1,
        )
        assert first.population + second.population == whole.population
    both = plain.read("reserve").merge(twins.read("reserve"), on=["id_l", "id_r"])
    assert (both["stratum_y"] // 2 == both["stratum_x"]).all()
    assert (both.query("position_x < 20")["stratum_y"] % 2).mean() == pytest.approx(0.5, abs=0.1)


SEX = Term(
    name="sex", kind="category", columns=["covariate:sex_l"], values=["F"], effects=[1, 0, 0]
)
WOMEN_ARE_RISKY = ErrorModel(intercept=-3.0, terms=[SEX], split=0.5)


@pytest.mark.parametrize("inputs", [INPUTS, {"links": PAIRS[[*IDS, "sex_l", "sex_r"]]}])
def test_classes_of_predicted_risk_split_scored_and_unscored_pairs(tmp_path, inputs):
    prior = Prior(models={"link": WOMEN_ARE_RISKY, "non_link": WOMEN_ARE_RISKY})
    built = build(tmp_path, inputs, prior=prior, predictors={"columns": ["sex"]})
    reserve = built.read("reserve")
    classed = ["higher risk" in built.frame.strata[number].label for number in reserve["stratum"]]
    assert classed == (reserve["covariate:sex_l"] == "F").tolist()
    assert classed[0]


def test_domain_sizes_count_every_pair_of_each_stratum(tmp_path):
    pairs = PAIRS.drop(columns="match_weight").round(1)
    built = build(tmp_path, INPUTS | {"pairs": pairs}, report={"subgroups": ["sex"]})
    reserve, domains = built.read("reserve"), built.read("domains")
    assert set(domains["variable"]) == {"pass", "match_key", "score", "sex"}
    for variable, sizes in domains.groupby("variable"):
        counted = reserve.groupby([f"domain:{variable}", "stratum"]).size()
        assert sizes.set_index(["category", "stratum"])["size"].to_dict() == counted.to_dict()
    edges = reserve.query("probability == 0.9")["domain:score"].astype(float)
    assert edges.to_numpy() == pytest.approx(np.log2(9))


@pytest.mark.parametrize("name", ["source", "Row", "blank"])
def test_a_field_may_have_a_name_that_the_frame_uses_itself(tmp_path, name):
    left = pd.DataFrame({"unique_id": ["a", "b", "c"], name: ["web", "post", "web"]})
    links = pd.DataFrame(dict.fromkeys(IDS, left["unique_id"]))
    inputs = {"links": links, "left": left, "right": left}
    reserve = build(tmp_path, inputs, report={"subgroups": [name]}).read("reserve")
    assert reserve.sort_values("id_l")[f"domain:{name}"].tolist() == left[name].tolist()
