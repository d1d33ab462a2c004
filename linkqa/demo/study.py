"""The demonstration study: two deliveries of a census linked to a tax register."""

from pathlib import Path

import numpy as np

from linkqa.demo.population import make_series

RELEASES = ("2026-q1", "2026-q2")
PERSONS = 10_000

STUDY = """\
# A census linked to a tax register. Every person in these files is fictional.
name: census-tax
linkage: one_to_one          # a record has at most one true partner

inputs:                      # each folder that fits {release} is one release
  pairs: data/{release}/pairs.parquet    # scored candidate pairs, under Splink's column names
  links: data/{release}/links.csv        # the pairs that were linked, and in which pass
  left: data/{release}/left.csv          # the census
  right: data/{release}/right.csv        # the tax register

design:
  target_cv: 0.1             # review until 1 - F is known to within about a tenth of itself
  budget: 6000               # and never more pairs than this
  seed: 1                    # so that the demo repeats; leave it out of a real study

predictors:                  # the report says which of these foretell errors
  columns: [region, collection, sex, age]

report:
  subgroups: [region, sex]   # precision and recall for each category of these

require:                     # the gate: a release that cannot show this much exits with status 3
  precision: 0.9
  recall: 0.75

regressions:                 # fitted across the links, with and without correction for false links
  income:
    formula: income_r ~ age_l + C(sex_l)
"""


def write_demo(folder: Path) -> Path:
    """Write both releases' files and the study file, and return the study file's path."""
    folders = [truth_file(folder, release).parent for release in RELEASES]
    make_series(folders, persons=PERSONS, rng=np.random.default_rng(0))
    path = folder / "study.yaml"
    path.write_text(STUDY, encoding="utf-8")
    return path


def truth_file(folder: Path, release: str) -> Path:
    """The true pairs of one release, from which its verdicts are simulated."""
    return folder / "data" / release / "truth.csv"
