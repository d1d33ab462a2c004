"""Which of a series' earlier verdicts have been rotated out."""

import numpy as np
import pandas as pd
import pyarrow as pa

from linkqa.core.arrays import Mask
from linkqa.frame.engine.fingerprints import hash_texts
from linkqa.frame.engine.order import turns
from linkqa.frame.model import Frame


def has_rotated(frame: Frame, units: pd.DataFrame, since: pd.Series | float) -> Mask:
    """Say which units have taken a new place in the draw order.

    Args:
        frame: The frame of the later release.
        units: Its pairs or searched records, with their `kind`, ids and sources.
        since: How far the series had rotated at the earlier release, for all or for each.

    Returns:
        True or False for each row of `units`.
    """
    left, right = (
        units[f"source_{end}"] + "\x1f" + units[f"id_{end}"]
        if frame.several_sources
        else units[f"id_{end}"]
        for end in "lr"
    )
    is_pair = units["kind"] == "pair"
    keys = left.where(is_pair, "record:" + units["source_l"]), right.where(is_pair, units["id_l"])
    hash_l, hash_r = (hash_texts(pa.array(key.tolist(), pa.string())) for key in keys)
    then = turns(hash_l, hash_r, np.asarray(since, float))
    return np.asarray(turns(hash_l, hash_r, frame.rotation) != then)
