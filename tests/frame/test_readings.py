"""Values as files really write them give the frame that clean ones give."""

import numpy as np
import pandas as pd
import pytest

from linkqa.core.errors import InputError
from linkqa.frame.preview import read_linked_file
from linkqa.study.load import load_study
from tests.support.frames import IDS, build, links_of, scored_pairs

PAIRS = scored_pairs()
LINKS = links_of(PAIRS)
BY_SEX = {"cut_off": {"differ": ["sex"]}}


def with_field(left, right):
    """Inputs in which the two records of each of 60 persons have these values of `x`."""
    records = {
        side: pd.DataFrame({"unique_id": sorted(set(PAIRS[name])), "x": np.resize(values, 60)})
        for side, name, values in zip(("left", "right"), IDS, (left, right), strict=True)
    }
    return {"pairs": PAIRS, "weight_threshold": 3} | records


def cut_by_x(folder, left, right):
    return build(folder, with_field(left, right), cut_off={"differ": ["x"]}).frame.cut_off


def strata_by_x(folder, values, **variable):
    design = {"strata": [{"column": "x_l"} | variable]}
    return build(folder, with_field(values, values), design=design).sizes("non_link")


@pytest.mark.parametrize("word", ["N/A", "null", "None", "-", "na\t", "Unknown"])
def test_a_missing_word_cuts_nothing_off(tmp_path, word):
    inputs = {"pairs": PAIRS.fillna(word), "links": LINKS}
    non_links = PAIRS.drop(LINKS.index).dropna()
    differing = (non_links["sex_l"] != non_links["sex_r"]).sum()
    assert build(tmp_path, inputs, **BY_SEX).frame.cut_off == differing


def test_a_release_that_began_under_rule_2_is_read_as_it_was(tmp_path):
    links = LINKS.assign(unique_id_r=[f"{LINKS.iloc[0, 1]}\t", *LINKS.iloc[1:, 1]])
    inputs = {"pairs": PAIRS.fillna("N/A"), "links": links}
    frame = build(tmp_path, inputs, draw_version=2, **BY_SEX).frame
    non_links = inputs["pairs"].drop(LINKS.index[1:])
    assert frame.non_links == len(non_links)
    assert frame.cut_off == (non_links["sex_l"] != non_links["sex_r"]).sum()


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (["1500.5", "2000"], ["1.500,50", "2.000,00"]),
        (["01", "02"], ["1", "2"]),
        (["1980-02-01", "1975-11-30"], ["1/2/1980", "30/11/1975"]),
    ],
)
def test_one_value_written_in_two_ways_does_not_differ(tmp_path, left, right):
    assert cut_by_x(tmp_path, left, right) == cut_by_x(tmp_path, ["a", "b"], ["a", "b"]) > 0


def test_a_field_that_differs_in_most_links_is_refused(tmp_path):
    with pytest.raises(InputError, match="with the same codes"):
        cut_by_x(tmp_path, ["F", "M"], ["1", "2"])


@pytest.mark.parametrize(
    ("values", "label"),
    [
        (["F", "NA"], "missing"),
        (["F", "null"], "missing"),
        (["F", "-"], "missing"),
        (["3", "None"], "missing"),
        (["ZA", "NA"], "NA"),
        (["+", "-"], "-"),
        (["Degree", "None"], "None"),
    ],
)
def test_a_word_is_a_category_only_where_its_column_shows_it(tmp_path, values, label):
    assert set(strata_by_x(tmp_path, values)) == {f"x_l: {values[0]}", f"x_l: {label}"}


@pytest.mark.parametrize(
    "values", [["45,000", "12,500"], ["45.000,0", "12.500"], ["45 000", "12 500"]]
)
def test_cuts_read_thousands(tmp_path, values):
    clean = strata_by_x(tmp_path, ["45000", "12500"], cuts=[30_000])
    assert strata_by_x(tmp_path, values, cuts=[30_000]) == clean
    assert len(clean) == 2


def test_cuts_refuse_a_number_that_nothing_settles(tmp_path):
    with pytest.raises(InputError, match=r"left.parquet: the x in row 2 has a comma that could"):
        strata_by_x(tmp_path, ["7", "3,450"], cuts=[5])


@pytest.mark.parametrize(
    ("typed", "cuts"),
    [("[45,000]", (45_000,)), ("[30,000, 45,500]", (30_000, 45_500)), ("[18,65]", (18, 65))],
)
def test_cuts_may_be_typed_with_thousands(tmp_path, typed, cuts):
    (tmp_path / "pairs.csv").touch()
    (tmp_path / "study.yaml").write_text(
        "name: a\nrelease: 1\ninputs: {links: pairs.csv}\n"
        f"design: {{strata: [{{column: x, cuts: {typed}}}]}}"
    )
    assert load_study(tmp_path / "study.yaml").design.strata[0].cuts == cuts


@pytest.mark.parametrize("name", ["links.csv", "links.parquet"])
def test_any_space_around_an_id_is_dropped(tmp_path, name):
    spaces = np.resize(["\t", "", "\u2003", "\r\n", "\u200b"], len(LINKS))
    links = LINKS.assign(unique_id_r=LINKS["unique_id_r"] + spaces)
    (links.to_csv if name.endswith("csv") else links.to_parquet)(tmp_path / name, index=False)
    frame = build(tmp_path, {"pairs": PAIRS, "links": name}).frame
    assert (frame.links, frame.non_links) == (len(LINKS), len(PAIRS) - len(LINKS))


@pytest.mark.parametrize(("kind", "limit"), [("float32", 2**24), ("float64", 2**53)])
def test_floating_point_ids_are_refused_once_they_lose_digits(tmp_path, kind, limit):
    def links(first):
        ids = pd.DataFrame({name: first + 8 * np.arange(20) for name in IDS})
        return {"links": ids.astype(kind)}

    assert build(tmp_path, links(limit - 200)).read("links")["id_l"][0] == str(limit - 200)
    with pytest.raises(InputError, match="rounded_id"):
        build(tmp_path, links(limit))


def test_a_long_id_that_pandas_wrote_as_a_float_is_refused(tmp_path):
    (tmp_path / "links.csv").write_text("unique_id_l,unique_id_r\n1.2345678901234568e+17,1\n")
    with pytest.raises(InputError, match="rounded_id"):
        build(tmp_path, {"links": "links.csv"})


def test_a_point_beside_decimal_commas_marks_thousands(tmp_path):
    path, columns = tmp_path / "linked.csv", {"income": False}
    path.write_text("income;x\n1.474;0,5\n2.301;1,5\n")
    assert read_linked_file(path, columns)["income"].tolist() == [1474, 2301]
    path.write_text("income;x\n1.474;0\n2.301;1\n")
    with pytest.raises(InputError, match=r"row 2 of linked.csv, has a point that could mark"):
        read_linked_file(path, columns)


def test_cuts_refuse_an_amount_that_is_no_number(tmp_path):
    with pytest.raises(InputError, match="the x in row 2 is not a number"):
        strata_by_x(tmp_path, ["refused", "$45,000"], cuts=[30_000])


def test_a_score_on_its_own_scale_may_have_thousands(tmp_path):
    (tmp_path / "pairs.csv").write_text("unique_id_l;unique_id_r;s\n1;a;1.253\n2;b;80,5\n3;c;7\n")
    inputs = {"pairs": "pairs.csv", "score_threshold": 100}
    assert build(tmp_path, inputs, columns={"score": "s"}).read("links")["id_l"].tolist() == ["1"]


def test_a_record_with_no_partner_is_no_link(tmp_path):
    (tmp_path / "links.csv").write_text("unique_id_l,unique_id_r\n1,a\n2,nan\n3,NULL\n")
    with pytest.raises(InputError, match="2 rows have a missing id"):
        build(tmp_path, {"links": "links.csv"})
