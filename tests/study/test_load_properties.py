"""Whatever is typed in a study file gives a study or an InputError."""

import random
import re

import pytest

from linkqa.core.errors import InputError
from linkqa.study.load import load_study
from tests.support.mutations import AWKWARD, mutate

STUDY = """\
name: s
workspace: qa
inputs: {pairs: "p.csv", threshold: 0.5, left: l.csv, right: r.csv}
design:
  budget: 300
  strata: [a, {column: b, cuts: [1, 2], recode: {x: [a, b]}}]
  rates: {links: [0.1, 0.2], non_links: {a: 0.1}}
review: {reviewers: [A, B], format: csv}
regressions: {m: y ~ x}
"""
YAML = [
    *[r'"\U99999999"', r'"\ud800"', r'"~\0"', "&a [*a]", "*a", "!!int ", "!!null [a]", "? "],
    *["<<: ", "---\n", "null", "[]", "{}", "[[a]]", "[null]", "[1,000, [2]]", "|\n", '""', "~"],
    *["{release}", "{release}{release}.csv", "{release}/" + "x" * 300, "[" * 30],
]


def test_mistyped_study_files_give_a_usable_study_or_an_input_error(tmp_path):
    rng, path, loaded = random.Random(0), tmp_path / "study.yaml", 0
    words = list(re.finditer(r'"?[\w.]+"?', STUDY))
    for _ in range(500):
        word = rng.choice(words)
        replaced = STUDY[: word.start()] + rng.choice(YAML + AWKWARD) + STUDY[word.end() :]
        path.write_text(rng.choice([replaced, mutate(STUDY, rng, YAML)]), encoding="utf-8")
        try:
            study = load_study(path)
        except InputError as error:
            message = str(error).encode()
        else:
            loaded += 1
            assert not study.release_dir.exists()
            assert {file for file in study.inputs.files().values() if file.is_file()} <= {path}
            assert study.model_dump_json()
            continue
        assert message.startswith(b"study.yaml")
    assert 25 < loaded < 475


@pytest.mark.parametrize(
    ("pairs", "cause"),
    [
        (r'"\U99999999"', "Write paths with /"),
        (r'"C:\U12345678\p.csv"', "Write paths with /"),
        (r'"data\new.csv"', "line 3: inputs.pairs: .* Write it with /"),
        ("x" * 300, "longer than a file system allows"),
        ("{release}{release}.csv", "no file matches"),
    ],
)
def test_a_path_that_no_file_could_have_is_refused_with_its_cause(tmp_path, pairs, cause):
    (tmp_path / "study.yaml").write_text(STUDY.replace('"p.csv"', pairs))
    with pytest.raises(InputError, match=cause):
        load_study(tmp_path / "study.yaml")


def test_a_code_fence_that_was_copied_with_the_settings_is_named(tmp_path):
    (tmp_path / "study.yaml").write_text(f"```yaml\n{STUDY}```\n")
    with pytest.raises(InputError, match="Delete any ``` line"):
        load_study(tmp_path / "study.yaml")
