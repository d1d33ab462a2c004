"""However the same linkage is saved, and however its decision is given, the frame is the same."""

import math

import pandas as pd
import pytest

from linkqa.core.errors import InputError
from linkqa.frame.model import read_frame
from linkqa.frame.records import pair_fields
from tests.support.frames import IDS, build, links_of, scored_pairs

PAIRS = scored_pairs()
IS_LINK = PAIRS["match_weight"] >= 0


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return build(tmp_path_factory.mktemp("clean"), {"pairs": PAIRS, "threshold": 0.5})


def european_excel(path):
    padded = PAIRS.assign(unique_id_l=" " + PAIRS["unique_id_l"] + "\u00a0")
    lines = (
        padded.rename(columns={"unique_id_l": " Unique ID L"})
        .to_csv(sep=";", decimal=",", index=False)
        .splitlines()
    )
    lines[9:9] = ["", ";" * 7, "   "]
    path.write_bytes("\r\n".join(["Paires appariées", "", *lines, "", ""]).encode("cp1252"))


def spark_folder(path, write=lambda part, name: part.to_parquet(f"{name}.parquet", index=False)):
    path.mkdir()
    (path / "_SUCCESS").touch()
    (path / ".part-0.crc").write_bytes(b"crc")
    for number in range(3):
        write(PAIRS[number::3], path / f"part-{number}")


def partitioned(path):
    PAIRS.to_parquet(path, partition_cols=["match_key"], index=False)


SAVED = {
    "shuffled.csv": lambda path: PAIRS.sample(frac=1, random_state=0).to_csv(path),
    "pairs.csv.gz": lambda path: PAIRS.to_csv(path, index=False),
    "pairs.xlsx": lambda path: PAIRS.to_excel(path, index=False, startrow=2),
    "it's [1] *.txt": european_excel,
    "padded.parquet": lambda path: PAIRS.assign(unique_id_r=PAIRS["unique_id_r"] + " ").to_parquet(
        path
    ),
    "parquet parts": spark_folder,
    "csv parts": lambda path: spark_folder(path, lambda part, name: part.to_csv(f"{name}.csv")),
    "partitioned": partitioned,
}


@pytest.mark.parametrize("name", SAVED)
def test_the_format_of_the_pairs_changes_nothing(tmp_path, clean, name):
    SAVED[name](tmp_path / name)
    built = build(tmp_path, {"pairs": name, "links": links_of(PAIRS)})
    assert built.drawn == clean.drawn
    for table in ("domains", "links", "fields"):
        pd.testing.assert_frame_equal(built.read(table), clean.read(table))
    assert not list((tmp_path / "scratch").iterdir())


@pytest.mark.parametrize(
    "inputs",
    [
        {"pairs": PAIRS.drop(columns="match_weight"), "weight_threshold": 0},
        {"pairs": PAIRS.drop(columns="match_probability"), "threshold": 0.5},
        {"links": PAIRS[IS_LINK], "non_links": PAIRS[~IS_LINK]},
        {"pairs": PAIRS.assign(chosen=IS_LINK), "decision": "chosen"},
        {
            "pairs": PAIRS.assign(
                chosen=[
                    (("Yes", "TRUE ", "1", "match") if link else ("no", "FALSE", "0", "Non-link"))[
                        i % 4
                    ]
                    for i, link in enumerate(IS_LINK)
                ]
            ),
            "decision": "Chosen",
        },
    ],
)
def test_the_way_the_decision_is_given_changes_nothing(tmp_path, clean, inputs):
    built = build(tmp_path, inputs)
    assert (built.frame.links, built.frame.non_links) == (IS_LINK.sum(), (~IS_LINK).sum())
    assert built.drawn == clean.drawn


def test_weights_in_natural_logs_and_ids_that_count_rows(tmp_path):
    (tmp_path / "pairs.csv").write_text('"",".x",".y","weights"\n"1",1,1e+00,2.1\n"2",2,1,1.9\n')
    for side in ("left", "right"):
        (tmp_path / f"{side}.csv").write_text(f"name,town\n{side} one,x\n\n{side} two,y\n")
    columns = {
        "id_l": ".x",
        "id_r": ".y",
        "weight": "weights",
        "weight_base": "e",
        "record_id": "(row)",
    }
    inputs = {"pairs": "pairs.csv", "weight_threshold": 2, "left": "left.csv", "right": "right.csv"}
    built = build(tmp_path, inputs, columns=columns)
    reserve = built.read("reserve")
    assert reserve["side"].tolist() == ["link", "non_link"]
    assert reserve["weight"].tolist() == pytest.approx([2.1 / math.log(2), 1.9 / math.log(2)])
    fields = pair_fields(built.study, reserve, built.frame, tmp_path)
    assert fields[["name_l", "name_r"]].to_numpy().tolist() == [
        ["left one", "right one"],
        ["left two", "right one"],
    ]
    assert built.frame.id_names == (".x", ".y")


def test_ids_are_text_whatever_type_they_are_stored_as(tmp_path):
    pairs = pd.DataFrame({"unique_id_l": [1, 20], "unique_id_r": [3.0, 4.0], "match_weight": 1.0})
    (tmp_path / "links.csv").write_text("unique_id_l,unique_id_r\n20,4\n1e5,0x1F\n")
    built = build(tmp_path, {"pairs": pairs, "links": "links.csv"})
    assert built.read("links")[["id_l", "id_r"]].to_numpy().tolist() == [
        ["1e5", "0x1F"],
        ["20", "4"],
    ]
    assert built.frame.non_links == 1


def test_a_single_precision_probability_reaches_its_own_threshold(tmp_path):
    pairs = PAIRS[IDS][:2].assign(match_probability=pd.Series([0.9, 0.8], dtype="float32"))
    assert build(tmp_path, {"pairs": pairs, "threshold": 0.9}).frame.links == 1


def test_links_without_a_score_or_outside_the_pairs_keep_a_stratum_for_each_pass(tmp_path):
    extra = pd.DataFrame({"unique_id_l": [f"x{i}" for i in range(70)], "unique_id_r": "y"})
    extra = extra.assign(unique_id_r=extra["unique_id_l"], **{"pass": ["exact", "rule"] * 35})
    blanked = PAIRS.copy()
    blanked.loc[IS_LINK.idxmax(), ["match_weight", "match_probability"]] = None
    links = pd.concat([links_of(PAIRS).assign(**{"pass": "rule"}), extra])
    built = build(tmp_path, {"pairs": blanked, "links": links})
    assert list(built.sizes("link").items())[-2:] == [
        ("no score, pass: rule", 36),
        ("no score, pass: exact", 35),
    ]
    findings = built.frame.findings
    assert (findings.links_without_score, findings.links_not_in_pairs) == (71, 70)


def test_links_alone_have_no_non_links(tmp_path):
    built = build(tmp_path, {"links": links_of(PAIRS)})
    assert (built.frame.links, built.frame.non_links) == (IS_LINK.sum(), None)
    assert {stratum.side for stratum in built.frame.strata} == {"link"}
    assert read_frame(built.folder) == built.frame


def test_a_source_is_part_of_a_records_identity(tmp_path):
    pairs = pd.DataFrame(
        [("a", "1", "b", "1", 5.0), ("c", "1", "a", "1", -5.0), ("b", "1", "c", "1", 5.0)],
        columns=[
            "source_dataset_l",
            "unique_id_l",
            "source_dataset_r",
            "unique_id_r",
            "match_weight",
        ],
    )
    records = pd.DataFrame({"unique_id": "1", "source_dataset": list("abc"), "id": list("ABC")})
    built = build(tmp_path, {"pairs": pairs, "threshold": 0.5, "left": records}, linkage="dedupe")
    non_link = built.read("reserve").query("side == 'non_link'")
    assert non_link[["source_l", "source_r"]].to_numpy().tolist() == [["a", "c"]]
    fields = pair_fields(built.study, non_link, built.frame, tmp_path)
    assert fields.to_dict("records") == [{"id_2_l": "A", "id_2_r": "C"}]


def test_a_file_without_sources_takes_the_only_ones_that_the_pairs_have(tmp_path, clean):
    pairs = PAIRS.assign(source_dataset_l="census", source_dataset_r="register")
    built = build(tmp_path, {"pairs": pairs, "links": links_of(PAIRS)})
    assert built.drawn == clean.drawn
    assert set(built.read("links")["source_r"]) == {"register"}


def test_clerks_see_the_records_fields_and_nothing_of_the_linkers(tmp_path):
    pairs = PAIRS.assign(tf_sex_l=0.5, tf_sex_r=0.5, cluster_id_l=1, cluster_id_r=1)
    built = build(tmp_path, {"pairs": pairs, "threshold": 0.5})
    asked = built.read("reserve").iloc[[7, 3, 7]]
    fields = pair_fields(built.study, asked, built.frame, tmp_path)
    expected = PAIRS.set_index(IDS).loc[list(zip(asked["id_l"], asked["id_r"], strict=True))]
    pd.testing.assert_frame_equal(fields, expected[["sex_l", "sex_r"]].set_axis(asked.index))


def test_a_column_that_would_renumber_the_rows_is_refused(tmp_path):
    pairs = scored_pairs().assign(File_Row_Number=1)
    with pytest.raises(InputError, match=r"pairs\.parquet has a column named File_Row_Number"):
        build(tmp_path, {"pairs": pairs, "threshold": 0.5})
