import subprocess
import sys

import pytest

from linkqa.core.errors import InputError
from linkqa.study.load import load_releases, load_study, study_name, waiting_releases

CLEAN = """\
name: Zürich
linkage: one_to_one
inputs:
  pairs: data/pairs.csv
  threshold: 0.5
cut_off:
  differ: [sex, age]
design:
  budget: 6000
require: {precision: 0.99, recall: 0.9}
"""
SHORT = "name: a\ninputs: {pairs: p.csv, threshold: 0.5}\n"
PATTERN = "name: a\ninputs:\n  pairs: {release}/pairs.csv\n  links: links-{release}.csv\n"


@pytest.fixture
def write(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "study.yaml").write_bytes(text.encode(encoding))
        return tmp_path / "study.yaml"

    return write


def arrive(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        (folder / name).touch()


def test_paths_are_absolute_and_beside_the_study_file(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path.parent)
    study = load_study(write(CLEAN).relative_to(tmp_path.parent))
    assert study.inputs.pairs == tmp_path / "data/pairs.csv"
    assert study.release_dir == tmp_path / "qa/Zürich/1"
    assert (study.design.budget, study.require.recall) == (6000, 0.9)


def test_a_tilde_is_the_home_folder_only_where_it_names_one(write, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    inputs = load_study(write("name: a\ninputs: {pairs: ~/p.csv, links: ~links.csv}")).inputs
    assert (inputs.pairs, inputs.links) == (tmp_path / "home/p.csv", tmp_path / "~links.csv")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_encoding_changes_nothing(write, encoding):
    assert load_study(write(CLEAN, encoding)) == load_study(write(CLEAN))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n"),
        ("  ", "\t"),
        (": ", ":\u00a0"),
        ("0.", "0,"),
        ("0.99", "99%"),
        ("6000", "6,000"),
        ("6000", "6.000"),
        ("inputs", "INPUTS"),
        ("cut_off", "Cut-off"),
        ("one_to_one", "One to One"),
        ("[sex, age]", "sex, age"),
        ("data/", "data\\"),
        ("Zürich", "“Zürich”"),
        ("design:", "review:\n  # format: xlsx\ndesign:"),
    ],
)
def test_a_file_as_people_type_it_equals_the_clean_one(write, old, new):
    assert load_study(write(CLEAN.replace(old, new))) == load_study(write(CLEAN))


@pytest.mark.parametrize("release", ["2026-01", "2026.10", "007", "2026-01-31", "1e5", "no"])
def test_a_release_is_kept_as_typed(write, release):
    assert load_study(write(f"{SHORT}release: {release}")).release == release


def test_labels_are_kept_as_typed_and_switches_are_read(write):
    text = "design:\n twins: Yes\n strata:\n - column: urban\n   recode: {no: [No, 00], yes: on}"
    design = load_study(write(SHORT + text)).design
    assert design.strata[0].recode == {"no": ("No", "00"), "yes": ("on",)}
    assert design.twins is True


def test_a_null_target_is_not_the_default_and_a_long_seed_is_exact(write):
    design = load_study(write(SHORT + f"design: {{target_cv: null, seed: {2**63 - 1}}}")).design
    assert (design.target_cv, design.seed) == (None, 2**63 - 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Name: b", "line 3: name: this is also set on line 1"),
        ("design:\n  budgte: 5", "line 4: design.budgte: no such setting. Did you mean budget"),
        ("budget: 5", "line 3: budget: .* under design"),
        ("design: {budget:5}", "space after the colon"),
        ("linkage: dedup", "line 3: linkage: .*did you mean dedupe"),
        ("design:\n  budget: many", "line 4: design.budget: the value is not a number"),
        ("design:\n  target_cv: 10", "line 4: design.target_cv: should be less than or equal to 1"),
        ("cut_off:\n  below_weight: -1,234", "line 4: .*decimals or thousands"),
        ("design:\n  strata: {column: score, cuts: [0,5, 0,9]}", "line 4: .*could mark decimals"),
        ("release: ../up", "line 3: release: it names a folder"),
        ("require:\n  precision:", "line 3: require: give a precision, a recall or an f"),
        ("release: [a]", "line 3: release: expected one value"),
        ('workspace: "C:\\data"', "line 3: .*Write paths with /"),
        ("design:\n  budget: 5\n    seed: 1", "line 5: this is not valid YAML"),
        ("#" * 300_000, "too large"),
    ],
    ids=lambda value: value[:20],
)
def test_a_fault_is_named_with_its_line_and_mend(write, text, message):
    with pytest.raises(InputError, match=f"study.yaml.*{message}"):
        load_study(write(SHORT + text))


def test_each_match_is_a_release_in_natural_order(write, tmp_path):
    path = write(PATTERN)
    assert load_releases(path) == []
    with pytest.raises(InputError, match="no file matches"):
        load_study(path)
    arrive(tmp_path, "m10/pairs.csv", "links-m10.csv", "m9/pairs.csv", "links-m9.csv")
    assert [study.release for study in load_releases(path)] == ["m9", "m10"]
    assert load_study(path).inputs.links == tmp_path / "links-m10.csv"
    assert load_study(path, "m9").inputs.pairs == tmp_path / "m9/pairs.csv"
    with pytest.raises(InputError, match="Its releases: m9, m10"):
        load_study(path, "m8")


def test_a_release_waits_for_all_its_files(write, tmp_path):
    path = write(PATTERN)
    arrive(tmp_path, "1/pairs.csv", "links-1.csv", "2/pairs.csv")
    assert [study.release for study in load_releases(path)] == ["1"]
    assert load_study(path).release == "1"
    assert waiting_releases(path) == {"2": [tmp_path / "links-2.csv"]}


def test_a_release_can_be_named_after_its_inputs_are_removed(write, tmp_path):
    arrive(tmp_path, "qa/a/old/results.json")
    assert load_study(write(PATTERN), "old").release == "old"


def test_a_study_has_a_name_before_any_release_arrives(write):
    assert study_name(write(PATTERN)) == "a"


def test_loading_imports_no_heavy_library():
    heavy = "{'numpy', 'pandas', 'duckdb'}"
    code = f"import sys, linkqa.study.load; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("typed", "read"),
    [("0.02", 0.02), ("0,02", 0.02), ("[0.1, 0.2]", (0.1, 0.2)), ("{exact: 0.1}", {"exact": 0.1})],
)
def test_rates_may_be_one_number_a_list_or_a_map(tmp_path, typed, read):
    path = tmp_path / "study.yaml"
    path.write_text(f"name: a\ninputs: {{links: l.csv}}\ndesign:\n  rates:\n    links: {typed}\n")
    assert load_study(path).design.rates.links == read
