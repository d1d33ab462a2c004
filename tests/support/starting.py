"""Two small files of people, and `linkqa init` as its user types it."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from linkqa.cli.main import app
from linkqa.core.errors import InputError
from linkqa.lifecycle.advance import advance
from linkqa.study.load import load_study

SIZE = 30
_RANDOM = np.random.default_rng(0)


def _words():
    return ["".join(_RANDOM.choice(list("abdegiklmnoprstu"), 7)).title() for _ in range(SIZE)]


LEFT = pd.DataFrame({"forename": _words(), "surname": _words()})
PARTNER = _RANDOM.permutation(SIZE)
"""For each left record, the position of the same person among the right ones."""
RIGHT = LEFT.iloc[np.argsort(PARTNER)].reset_index(drop=True)

# Each left record is a candidate with its partner and with another. The last four have no link.
ROWS_L = np.tile(np.arange(SIZE), 2)
ROWS_R = np.append(PARTNER, np.roll(PARTNER, 1))
LINKS = SIZE - 4
LINKED = np.arange(2 * SIZE) < LINKS
CHANCE = np.where(LINKED, 0.9, 0.2)


def save(name, columns):
    pd.DataFrame(columns).to_csv(name, index=False)


def save_records(record_id=None, first=1):
    for name, records in (("left.csv", LEFT), ("right.csv", RIGHT)):
        save(name, records.assign(**{record_id: records.index + first} if record_id else {}))


def init(folder, arguments):
    """The study that is written, and the counts that are printed."""
    (folder / "study.yaml").unlink(missing_ok=True)
    result = CliRunner().invoke(app, ["init", *shlex.split(arguments)], catch_exceptions=False)
    assert "will stop" not in result.output
    printed = re.findall(r"^ {5,}(\d+) (.+)$", result.output, re.MULTILINE)
    return load_study(folder / "study.yaml"), {noun: int(number) for number, noun in printed}


def refusal(folder, arguments):
    with pytest.raises(InputError) as error:
        init(folder, arguments)
    assert not (folder / "study.yaml").exists()
    return str(error.value)


def pairs_of_one_person(study):
    """How many of the pairs that clerks are sent show the same person twice."""
    advance(study)
    sheets = [pd.read_csv(path) for path in (study.release_dir / "review/outbox").rglob("*.csv")]
    pairs = pd.concat(sheet for sheet in sheets if "surname_l" in sheet)
    return int((pairs["surname_l"] == pairs["surname_r"]).sum())
