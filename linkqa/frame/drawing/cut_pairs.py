"""Whether the linker saved only its likelier pairs, as `predict(threshold_match_probability=...)`.

The matches among the pairs that it dropped are missed matches that no review of pairs can see.
"""

import math

import numpy as np

from linkqa.frame.inputs.decision import non_link_role
from linkqa.frame.inputs.session import Session
from linkqa.frame.model import PairsCut

FAINTEST_CUT = 0.0001
"""Splink scores some pair below this probability whenever it keeps them all."""
PLAINEST_CUT = 0.1
"""Any linker scores some pair below this probability, even among a few non-links."""


def find_cut(session: Session) -> PairsCut | None:
    """The sign that the file of candidate pairs was cut, or None if there is none."""
    decision, stated = session.decision, session.study.inputs.every_candidate
    if session.first_frame:
        return session.first_frame.pairs_cut
    if decision.non_links is None:
        return None
    if not decision.non_links:
        return "no_non_links"
    if stated is not None:
        return None if stated else "stated"
    if session.own_scale:
        # All that a cut at the links' own threshold leaves is the few that lost to a better pair.
        links, others = session.own_scale.links.values, session.own_scale.non_links.values
        few = decision.non_links < decision.links and len(links) and len(others)
        return "few_non_links" if few and np.median(others) >= links[0] else None
    weights = decision.outlines["non_link"]["weight"]
    lowest = np.fmin.reduce([np.fmin.reduce(block) for block in weights])
    expected = _expected_probability(session, decision.non_links)
    # The margin keeps a score of exactly 0.1 at its cut, however its logarithm was rounded.
    return "no_low_scores" if lowest > math.log2(expected / (1 - expected)) - 1e-6 else None


def _expected_probability(session: Session, non_links: int) -> float:
    """A probability that some pair of a whole file is below. More non-links reach further down."""
    file = session.files[non_link_role(session) or "pairs"]
    if any(name.lower().startswith("gamma_") for name in file.columns):
        return FAINTEST_CUT
    return min(max(10 / non_links, FAINTEST_CUT), PLAINEST_CUT)
