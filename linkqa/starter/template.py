"""A draft's settings as a study file that explains itself."""

import json
import os
import re
import textwrap
from pathlib import Path

from linkqa.starter.draft import Draft
from linkqa.study.design import Design

_MEANINGS = {
    "pairs": "every candidate pair",
    "links": "the pairs that were linked",
    "clusters": "records in one cluster are linked",
    "decision": "the column that marks the links",
    "threshold": "a link has at least this probability",
    "weight_threshold": "a link has at least this weight",
    "score_threshold": "a link has at least this score",
    "link_value": "any other value is a non-link",
    "outer_join": "a row with one id is a record with no link",
    "left_source": "how the clusters mark the left records",
    "score": "on its own scale: neither a probability nor log odds",
    "left": "the records, for clerks, the record search and regressions",
    "weight_base": "the weights are natural logarithms",
    "suffixes": "how the pairs name the two records' fields",
    "record_id": "a column of the records, or their positions: (row) or (row from 0)",
}

_STUDY = """\
# A linkqa study. Paths are relative to this file.
# The first run pins the inputs and the design, so check them before it.
#
{assumptions}

name: {name}
release: "1"  # or leave this out and put {{release}} in the paths: each match is then a release
workspace: qa  # results go to qa/NAME/RELEASE, which will hold personal data
# one_to_one, many_to_one, one_to_many, many_to_many, dedupe or across_sources
linkage: {linkage}

inputs:
{inputs}

columns:
{columns}
  # true_id: nhs_number  # a trusted id that some records have, which settles their pairs

design:
  measure: {measure}  # what the target is for: f, precision, recall or both
  target_cv: {design.target_cv}  # of the error, such as 1 - F; null spends the whole budget
  budget: {design.budget}  # the most pairs to review
  # sittings: 4  # the most batches that clerks are asked for
  # decisions: 1500  # a cap on all that they answer, repeats and searches included
  search_records: {design.search_records}  # records to search for matches that blocking lost

# review:
#   format: xlsx  # csv, xlsx or crow
#   reviewers: [first, second]  # with two or more, repeats go to someone else

# A release that does not show this accuracy fails its gate.
# require: {{precision: 0.99}}

# Non-links that are never sampled.
# cut_off: {{below_probability: 0.0001}}

# Accuracy and link rates by the categories of these columns.
# report: {{subgroups: [sex, age_group]}}

# Models to fit across the links, corrected for linkage error.
# regressions:
#   income: {{formula: "income_r ~ age_l + C(sex_l)"}}
#   died: {{records: left, family: logistic, formula: "linked ~ age_l"}}  # unlinked records too
"""


def render(draft: Draft, *, name: str, folder: Path) -> str:
    """The text of a study file that will stand in `folder`."""
    inputs = {
        setting: _path(value, folder) if isinstance(value, Path) else value
        for setting, value in draft.inputs.items()
    }
    assumptions = (
        textwrap.fill(sentence, 100, initial_indent="# - ", subsequent_indent="#   ")
        for sentence in draft.assumptions
    )
    design = Design.model_construct()
    return _STUDY.format(
        assumptions="\n".join(["# Assumed when this file was written:", *assumptions]),
        name=_scalar(name),
        linkage=draft.linkage,
        inputs="\n".join(_line(*setting) for setting in inputs.items()),
        columns="\n".join(_line(*setting) for setting in draft.columns.items()),
        measure=design.measure if "pairs" in inputs else "precision",
        design=design,
    )


def _line(setting: str, value: str | float | tuple[str, str]) -> str:
    text = f"[{', '.join(map(_scalar, value))}]" if isinstance(value, tuple) else _scalar(value)
    return f"  {setting}: {text}" + (f"  # {_MEANINGS[setting]}" if setting in _MEANINGS else "")


def _scalar(value: str | float) -> str:
    is_plain = isinstance(value, str) and re.fullmatch(r"[A-Za-z_/][\w./-]*", value)
    if is_plain and str(value).lower() != "null":
        return str(value)
    return json.dumps(value, ensure_ascii=False)


def _path(path: Path, folder: Path) -> str:
    """Relative where the two share a folder below the root, so that they can move together."""
    full = path.absolute().parent.resolve() / path.name
    home = folder.resolve()
    if full.parts[:2] != home.parts[:2]:
        return full.as_posix()
    return Path(os.path.relpath(full, home)).as_posix()
