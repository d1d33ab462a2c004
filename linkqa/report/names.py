"""What the report calls each measure. Recall never appears without its scope."""

import re

from linkqa.core.json_object import Json
from linkqa.study.reporting import POOLED

MEASURES = {
    "precision": "precision",
    "recall": "recall among candidate pairs",
    "recall_overall": "overall recall",
    "f": "F among candidate pairs",
    "f_overall": "overall F",
}
TARGETS = {
    "f": "1 \N{MINUS SIGN} F",
    "precision": "1 \N{MINUS SIGN} precision",
    "recall": "1 \N{MINUS SIGN} recall",
    "both": "both 1 \N{MINUS SIGN} precision and 1 \N{MINUS SIGN} recall",
}
LINKAGES = {
    "one_to_one": "one-to-one linkage",
    "many_to_many": "many-to-many linkage",
    "dedupe": "deduplication",
}
SIDES = {"link": "links", "non_link": "non-links"}
ERRORS = {"link": "false links", "non_link": "missed matches"}


def title(measure: str) -> str:
    """A measure's name at the start of a sentence or as a heading."""
    return capitalised(MEASURES[measure])


def outside(results: Json) -> str:
    """Where the matches lie that only a search for partners can find."""
    if results["non_links"] is None:
        return "outside the links"
    return "outside the candidate pairs" + " or in the cut-off" * bool(results["cut_off"]["size"])


def record_file(side: str, results: Json) -> str:
    """A file of records, in a sentence."""
    return "the file" if results["linkage"] == "dedupe" else f"the {side} file"


def quoted(label: str) -> str:
    """A label that might otherwise read as part of its sentence."""
    return f"\N{LEFT DOUBLE QUOTATION MARK}{label}\N{RIGHT DOUBLE QUOTATION MARK}"


def capitalised(text: str) -> str:
    """Text with a capital first letter, and the rest as it was."""
    return text[:1].upper() + text[1:]


def estimates_in_order(results: Json) -> dict[str, Json]:
    """The release's measures, with each overall figure beside its figure among candidates."""
    return {name: results["estimates"][name] for name in MEASURES if name in results["estimates"]}


def category(row: Json, table: Json) -> str:
    """A category's label. A pool is called after those of its members that may be named."""
    if row["category"] != POOLED:
        return str(row["category"])
    named, others = table["pooled"]["named"], table["pooled"]["others"]
    members = [*named, "others"] if others and named else named or ["others"]
    return f"{' + '.join(members)} (pooled)"


def file_stem(place: int, name: str) -> str:
    """A user's name as part of a file's name. Its place in the study keeps it unique."""
    return "_".join([str(place), *re.findall(r"[a-z0-9]+", name.lower()[:40])])


def stratum_name(stratum: Json, results: Json) -> str:
    """A stratum's label, with its half where the design has twins."""
    twins = results["settings"]["design"]["twins"]
    label: str = stratum["label"]
    return f"{label} (half {stratum['twin'] + 1})" if twins else label
