"""The links after review: confirmed false links out, found matches in, conflicts flagged."""

from pathlib import Path

import numpy as np
import pandas as pd

from linkqa.core.pairs import IDENTITY, Outcome
from linkqa.estimation.records import Match
from linkqa.frame.corrected_clusters import Verdicts
from linkqa.frame.links import correct_links
from linkqa.lifecycle.evidence import Evidence
from linkqa.lifecycle.run import Run
from linkqa.results.inputs import CorrectedLinks

_PAIR = list(IDENTITY)

# A probability of None takes the stratum's audited rate, as the estimates do for unsure pairs.
# A pair that a closed release left awaiting its deciding review could go either way.
_JUDGEMENTS = {
    Outcome.UNREVIEWED: ("unreviewed", None),
    Outcome.CORRECT: ("confirmed", 1.0),
    Outcome.ERROR: ("false", 0.0),
    Outcome.UNSURE: ("unsure", None),
    Outcome.PENDING_CORRECT: ("unsure", 0.5),
    Outcome.PENDING_ERROR: ("unsure", 0.5),
}


def write_corrected_links(run: Run, evidence: Evidence, out: Path) -> CorrectedLinks:
    """Write the corrected links and the links confirmed false, and return their counts."""
    reviewed, found = _reviewed_links(evidence), _found_matches(evidence)
    rates = np.asarray(evidence.accuracy.rates, dtype=float)
    return correct_links(
        run.study,
        evidence.frame,
        out,
        reviewed=reviewed,
        found=found,
        rates=rates,
        verdicts=_verdicts(evidence, reviewed, found) if evidence.frame.clusters else None,
        scratch=run.folder.scratch,
    )


def _verdicts(evidence: Evidence, reviewed: pd.DataFrame, found: pd.DataFrame) -> Verdicts:
    def pairs(table: pd.DataFrame) -> list[Match]:
        left, right = (zip(table[f"source_{end}"], table[f"id_{end}"], strict=True) for end in "lr")
        return list(zip(left, right, strict=True))

    persons = evidence.settling.persons if evidence.settling else []
    # A person with more records than the clerk was shown is not known whole.
    whole = [named for named, parts in persons if sum(one.records for one in parts) == len(named)]
    named = evidence.lost.records.matches if evidence.lost else set()
    confirmed, false = (reviewed[reviewed["status"] == one] for one in ("confirmed", "false"))
    return Verdicts(whole, [*pairs(confirmed), *pairs(found), *named], pairs(false))


def _reviewed_links(evidence: Evidence) -> pd.DataFrame:
    links = evidence.pairs[evidence.pairs["side"] == "link"]
    judgements = [_JUDGEMENTS[Outcome(outcome)] for outcome in links["outcome"]]
    judged = pd.DataFrame(judgements, index=links.index, columns=["status", "probability"])
    return links[_PAIR].astype("str").join(judged.astype({"status": "str", "probability": float}))


def _found_matches(evidence: Evidence) -> pd.DataFrame:
    """Each match that was found, once, with the number of missed matches that it stands for."""
    errors = evidence.errors.found
    found = errors[~errors["false"]].groupby(_PAIR, as_index=False)[["weight"]].sum()
    if evidence.lost is None:
        return found.assign(lost_by_blocking=False)
    found = found.merge(evidence.lost.found[[*_PAIR, "lost_by_blocking"]], "left", on=_PAIR)
    return found.assign(lost_by_blocking=found["lost_by_blocking"].eq(True))
