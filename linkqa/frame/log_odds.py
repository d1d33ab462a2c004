"""Whether the pairs' score is log odds or a probability, or has a scale of its own.

A study that names a column as `columns.weight` claims that it holds log odds. The data can refute
that: log odds fall well to both sides of 0, where a match is as likely as not.
"""

from collections.abc import Mapping

from linkqa.core.errors import InputError
from linkqa.frame.files import read_errors
from linkqa.frame.pair_tables import has_column
from linkqa.frame.score_bins import SCORE_EDGES
from linkqa.frame.session import Session
from linkqa.tables.header import fold


def has_own_scale(session: Session, stated: Mapping[str, str]) -> bool:
    """Whether the score keeps its own scale. `stated` has a query for each file of pairs.

    Raises InputError if it does, and the study sets a limit in terms of probability.
    """
    study = session.study
    if session.first_frame:
        return session.first_frame.score_edges is not None
    own = bool(study.columns.score) or _refutes_log_odds(session, stated)
    limits = {
        "inputs.threshold": (study.inputs.threshold, "inputs.score_threshold"),
        "cut_off.below_probability": (study.cut_off.below_probability, "cut_off.below_score"),
    }
    for setting, (value, instead) in limits.items():
        if own and value is not None:
            name = study.columns.score or study.columns.weight
            raise InputError(
                f"{setting} is a probability, but the values of {name} are not on the scale of "
                f"probabilities or log odds. Name it as columns.score, and give {instead} on its "
                f"own scale in place of {setting}."
            )
    return own


def _refutes_log_odds(session: Session, stated: Mapping[str, str]) -> bool:
    """Splink's weight is trusted, and so is one with a stated base or a probability beside it."""
    study, files = session.study, [session.files[role] for role in stated]
    named = study.columns.weight
    vouched = study.columns.weight_base == "e" or has_column(session, files, "probability")
    if not named or fold(named) == "match_weight" or vouched:
        return False
    if not SCORE_EDGES[0] <= (study.inputs.weight_threshold or 0) <= SCORE_EDGES[-1]:
        return True
    ends = []
    for role, query in stated.items():
        with read_errors(session.files[role].source):
            found = session.rows(f"SELECT min(stated_weight), max(stated_weight) FROM ({query})")
        ends += [end for end in found[0] if end is not None]
    return bool(ends) and (min(ends) >= -1 or max(ends) <= 1)
