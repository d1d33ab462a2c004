"""What the report calls a release's files, strata and categories."""

import re

from linkqa.results.estimates import (
    MEASURE_NAMES,
    EstimatedMeasure,
    MeasureName,
    SampleEstimates,
    StratumEstimate,
)
from linkqa.results.link_rates import Pooled
from linkqa.results.release import Results
from linkqa.study.reporting import POOLED

LINKAGES = {
    "one_to_one": "one-to-one linkage",
    "many_to_one": "many-to-one linkage",
    "one_to_many": "one-to-many linkage",
    "many_to_many": "many-to-many linkage",
    "dedupe": "deduplication",
    "across_sources": "linkage across several sources",
}
SIDES = {"link": "links", "non_link": "non-links"}
ERRORS = {"link": "false links", "non_link": "missed matches"}


def outside(results: Results) -> str:
    """Where the matches lie that only a search for partners can find."""
    if results.non_links is None:
        return "outside the links"
    return "outside the candidate pairs" + " or in the cut-off" * bool(results.cut_off.size)


def record_file(side: str, results: Results) -> str:
    """A file of records, in a sentence."""
    return "the file" if results.linkage.one_file else f"the {side} file"


def quoted(label: str) -> str:
    """A label that might otherwise read as part of its sentence."""
    return f"\N{LEFT DOUBLE QUOTATION MARK}{label}\N{RIGHT DOUBLE QUOTATION MARK}"


def estimates_in_order(results: SampleEstimates) -> dict[MeasureName, EstimatedMeasure]:
    """The release's measures, with each overall figure beside its figure among candidates."""
    return {name: results.estimates[name] for name in MEASURE_NAMES if name in results.estimates}


def category(label: str, pool: Pooled) -> str:
    """A category's label. A pool is called after those of its members that may be named."""
    if label != POOLED:
        return label
    members = [*pool.named, "others"] if pool.others or not pool.named else pool.named
    return f"{' + '.join(members)} (pooled)"


def file_stem(number: int, name: str) -> str:
    """A user's name as part of a file's name. Its number in the study keeps it unique."""
    return "_".join([str(number), *re.findall(r"[a-z0-9]+", name.lower()[:40])])


def stratum_name(stratum: StratumEstimate, results: SampleEstimates) -> str:
    """A stratum's label, with its half where the design has twins."""
    twins = any(row.twin for row in results.strata)
    return f"{stratum.label} (half {stratum.twin + 1})" if twins else stratum.label
