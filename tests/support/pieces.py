"""Small tables that are worked through in many pieces, as national ones are."""

import numpy as np
import pandas as pd

from linkqa.frame.engine import bridge, disk_columns, parts, shuffle, traits
from linkqa.frame.model import CLUSTER_MEMBERS, LAST_STEP, LINKS

_IN_NO_ORDER = (LINKS, LAST_STEP, CLUSTER_MEMBERS)


def use_small_pieces(monkeypatch):
    for module in (bridge, disk_columns, parts, traits):
        monkeypatch.setattr(module, "BLOCK_ROWS", 64)
    monkeypatch.setattr(parts, "FEWEST_ROWS", 300)
    monkeypatch.setattr(parts, "MOST_ROWS", 450)
    monkeypatch.setattr(shuffle, "RANGE_ROWS", 200)
    monkeypatch.setattr(shuffle, "CACHED_KEYS", 100)


def in_files(table, folder, files):
    """A folder of Parquet files, each with several row groups."""
    folder.mkdir()
    for number, rows in enumerate(np.array_split(np.arange(len(table)), files)):
        table.iloc[rows].to_parquet(
            folder / f"{number:03}.parquet", index=False, row_group_size=130
        )
    return folder


def assert_same_frames(one, other):
    """Every file is the same, but for the inputs' names and the order of the list of links."""
    assert one.model_dump(exclude={"validation", "folder"}) == other.model_dump(
        exclude={"validation", "folder"}
    )
    names = {path.name for frame in (one, other) for path in frame.folder.iterdir()}
    for name in names - {"frame.json"}:
        paths = one.folder / name, other.folder / name
        if name.endswith(".parquet"):
            tables = [pd.read_parquet(path) for path in paths]
            if name in _IN_NO_ORDER:
                tables = [table.sort_values([*table], ignore_index=True) for table in tables]
            pd.testing.assert_frame_equal(*tables, check_exact=True, obj=name)
        else:
            assert paths[0].read_bytes() == paths[1].read_bytes(), name
