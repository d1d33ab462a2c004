import hashlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from linkqa.cli.main import app
from linkqa.lifecycle import operate
from linkqa.lifecycle.advance import advance
from linkqa.lifecycle.verify import find_inputs, verify
from linkqa.release.session import open_release
from linkqa.study.load import load_study
from tests.support.folders import contents
from tests.support.linkage import ONE_ROUND_DESIGN, write_linkage, write_study
from tests.support.returns import finish


@pytest.fixture(scope="module")
def signed(tmp_path_factory):
    folder = write_linkage(tmp_path_factory.mktemp("signed"))
    study = load_study(write_study(folder, design=ONE_ROUND_DESIGN))
    finish(study, folder / "truth.csv", advance)
    with open_release(study) as release:
        operate.sign_off(release, name="Signer", note="")
    return study


@pytest.fixture
def copy(signed, tmp_path):
    return shutil.copytree(signed.release_dir, tmp_path / "copy")


def command(*arguments):
    return CliRunner().invoke(app, ["verify", *map(str, arguments)])


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def test_a_copy_verifies_with_no_prefect_no_inputs_and_no_work_area(copy):
    shutil.rmtree(copy / "review")
    before = contents(copy)
    script = "import sys; sys.modules['prefect'] = None; from linkqa.cli.main import main; main()"
    done = subprocess.run([sys.executable, "-c", script, "verify", copy], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    assert b"estimates follow from the verdicts" in done.stdout
    assert contents(copy) == before


def test_changing_or_removing_any_file_is_named(copy):
    for name in contents(copy, work_area=False):
        content = (copy / name).read_bytes()
        (copy / name).write_bytes(content + b" ")
        assert Path(name).stem in " ".join(verify(copy).differences)
        (copy / name).unlink()
        assert Path(name).stem in " ".join(verify(copy).differences)
        (copy / name).write_bytes(content)
    assert verify(copy).differences == []


@pytest.mark.parametrize("name", ["notes.txt", ".hidden", "revisions/0001/x", "new/review/x"])
def test_an_added_file_fails_with_status_3(copy, name):
    (copy / name).parent.mkdir(parents=True, exist_ok=True)
    (copy / name).write_text("")
    done = command(copy)
    assert done.exit_code == 3
    assert name in done.output


def test_a_log_cut_short_fails_even_if_its_head_is_mended(copy):
    lines = (copy / "log.jsonl").read_bytes().splitlines(keepends=True)
    for kept in range(1, len(lines)):
        (copy / "log.jsonl").write_bytes(b"".join(lines[:kept]))
        (copy / "log.head").write_text(f"{sha256(lines[kept - 1])}\n")
        assert verify(copy).differences


def test_forged_results_fail_even_if_every_digest_is_mended(copy):
    seal = json.loads((copy / "seals/0001.json").read_text())
    shutil.rmtree(copy / "seals")
    *lines, complete, _ = (copy / "log.jsonl").read_bytes().splitlines(keepends=True)
    results, manifest = (
        copy / "revisions/0001" / name for name in ("results.json", "manifest.json")
    )
    forged, listed, entry = (
        json.loads(x) for x in (results.read_text(), manifest.read_text(), complete)
    )
    forged["estimates"]["precision"]["low"] += 0.001
    for path in (results, copy / "results.json"):
        path.write_text(json.dumps(forged))
    listed["files"]["revisions/0001/results.json"] = sha256(results.read_bytes())
    manifest.write_text(json.dumps(listed))
    entry["outputs"] = {
        n: sha and sha256((copy / n).read_bytes()) for n, sha in entry["outputs"].items()
    }

    def differences(announced):
        entry["details"]["manifest_sha256"] = announced
        last = json.dumps(entry).encode() + b"\n"
        (copy / "log.jsonl").write_bytes(b"".join([*lines, last]))
        (copy / "log.head").write_text(f"{sha256(last)}\n")
        return verify(copy, digest=seal["manifest_sha256"]).differences

    assert "does not have the digest" in differences(seal["manifest_sha256"])[0]
    figure, digest = differences(sha256(manifest.read_bytes()))
    assert "estimates.precision.low" in figure
    assert digest == "No manifest has the given digest."


def test_the_inputs_redraw_the_sample_and_other_inputs_are_named(signed, copy, tmp_path):
    folder = signed.inputs.pairs.parent
    for option in (["--inputs", folder], ["--study", folder / "study.yaml"]):
        done = command(copy, *option)
        assert (done.exit_code, "give this sample" in done.output) == (0, True)
    other = write_linkage(tmp_path / "other", seed=9)
    done = command(copy, "--inputs", other)
    assert (done.exit_code, "pairs.parquet" in done.output) == (3, True)
    for folders in ([other, folder], [folder, other]):
        assert find_inputs(copy, folders)["pairs"] == signed.inputs.pairs
