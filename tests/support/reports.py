"""Complete releases of each kind, and their reports as a reader sees them."""

import base64
import csv
import html
import json
import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from linkqa.lifecycle.advance import advance
from linkqa.results.release import Results
from linkqa.study.load import load_study
from tests.support.linkage import write_linkage, write_study

MARKER = "Qzx"
HOSTILE = '=1+1 <script>alert(1)</script> $\\bad{$ "東京"'


@dataclass(frozen=True)
class Report:
    """A folder that holds report.html, tables and perhaps results.json."""

    folder: Path

    @classmethod
    def of(cls, study):
        return cls(max((study.release_dir / "revisions").iterdir()))

    @property
    def results(self):
        return json.loads((self.folder / "results.json").read_text("utf-8"))

    def typed(self, **changes):
        """The results as a model, with some of their keys replaced."""
        return Results.model_validate(self.results | changes)

    @property
    def html(self):
        return (self.folder / "report.html").read_text("utf-8")

    @property
    def charts(self):
        found = re.findall(r'src="data:image/svg\+xml;base64,([^"]+)"', self.html)
        return [base64.b64decode(chart).decode() for chart in found]

    def text(self, section=None):
        """The words of the page, or of one section."""
        pattern = rf'<section id="{section}".*?</section>' if section else r"<body>.*</body>"
        words = re.sub(r"<[^>]+>", " ", re.search(pattern, self.html, re.DOTALL).group())
        return " ".join(html.unescape(words).split())

    def table(self, name):
        with (self.folder / "tables" / f"{name}.csv").open(
            encoding="utf-8-sig", newline=""
        ) as file:
            return list(csv.DictReader(file))

    def everything(self):
        """All that would leave the building with the report."""
        tables = [path.read_text("utf-8") for path in (self.folder / "tables").iterdir()]
        return "\n".join([self.text(), *self.charts, *tables, json.dumps(self.results)])


def complete(home, **settings):
    """The report of a release of the linkage in `home`, with simulated verdicts."""
    study = load_study(write_study(home, **settings))
    advance(study, truth=home / "truth.csv")
    return Report.of(study)


def write_regions(home):
    """A linkage whose records have a region: one awkwardly named, and one of only three people."""
    write_linkage(home, persons=900, marker=MARKER)
    for side in ("left", "right"):
        records = pd.read_csv(home / f"{side}.csv", dtype=str)
        person = records["name"].rank(method="first")
        bands = pd.cut(person, [0, 3, 150, 450, 900], labels=["Rockall", "Fife", HOSTILE, "Kent"])
        records.assign(region=bands).to_csv(home / f"{side}.csv", index=False)
    return home
