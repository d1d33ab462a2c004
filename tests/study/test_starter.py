import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from linkqa.cli.main import app
from linkqa.core.errors import InputError
from linkqa.lifecycle.advance import advance
from linkqa.starter.draft import Given
from linkqa.starter.write import write_starter
from linkqa.study.load import load_study
from tests.support.forms import FORMS
from tests.support.linkage import write_linkage

PERSONS = 40
LEFT = np.repeat(np.arange(PERSONS), 2)
RIGHT = (LEFT + np.tile([0, 7], PERSONS)) % PERSONS
SAME = LEFT == RIGHT
CHANCE = np.where(SAME, 0.9, 0.1)
NAMES = np.array([f"name{number}" for number in range(PERSONS)])


def ids(letter, rows):
    return [f"{letter}{row:03d}" for row in rows]


# For each linker: its pairs, the name of its records' id, and how many non-links it has.
LINKERS = {
    "Splink": (
        {"match_weight": np.where(SAME, 3.2, -3.2), "unique_id_l": ids("a", LEFT)}
        | {"unique_id_r": ids("b", RIGHT), "name_l": NAMES[LEFT], "name_r": NAMES[RIGHT]},
        "unique_id",
        PERSONS,
    ),
    "recordlinkage": (
        {"rec_id_1": ids("a", LEFT), "rec_id_2": ids("b", RIGHT), "0": CHANCE},
        "rec_id",
        PERSONS,
    ),
    "reclin2": (
        {"": LEFT + 1, ".x": LEFT + 1, ".y": RIGHT + 1, "name": ~SAME}
        | {"weights": np.where(SAME, 9.5, 2.5), "mpost": CHANCE / 2, "kept": SAME},
        None,
        PERSONS,
    ),
    "fastLink": (
        {"inds.a": LEFT[SAME] + 1, "inds.b": RIGHT[SAME] + 1, "posterior": 0.9},
        None,
        None,
    ),
    "hlink": (
        {"name_a": NAMES[LEFT], "name_b": NAMES[RIGHT], "histid_a": ids("a", LEFT)}
        | {"histid_b": ids("b", RIGHT), "probability": CHANCE / 2, "prediction": SAME * 1.0},
        "histid",
        PERSONS,
    ),
}


def save(folder, name, columns):
    pd.DataFrame(columns).to_csv(folder / name, index=False)
    return folder / name


def save_records(folder, record_id):
    for name, letter in (("left.csv", "a"), ("right.csv", "b")):
        keys = {record_id: ids(letter, range(PERSONS))} if record_id else {}
        yield save(folder, name, keys | {"name": NAMES, "age": np.arange(PERSONS) + 1})


def start(folder, *files, **said):
    assumptions = write_starter(Given(*files, **said), folder / "study.yaml").assumptions
    return load_study(folder / "study.yaml"), " ".join(assumptions)


def first_sheets(study):
    status = advance(study)
    assert status["state"] == "awaiting_review"
    assert list((study.release_dir / "review/outbox").rglob("*.csv"))
    return status


@pytest.mark.parametrize(
    ("linker", "with_records"), [*((name, True) for name in LINKERS), ("reclin2", False)]
)
def test_each_linker_is_recognised_and_runs_to_a_first_sheet(tmp_path, linker, with_records):
    columns, record_id, non_links = LINKERS[linker]
    records = save_records(tmp_path, record_id) if with_records else ()
    study, said = start(tmp_path, save(tmp_path, "pairs.csv", columns), None, *records)
    assert f"came from {linker}" in said
    assert study.linkage == "one_to_one"
    status = first_sheets(study)
    assert (status["links"], status["non_links"]) == (PERSONS, non_links)


@pytest.mark.parametrize(
    ("name", "linkage", "links"),
    [
        ("essnet_census_cis", "one_to_one", 22_858),
        ("abt_buy", "one_to_one", 980),
        ("dblp_acm", "one_to_one", 2177),
        ("transactions", "one_to_one", 6637),
        ("historical_dedupe", "dedupe", 35_479),
    ],
)
def test_a_real_linkage_runs_to_a_first_sheet(tmp_path, linkages, name, linkage, links):
    names = ("pairs.parquet", "links.csv", "left.csv", "right.csv")
    files = [linkages / name / file for file in names if (linkages / name / file).exists()]
    study, _ = start(tmp_path, *files)
    assert (study.linkage, first_sheets(study)["links"]) == (linkage, links)
    (tmp_path / "study.yaml").unlink()
    assert (start(tmp_path, files[0])[0].linkage == "dedupe") == (linkage == "dedupe")


def test_a_real_dedupe_is_recognised_from_its_pairs_or_clusters(tmp_path, linkages):
    dedupe = linkages / "historical_dedupe"
    for files, decision in [
        ([linkages / "other/splink4_fake1000_predict.csv"], "threshold"),
        ([dedupe / "pairs.parquet", dedupe / "clusters.parquet"], "clusters"),
        ([dedupe / "clusters.parquet", None, dedupe / "left.csv"], "clusters"),
    ]:
        study, _ = start(tmp_path, *files)
        assert study.linkage == "dedupe"
        assert getattr(study.inputs, decision)
        (tmp_path / "study.yaml").unlink()


@pytest.mark.parametrize("form", ["title rows", "padded title rows", "utf-16", "xlsx with notes"])
def test_a_title_is_not_taken_for_the_header(tmp_path, form):
    rows = [["id_1", "id_2", "0"], ["a1", "b1", "0.9"], ["a2", "b1", "0.2"]]
    study, _ = start(tmp_path, FORMS[form](tmp_path / "pairs.csv", rows))
    assert (study.columns.id_l, study.columns.probability) == ("id_1", "0")


def test_records_with_many_links_make_it_many_to_many(tmp_path):
    pairs = save(tmp_path, "pairs.csv", LINKERS["recordlinkage"][0] | {"0": 0.9})
    assert start(tmp_path, pairs)[0].linkage == "many_to_many"


def test_the_two_files_may_name_their_ids_differently(tmp_path):
    pairs = save(
        tmp_path, "pairs.csv", {"nhs": ids("a", LEFT), "ni": ids("b", RIGHT), "score": LEFT}
    )
    left = save(tmp_path, "l.csv", {"name": NAMES, "nhs": ids("a", range(PERSONS))})
    right = save(tmp_path, "r.csv", {"name": NAMES, "number": ids("b", range(PERSONS))})
    study, _ = start(tmp_path, pairs, None, left, right, ids=("nhs", "ni"), threshold=20)
    assert (study.columns.record_id, study.columns.record_id_right) == ("nhs", "number")
    assert first_sheets(study)["links"] == PERSONS


def test_awkward_names_survive_the_study_file(tmp_path):
    folder = tmp_path / "Zürich: #1 {a}"
    folder.mkdir()
    pairs = save(folder, "no.csv", {"ID: a": ["x"], "null": ["y"], "match_probability": [0.7]})
    study, _ = start(tmp_path, pairs, ids=("ID: a", "null"))
    assert (study.inputs.pairs, study.columns.id_l, study.columns.id_r) == (pairs, "ID: a", "null")


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"Smith": ["Jones"], "Brown": ["Green"]}, "--ids LEFT RIGHT"),
        ({"x": [1], "a_id_l": [1], "a_id_r": [2], "b_id_l": [1], "b_id_r": [2]}, "a_id_l, b_id_l"),
        ({".x": [1], ".y": [2], "weights": [3.5]}, "--threshold"),
        ({"id_1": [1], "id_2": [2], "0": [3.5]}, "--threshold"),
        ({"id_1": [1], "id_2": [2], "0": [1], "1": [0]}, "does not show which pairs are links"),
        ({".x": [1], ".y": [2], "mpost": [0.5], "a": [True], "b": [False]}, "a, b.*--decision"),
        ({"unique_id_l": [], "unique_id_r": []}, "no pairs"),
    ],
)
def test_what_cannot_be_told_is_refused_with_the_mend(tmp_path, columns, message):
    with pytest.raises(InputError, match=message) as refusal:
        start(tmp_path, save(tmp_path, "pairs.csv", columns))
    assert "Smith" not in str(refusal.value)
    assert not (tmp_path / "study.yaml").exists()


def test_records_that_do_not_fit_the_pairs_are_refused(tmp_path):
    pairs = save(tmp_path, "pairs.csv", LINKERS["Splink"][0])
    left, right = save_records(tmp_path, "unique_id")
    with pytest.raises(InputError, match="--left and --right"):
        start(tmp_path, pairs, None, left)
    pd.read_csv(right).iloc[1:].to_csv(right, index=False)
    with pytest.raises(InputError, match="in either order"):
        start(tmp_path, pairs, None, left, right)


def test_swapped_files_are_noticed_though_they_share_nearly_all_ids(tmp_path):
    pairs = save(tmp_path, "links.csv", {"id_l": range(100), "id_r": range(1, 101)})
    left, right = (save(tmp_path, f"{n}.csv", {"id": range(n, n + 100), "a": "x"}) for n in (0, 1))
    study, said = start(tmp_path, pairs, None, right, left)
    assert (study.inputs.links, study.inputs.left, study.inputs.right) == (pairs, left, right)
    assert "exchanged" in said


def test_the_command_says_what_comes_next_and_never_overwrites(tmp_path, monkeypatch):
    monkeypatch.chdir(write_linkage(tmp_path, persons=30))
    arguments = ["init", "pairs.parquet", "--links", "links.csv"]
    assert "linkqa run study.yaml" in CliRunner().invoke(app, arguments).output
    written = (tmp_path / "study.yaml").read_text()
    assert "  pairs: pairs.parquet  #" in written
    assert "left as it is" in str(CliRunner().invoke(app, arguments).exception)
    assert (tmp_path / "study.yaml").read_text() == written
