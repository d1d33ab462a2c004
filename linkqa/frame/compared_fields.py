"""The fields by which partners are proposed for a record.

Fields that clerks do not see help too, but for the linker's and the id that they check. A wide file
is mostly columns for analysis, which cost time and drown the few that tell persons apart. So only
those are kept on which linked records agree most beyond chance.
"""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from linkqa.core.pairs import IDENTITY
from linkqa.estimation.records import File
from linkqa.frame.blinding import LINKER, TRUE_ID, withheld
from linkqa.frame.inputs.records import record_fields, record_role
from linkqa.frame.inputs.session import Session
from linkqa.frame.inputs.sources import FILES
from linkqa.frame.model import Frame
from linkqa.frame.records import look_up
from linkqa.tables.header import fold

MOST_FIELDS = 12
_LINKS_OF_A_STRATUM = 30

ComparedFields = Mapping[File, list[str]]


def compared_fields(session: Session, frame: Frame) -> ComparedFields:
    """Each file's fields, in its own order."""
    usable: dict[File, list[str]] = {}
    hidden: dict[str, str] = {}
    for side in FILES:
        fields = record_fields(session, record_role(session, side))
        hidden |= withheld(session.study, fields, frame.clerk_fields)
        usable[side] = [name for name in fields if hidden.get(name) not in (LINKER, TRUE_ID)]
    if max(map(len, usable.values())) <= MOST_FIELDS:
        return usable
    links = frame.reserve([*IDENTITY, "side"], depth=_LINKS_OF_A_STRATUM).query("side == 'link'")
    left, right = (look_up(session, links, side).rename(columns=fold) for side in FILES)

    def worth(name: str) -> float:
        if fold(name) in left and fold(name) in right:
            return _evidence(left[fold(name)], right[fold(name)])
        # Clerks see a field of one file only if the other has it under another name.
        return 0 if name in hidden else math.inf

    best = {side: sorted(usable[side], key=worth, reverse=True)[:MOST_FIELDS] for side in FILES}
    return {side: [name for name in usable[side] if name in best[side]] for side in FILES}


def _evidence(left: "pd.Series[str]", right: "pd.Series[str]") -> float:
    """m log(m / u), where a share m of the links agree, and a share u of unrelated records."""
    m, u = (
        ((left.to_numpy() == others).sum() + 0.5) / (len(left) + 1)
        for others in (right.to_numpy(), np.roll(right.to_numpy(), 1))
    )
    return float(m * math.log(m / u))
