"""Simulated clerks, who fill in a release's sheets from a table of true pairs."""

import csv
import shutil

import numpy as np
import pandas as pd

from linkqa.lifecycle.advance import advance
from linkqa.release.folder import Folder
from linkqa.release.log import read_log
from linkqa.release.session import open_release
from linkqa.review.collect import collect
from linkqa.review.ledger import read_ledger
from linkqa.review.outcomes import outstanding, unit_outcomes
from linkqa.study.load import load_study
from tests.support.forms import save_text
from tests.support.linkage import write_linkage, write_study

PERSONS = 12
"""So few that ONE_ROUND reviews all their pairs, which keeps whole releases quick."""
ONE_ROUND = {"budget": 100, "target_cv": None}
WITH_SEARCH = ONE_ROUND | {"search_records": 8}
OPPOSITE = {"match": "non-match", "non-match": "match"}


def read_sheet(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def as_cells(rows):
    return [list(rows[0]), *(list(row.values()) for row in rows)]


class Office:
    """A study in `home`, whose linkage is already written, and the clerks who work on it."""

    def __init__(self, home):
        self.home = home
        self.study = load_study(home / "study.yaml")
        self.folder = Folder(self.study.release_dir)
        truth = pd.read_csv(home / "truth.csv", dtype=str)
        self.true_pairs = {frozenset(pair) for pair in truth.to_numpy().tolist()}

    @classmethod
    def start(cls, home, *, persons=PERSONS, **settings):
        """Write a small linkage and its study, and issue the first round."""
        write_linkage(home, persons=persons)
        write_study(home, **settings)
        office = cls(home)
        office.advance()
        return office

    def advance(self):
        return advance(self.study)

    def copy(self, home):
        return Office(shutil.copytree(self.home, home))

    def collect(self):
        with open_release(self.study) as release:
            return collect(release)

    def outcomes(self):
        return unit_outcomes(self.ledger, self.study.review).set_index("unit")

    def outstanding(self):
        return outstanding(self.ledger, self.log)

    def review(self, review_id):
        """An assignment with its unit and its standing verdict."""
        return self.ledger.reviews.set_index("review_id").loc[review_id]

    @property
    def log(self):
        return read_log(self.folder)

    @property
    def ledger(self):
        return read_ledger(self.folder, self.log)

    def sheets(self, kind=""):
        """The sheets of the latest batch: all, or those of "pairs" or of the "search"."""
        names = self.log.state.batches[-1].sheets
        return [self.folder / name for name in names if kind in name and ".ini" not in name]

    def verdict(self, id_l, id_r):
        return "match" if frozenset((id_l, id_r)) in self.true_pairs else "non-match"

    def partners(self, record):
        return sorted(next(iter(pair - {record})) for pair in self.true_pairs if record in pair)

    def fill(self, rows):
        """A sheet's rows with the right answers."""
        if "other_id" not in rows[0]:
            return [r | {"verdict": self.verdict(r["unique_id_l"], r["unique_id_r"])} for r in rows]
        blocks = {}
        for row in rows:
            blocks.setdefault(row["review_id"][:14], []).append(dict(row))
        for own, *proposals in blocks.values():
            partners = self.partners(own["id"])
            for proposal in proposals:
                proposal["verdict"] = "match" if proposal["id"] in partners else ""
            proposed = [proposal["id"] for proposal in proposals]
            own["other_id"] = "; ".join(other for other in partners if other not in proposed)
            own["verdict"] = "" if partners else "none"
        return [row for block in blocks.values() for row in block]

    def filled(self, kind="pairs"):
        """The rows of the latest batch's one sheet of this kind, with the right answers."""
        [sheet] = self.sheets(kind)
        return self.fill(read_sheet(sheet))

    def hand_in(self, rows, name="returned.csv"):
        return save_text(self.folder.inbox / name, as_cells(rows))

    def return_sheet(self, sheet):
        self.hand_in(self.fill(read_sheet(sheet)), sheet.name)

    def slipping(self, rate, *, seed=0):
        """Work for `finish`: this share of the verdicts on pairs is wrong, each independently."""
        rng = np.random.default_rng(seed)

        def work(sheet):
            # Review ids come from a secret, so only the order of the ids repeats with the seed.
            rows = self.fill(read_sheet(sheet))
            if "other_id" not in rows[0]:
                for row in sorted(rows, key=lambda row: (row["unique_id_l"], row["unique_id_r"])):
                    if rng.random() < rate:
                        row["verdict"] = OPPOSITE[row["verdict"]]
            self.hand_in(rows, sheet.name)

        return work

    def finish(self, work=None):
        """Have `work` return each sheet, batch after batch, and give the final status."""
        for _ in range(40):
            for sheet in self.sheets():
                (work or self.return_sheet)(sheet)
            status = self.advance()
            assert not status.get("problems")
            if status["state"] == "complete":
                return status
        raise AssertionError("The release did not finish.")
