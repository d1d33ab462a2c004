"""Which bands of the pairs between unlinked records are left to the record search."""

from collections.abc import Sequence

import numpy as np

from linkqa.estimation.records import File
from linkqa.frame.inputs.session import Session
from linkqa.sampling.bands import Cell

SAMPLED_PER_RECORD = 2
"""For each unlinked record, so many of the likeliest of those pairs are sampled at most."""


def faint_line(session: Session, searched: File, cells: Sequence[Cell]) -> float:
    """The risk at and below which those pairs are faint, given their cells."""
    risks = np.concatenate([cell.risks for cell in cells])
    counts = np.concatenate([cell.counts for cell in cells])
    unlinked = max(session.ingested.rows[searched] - session.decision.links, 0)
    order = np.argsort(-risks)
    beyond = np.cumsum(counts[order]) > SAMPLED_PER_RECORD * unlinked
    return float(risks[order][beyond][0]) if beyond.any() else -np.inf
