"""What benchmarks.scale compares linkqa with: python -m benchmarks.scale_baselines NAME FOLDER

`pandas` does linkqa's stages (validate, rank by rivals, stratify, draw) in vectorised pandas, with
pandas' own hash as the draw key. `pandas_codes` is the same once the ids have been turned into
integer codes, as someone who had profiled it would do. `read` only reads every column in DuckDB.
"""

import sys
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

from linkqa.sampling.bands import band_edges

IDS = ["unique_id_l", "unique_id_r"]
DEPTH = 12_000


def read_every_column(folder: Path) -> None:
    duckdb.execute(
        "SELECT max(hash(COLUMNS(*))) FROM read_parquet(?)", [str(folder / "pairs.parquet")]
    )


def draw_with_pandas(folder: Path, *, codes: bool = False) -> None:
    pairs = pd.read_parquet(folder / "pairs.parquet")
    links = pd.read_parquet(folder / "links.parquet")
    keys = _add_codes(pairs, links) if codes else IDS
    _validate(pairs, links, keys)
    pairs = pairs.merge(links[[*keys, "pass"]], on=keys, how="left")
    is_link = pairs["pass"].notna()
    pairs["stratum"] = _stratify(pairs, is_link, keys)
    pairs["key"] = pd.util.hash_pandas_object(pairs[IDS], index=False, hash_key="0" * 15 + "1")
    drawn = pairs.groupby("stratum")["key"].nsmallest(DEPTH).index.get_level_values(-1)
    pairs.loc[drawn].to_parquet(folder / "baseline_reserve.parquet")
    pairs.loc[is_link, [*IDS, "stratum", "pass"]].to_parquet(folder / "baseline_links.parquet")


def _add_codes(pairs: pd.DataFrame, links: pd.DataFrame) -> list[str]:
    for name in IDS:
        codes, _ = pd.concat([pairs[name], links[name]]).factorize()
        pairs[f"{name}_code"], links[f"{name}_code"] = np.split(codes, [len(pairs)])
    return [f"{name}_code" for name in IDS]


def _validate(pairs: pd.DataFrame, links: pd.DataFrame, keys: list[str]) -> None:
    for table in (pairs, links):
        if table[IDS].isna().any(axis=None) or table.duplicated(keys).any():
            raise ValueError("a missing id or a repeated pair")
    if not pairs["match_probability"].between(0, 1).all():
        raise ValueError("a probability outside 0 to 1")


def _stratify(pairs: pd.DataFrame, is_link: pd.Series, keys: list[str]) -> np.ndarray:
    weight = pairs["match_weight"].clip(-80, 80)
    table = pd.DataFrame({"odds": np.exp2(weight), "links": is_link})
    left, right = (table.groupby(pairs[key], sort=False).transform("sum") for key in keys)
    rivals = (left["odds"] + right["odds"] - 2 * table["odds"]).clip(lower=0)
    margin = (weight - np.log2(1 + rivals)).round(2).to_numpy()
    group = np.where(is_link, 0, np.where(left["links"] + right["links"] == 0, 1, 2))
    stratum = np.empty(len(pairs), np.int16)
    for number in range(3):
        members = group == number
        risk = margin[members] if number == 0 else -margin[members]
        places = np.array(band_edges(len(risk))) - 1
        stratum[members] = 100 * number + np.partition(risk, places)[places].searchsorted(risk)
    return stratum


BASELINES = {
    "read": read_every_column,
    "pandas": draw_with_pandas,
    "pandas_codes": lambda folder: draw_with_pandas(folder, codes=True),
}

if __name__ == "__main__":
    BASELINES[sys.argv[1]](Path(sys.argv[2]))
