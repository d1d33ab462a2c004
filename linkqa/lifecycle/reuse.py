"""What a release shares with the earlier ones of its series, for its status and its trend."""

from pathlib import Path

import numpy as np
import pandas as pd

from linkqa.core.pairs import IDENTITY, Outcome
from linkqa.estimation.gate import OVERALL
from linkqa.estimation.overlap import correlation
from linkqa.frame.rotation import has_rotated
from linkqa.lifecycle.evidence import Evidence
from linkqa.release.folder import Folder
from linkqa.release.integrity import differences
from linkqa.release.log import read_log
from linkqa.results.estimates import MeasureName
from linkqa.results.reuse import Overlap, Reuse, ReusedFrom
from linkqa.review.outcomes import judged_units
from linkqa.review.standing import verdicts_of
from linkqa.sampling.objective import influences

_UNIT = ["kind", "side", *IDENTITY]
_ERRORS = [Outcome.ERROR, Outcome.PENDING_ERROR]


def summarise_reuse(evidence: Evidence) -> Reuse | None:
    """Count the reused verdicts by their source. None if the series had none to offer."""
    ledger = evidence.ledger
    if ledger.earlier.empty:
        return None
    units = judged_units(ledger, evidence.study.review)
    units = units[["unit"]].assign(is_pair=units["kind"] == "pair", now=verdicts_of(units))
    earlier = ledger.earlier.merge(units, on="unit").sort_values("time", kind="stable")
    fresh = earlier[~earlier["reused"] & earlier["is_pair"] & (earlier["now"] != "")]
    sources = [
        ReusedFrom(
            release=str(release),
            date=rows["time"].iloc[-1][:10],
            pairs=int(rows["is_pair"].sum()),
            searches=int((~rows["is_pair"]).sum()),
        )
        for release, rows in earlier[earlier["reused"]].groupby("release", sort=False)
    ]
    differed = int((fresh["now"] != fresh["verdict"]).sum())
    return Reuse(sources=sources, rechecked=len(fresh), differed=differed)


def overlap(evidence: Evidence, last: Path) -> Overlap | None:
    """How the estimates go with those of the `last` complete release, if it had the same order."""
    folder = Folder(last)
    log = read_log(folder)
    if log.state.draws[0].seed != evidence.log.state.draws[0].seed or differences(folder, log):
        return None
    before = Evidence(folder, log)
    then, now = _weighted_units(before), _weighted_units(evidence)
    now["rotated"] = has_rotated(evidence.frame, now, before.frame.rotation)
    units = then.assign(rotated=False).merge(now, "outer", [*_UNIT, "rotated"]).fillna(0)
    weights, errors = (units.filter(like=name).to_numpy() for name in ("weight", "errors"))
    accuracy, correlations = evidence.accuracy, {}
    missed = accuracy.missed_matches.estimate if accuracy.missed_matches else 0
    lost = evidence.lost.total.estimate if evidence.lost else 0
    for measure in ("precision", "recall", "f"):
        names: dict[MeasureName, bool] = {measure: False}
        if evidence.lost and measure in OVERALL:
            names[OVERALL[measure]] = True
        for name, is_overall in names.items():
            counts = accuracy.false_links.estimate, missed + lost * is_overall
            per_false, per_missed = influences(measure, accuracy.tally.links, *counts)
            by_side = {"link": per_false, "non_link": per_missed}
            influence = units["side"].map(by_side).fillna(per_missed * is_overall)
            found = correlation(weights, errors, np.asarray(influence, np.float64))
            correlations[name] = round(found, 4)
    return Overlap(release=last.name, correlations=correlations)


def _weighted_units(evidence: Evidence) -> pd.DataFrame:
    """Each reviewed pair and searched record, with its `weight` and the `errors` found on it."""
    sample = evidence.sample()
    errors = sample["outcome"].isin(_ERRORS).astype(float)
    parts = [sample.assign(kind="pair", weight=sample["sampling_weight"], errors=errors)]
    if evidence.lost:
        records = evidence.lost.records
        share = 0.5 if records.plan.linkage.one_file else 1
        found = {answer.unit: share * len(answer.lost) for answer in records.answers}
        searched = evidence.records[evidence.records["unit"].isin(found)]
        sizes = searched["stratum"].map(lambda number: records.plan.strata[number].population)
        weight = sizes / searched.groupby("stratum")["unit"].transform("size")
        parts.append(searched.assign(weight=weight, errors=searched["unit"].map(found)))
    return pd.concat([part[[*_UNIT, "weight", "errors"]] for part in parts], ignore_index=True)
