"""The links after review: confirmed false links out, found matches in, conflicts flagged."""

from pathlib import Path

import numpy as np
import pandas as pd

from linkqa.core.pairs import IDENTITY, Outcome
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
        scratch=run.folder.scratch,
    )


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
