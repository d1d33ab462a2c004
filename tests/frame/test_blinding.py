"""What clerks see: identifying fields, and nothing of the linker's opinion or of an outcome."""

import json

import numpy as np
import pandas as pd
import pytest

from linkqa.cli.describe import describe
from linkqa.frame.blinding import clerks_view
from linkqa.frame.model import read_frame
from linkqa.frame.records import pair_fields
from linkqa.lifecycle.advance import advance
from linkqa.release.folder import Folder
from linkqa.release.status import read_status
from tests.support.frames import IDS, build, make_study
from tests.support.linkage import shared_inputs

N = 40
RNG = np.random.default_rng(0)


def words():
    return ["".join(letters) for letters in RNG.choice(list("abdeiklmnorstu"), (N, 7))]


PEOPLE = pd.DataFrame({"vorname": words(), "ort": words(), "jahr": RNG.integers(1930, 2000, N)})
LEFT = PEOPLE.assign(unique_id=[f"L{i}" for i in range(N)])
RIGHT = PEOPLE.assign(unique_id=[f"R{i}" for i in range(N)])
# The first 30 people are linked. Every record is also paired with the next person's.
FIRST, SECOND = np.r_[:30, :N], np.r_[:30, 1:N, 0]
PAIRS = pd.DataFrame(
    {
        "unique_id_l": LEFT["unique_id"].to_numpy()[FIRST],
        "unique_id_r": RIGHT["unique_id"].to_numpy()[SECOND],
        "match_weight": np.where(FIRST == SECOND, 5.0, -5.0),
    }
)
LINKED = np.arange(N) < 30


def shown(built):
    reserve = built.read("reserve")
    return pair_fields(built.study, reserve, read_frame(built.folder), built.folder), reserve


def view(folder, left, right, **settings):
    inputs = {"pairs": PAIRS, "threshold": 0.5, "left": left, "right": right}
    built = build(folder, inputs, **settings)
    seen = clerks_view(built.study, built.frame.clerk_fields).as_json()
    assert list(shown(built)[0]) == [f"{name}_{end}" for name in seen["shown"] for end in "lr"]
    return seen


def with_fields(marks, left=PEOPLE, right=PEOPLE):
    sides = [
        records.iloc[rows].reset_index(drop=True).rename(columns=mark.format)
        for records, rows, mark in zip((left, right), (FIRST, SECOND), marks, strict=True)
    ]
    return pd.concat([PAIRS, *sides], axis=1)


def test_a_linkers_columns_are_known_by_name_or_by_their_values(tmp_path):
    named = ["Cluster ID", "confidence_score", "z_minScore", "canonical_ort", "dedupe.ids", "mpost"]

    def added(first_own_group):
        return dict.fromkeys(named, "x") | {
            "gruppe": [f"G{i + first_own_group * (i >= 30)}" for i in range(N)],
            "guete": RNG.random(N).round(3),
            "treffer": np.where(LINKED, "ja", "nein"),
            "punkte": np.where(LINKED, RNG.integers(50, 99, N), np.nan),
        }

    seen = view(tmp_path, LEFT.assign(**added(100)), RIGHT.assign(**added(200)))
    assert seen == {"shown": list(PEOPLE), "withheld": dict.fromkeys(added(0), "linker")}


def test_a_column_of_one_file_is_shown_only_if_the_other_has_its_like(tmp_path):
    sex = RNG.integers(1, 3, N)
    left = LEFT.assign(sex=sex, smoker=RNG.integers(0, 2, N), income=None, lfd=range(N))
    right = RIGHT[["unique_id"]].assign(
        nom_complet=PEOPLE["vorname"].str.upper() + " " + words(),
        lieu=PEOPLE["ort"],
        naissance=[f"03/11/{year}" for year in PEOPLE["jahr"]],
        gender=np.where(sex == 1, "Male", "Female"),
        died=RNG.integers(0, 2, N),
        time_to_death=RNG.integers(1, 4000, N),
        income=RNG.integers(100, 900, N),
        nr=np.where(LINKED, range(N), range(N, 2 * N)),
    )
    seen = view(tmp_path, left, right)
    side_by_side = ["vorname", "nom_complet", "ort", "lieu", "jahr", "naissance", "sex", "gender"]
    assert seen["shown"] == side_by_side
    assert seen["withheld"] == dict.fromkeys(["lfd", "nr"], "linker") | dict.fromkeys(
        ["smoker", "income", "died", "time_to_death"], "one_file"
    )


def test_a_regressions_response_is_withheld_though_both_files_have_it(tmp_path):
    pay = {"net pay": RNG.integers(1, 4, N)}
    regressions = {"pay": "log(`Net Pay_r`) ~ jahr_l"}
    seen = view(tmp_path, LEFT.assign(**pay), RIGHT.assign(**pay), regressions=regressions)
    assert seen == {"shown": list(PEOPLE), "withheld": {"net pay": "response"}}


def test_a_column_of_one_source_among_a_dedupes_records_is_withheld(tmp_path):
    deaths = RIGHT.assign(source_dataset="deaths", cause=words())
    records = pd.concat([LEFT.assign(source_dataset="census"), deaths])
    pairs = PAIRS.assign(source_dataset_l="census", source_dataset_r="deaths")
    built = build(tmp_path, {"pairs": pairs, "threshold": 0.5, "left": records}, linkage="dedupe")
    assert built.frame.clerk_fields == dict.fromkeys(PEOPLE, "") | {"cause": "one_file"}


@pytest.mark.parametrize(
    "marks",
    [
        ("ltable_{}", "rtable_{}"),
        ("L_{}", "R_{}"),
        ("left {}", "right {}"),
        ("{}.x", "{}.y"),
        ("{}1", "{}2"),
        ("{}", "z_{}"),
    ],
)
def test_the_pairs_fields_are_found_however_they_are_marked(tmp_path, marks):
    fields, reserve = shown(build(tmp_path, {"pairs": with_fields(marks), "threshold": 0.5}))
    expected = reserve[["id_l", "id_r"]].merge(
        with_fields(("{}_l", "{}_r")).astype("str"), left_on=["id_l", "id_r"], right_on=IDS
    )
    assert list(fields) == [f"{name}_{end}" for name in PEOPLE for end in "lr"]
    assert fields.to_dict("list") == expected[list(fields)].to_dict("list")


def test_fields_marked_as_the_ids_are_need_not_share_a_name(tmp_path):
    right = PEOPLE.set_axis(["nom", "lieu", "an"], axis=1).assign(cause=words())
    ids = {"id_l": "census_id", "id_r": "deaths_id"}
    pairs = with_fields(("census_{}", "deaths_{}"), right=right)
    pairs = pairs.rename(columns=dict(zip(IDS, ids.values(), strict=True)))
    built = build(tmp_path, {"pairs": pairs, "threshold": 0.5}, columns=ids)
    assert clerks_view(built.study, built.frame.clerk_fields).as_json() == {
        "shown": ["vorname", "nom", "ort", "lieu", "jahr", "an"],
        "withheld": {"cause": "one_file"},
    }


def test_a_withheld_field_can_be_added_once_the_release_has_begun(tmp_path):
    pairs = with_fields(("{}_l", "{}_r"), right=PEOPLE.assign(cause=words()))
    built = build(tmp_path, {"pairs": pairs, "threshold": 0.5})
    study = make_study(tmp_path, {"pairs": pairs, "threshold": 0.5}, review={"fields": ["cause"]})
    fields = pair_fields(study, built.read("reserve"), built.frame, tmp_path)
    assert list(fields) == ["cause_l", "cause_r"]
    assert set(fields["cause_r"]) == set(pairs["cause_r"])


def test_a_frame_from_the_first_version_shows_what_it_began_with(tmp_path):
    right = RIGHT.assign(cause=words(), cluster_id=1)
    built = build(tmp_path, {"pairs": PAIRS, "threshold": 0.5, "left": LEFT, "right": right})
    saved = built.frame.as_json()
    del saved["clerk_fields"]
    (built.folder / "frame.json").write_text(json.dumps(saved))
    assert list(shown(built)[0])[::2] == ["vorname_l", "ort_l", "jahr_l", "cause_l"]


def test_no_sheet_has_a_withheld_field_and_the_run_names_each(tmp_path):
    left, right = LEFT.assign(link_score=0.5), RIGHT.assign(cause=words())
    study = make_study(tmp_path, {"pairs": PAIRS, "threshold": 0.5, "left": left, "right": right})
    advance(study)
    said = describe(study, read_status(study))
    sheets = [path.read_text() for path in Folder(study.release_dir).outbox.glob("*.csv")]
    assert len(sheets) == 2
    assert all("vorname" in text and "cause" not in text and "score" not in text for text in sheets)
    assert all(name in said for name in ("link_score", "cause", "review.fields"))
    assert "ids alone" not in said


def test_a_run_says_when_clerks_will_see_ids_alone(tmp_path):
    study = make_study(tmp_path, {"pairs": PAIRS, "threshold": 0.5})
    status = advance(study)
    assert status["clerk_fields"]["shown"] == []
    assert "Clerks will see ids alone" in describe(study, read_status(study))


W2_AND_CENSUS = [
    "wages",
    "tax_form",
    "employer_name",
    "age",
    "sex",
    "race_ethnicity",
    "housing_type",
]


@pytest.mark.parametrize(
    ("name", "hidden"),
    [("abt_buy", []), ("musicbrainz_5_sources", []), ("pseudo_w2_census", W2_AND_CENSUS)],
)
def test_real_linkages_keep_the_fields_that_can_be_compared(tmp_path, linkages, name, hidden):
    built = build(tmp_path, depth=300, **shared_inputs(linkages / name))
    assert [field for field, reason in built.frame.clerk_fields.items() if reason] == hidden


def test_a_study_can_name_a_field_that_the_pairs_mark_with_a_prefix(tmp_path):
    inputs = {"pairs": with_fields(("ltable_{}", "rtable_{}")), "threshold": 0.5}
    assert build(tmp_path, inputs, cut_off={"differ": ["ort"]}).frame.cut_off == N
