"""The manual's examples run, its links lead somewhere, and it leaves nothing out."""

import doctest
import os
import re
import shutil
import subprocess
import typing
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import yaml
from typer.main import get_command

from linkqa.cli.main import app
from linkqa.demo.population import make_linkage
from linkqa.study.load import study_name
from linkqa.study.model import Study
from linkqa.study.section import Section
from tests.support.linkage import INPUTS
from tests.support.processes import BIN

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("deployments/*.md")])
MANUAL = "\n".join(page.read_text("utf-8") for page in PAGES)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def pages_with(language, *, but=()):
    found = [page for page in PAGES if blocks(page, language) and page.name not in but]
    return pytest.mark.parametrize("page", found, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def tutorial(prefect_server, tmp_path_factory):
    """The folder in which the tutorial was followed, and what its commands printed."""
    folder = tmp_path_factory.mktemp("tutorial")
    make_linkage(folder, persons=4000, rng=np.random.default_rng(0))
    path = f"{BIN}{os.pathsep}{os.environ['PATH']}"
    init, *rest = blocks(ROOT / "docs/tutorial.md", "sh")
    # A seed that is drawn leaves the gate undecided about once in fifty runs.
    seeded = "sed -i 's/^design:$/design:\\n  seed: 1/' study.yaml\n"
    done = subprocess.run(
        [shutil.which("sh"), "-ec", "".join([init, seeded, *rest])],
        cwd=folder,
        env=os.environ | prefect_server | {"PATH": path, "USER": "signer"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return folder, done.stdout


def test_the_tutorial_ends_in_a_signed_and_verified_release(tutorial):
    _, printed = tutorial
    for words in ("awaiting review", "Gate: PASS", "naive, corrected, robust", "is signed off"):
        assert words in printed
    assert printed.endswith("The release verifies.\n")


# These two pages' examples have tests of their own, which check what they print.
@pages_with("python", but=["regression.md", "cohorts.md"])
def test_python_examples_run(page, tutorial, monkeypatch):
    folder, _ = tutorial
    monkeypatch.chdir(next(folder.glob("qa/*/*")) if page.name == "audit.md" else folder)
    examples = "\n".join(blocks(page, "python"))
    if examples.startswith(">>>"):
        assert doctest.testfile(str(page), module_relative=False, encoding="utf-8").failed == 0
    else:
        exec(examples, {})


def test_examples_in_docstrings_run():
    sources = [path for path in ROOT.glob("linkqa/**/*.py") if ">>>" in path.read_text("utf-8")]
    modules = [".".join(path.relative_to(ROOT).with_suffix("").parts) for path in sources]
    results = [doctest.testmod(import_module(name.removesuffix(".__init__"))) for name in modules]
    assert sum(result.attempted for result in results) > 10
    assert [name for name, result in zip(modules, results, strict=True) if result.failed] == []


@pages_with("yaml")
def test_yaml_examples_are_valid_in_a_study_file(page, tmp_path):
    for example in blocks(page, "yaml"):
        settings = {"name": "example", "inputs": INPUTS} | yaml.safe_load(example)
        (tmp_path / "study.yaml").write_text(yaml.safe_dump(settings))
        assert study_name(tmp_path / "study.yaml") == settings["name"]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, name, anchor))
    assert broken == []


def settings_of(kind):
    if isinstance(kind, type) and issubclass(kind, Section):
        for name, field in kind.model_fields.items():
            yield field.alias or name
            yield from settings_of(field.annotation)
    for argument in typing.get_args(kind):
        yield from settings_of(argument)


def test_every_setting_command_and_page_is_in_the_manual():
    assert [name for name in settings_of(Study) if not re.search(rf"[` .]{name}[`:]", MANUAL)] == []
    commands = (ROOT / "docs/commands.md").read_text("utf-8")
    assert [name for name in get_command(app).commands if f"linkqa {name}" not in commands] == []
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if page.name not in readme] == []
