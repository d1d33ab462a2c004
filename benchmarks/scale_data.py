"""Census-shaped linkages of any size, in Splink's columns, for benchmarks.scale.

Each record has eight candidates, two from each of four blocking rules. The rows are in order of
rule, as a linker writes them, and a record's candidates lie anywhere in the other file. Ids are
text, weights are tied, and each record has three covariates. About a ninth of the pairs are links.

The other shapes:

- `crowded`: one record has a million candidates. `tied`: all pairs have one score.
- `doubled`: every pair is listed twice. `parts` and `gzip`: other formats.
- `records`: with the two files of records, and the true pairs. `wide`: the records have 60 columns.
- `dedupe`: the same, with both files stacked in one. `clusters`: a dedupe that gives clusters.
"""

from collections.abc import Iterator
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from linkqa.frame.engine.fingerprints import hash_words

CANDIDATES = 8
CROWD = 1_000_000
WIDE_COLUMNS = 60
ONE_FILE = ("dedupe", "clusters")
WITH_RECORDS = ("records", "wide", *ONE_FILE)

_GROUP_ROWS = 122_880
_IDS = {"l": ("C", 2654435761), "r": ("H", 1597334677)}
_DIGITS = np.array([f"{number:05}" for number in range(100_000)], "S5")
_LETTERS = np.random.default_rng(0).choice([*"aaabcdeeefghiiklmnooprrsttuy"], (20_000, 7))
_NAMES = ["".join(letters) for letters in _LETTERS]
_COVARIATES = {
    "sex": ["F", "M"],
    "age_group": ["0-17", "18-24", "25-44", "45-64", "65+", None],
    "region": [f"E1200000{number}" for number in range(1, 10)],
}


def input_names(shape: str) -> dict[str, str]:
    pairs = {"parts": "pairs", "gzip": "pairs.csv.gz"}.get(shape, "pairs.parquet")
    roles = ["clusters" if shape == "clusters" else "links"]
    if shape in WITH_RECORDS:
        roles += ["left"] if shape in ONE_FILE else ["left", "right"]
    return {"pairs": pairs} | {role: f"{role}.parquet" for role in roles}


def generate(folder: Path, rows: int, shape: str = "usual") -> None:
    """Write the inputs, unless an earlier run has."""
    if (folder / "done").exists():
        return
    folder.mkdir(parents=True, exist_ok=True)
    crowd = min(CROWD, rows // 5) if shape == "crowded" else 0
    persons = (rows - crowd) // CANDIDATES // (2 if shape == "doubled" else 1)
    _write(folder, _pairs(persons, crowd, shape))
    if shape in WITH_RECORDS:
        _write(folder, _records(persons, shape))
    options = {"parts": "FORMAT parquet, FILE_SIZE_BYTES '16MB'", "gzip": "FORMAT csv"}
    if shape in options:
        paths = [str(folder / name) for name in (input_names(shape)["pairs"], "pairs.parquet")]
        duckdb.execute(f"COPY (FROM read_parquet($2)) TO $1 ({options[shape]})", paths)
        (folder / "pairs.parquet").unlink()
    (folder / "done").touch()


def _write(folder: Path, tables: Iterator[tuple[str, pa.Table]]) -> None:
    writers: dict[str, pq.ParquetWriter] = {}
    for name, table in tables:
        if name not in writers:
            repeating = [column for column in table.column_names if "unique_id" not in column]
            writers[name] = pq.ParquetWriter(
                folder / f"{name}.parquet",
                table.schema,
                use_dictionary=repeating,
                store_schema=False,
            )
        writers[name].write_table(table)
    for writer in writers.values():
        writer.close()


def _pairs(persons: int, crowd: int, shape: str) -> Iterator[tuple[str, pa.Table]]:
    stride, links = persons // CANDIDATES, []
    for row in _numbers(persons * CANDIDATES + crowd):
        left, k = row // 2 % persons, row // (2 * persons) * 2 + row % 2
        weight = _weight(left, k)
        right = (left + (k > 0) * (k * stride + _chance(left, 20 + k) % stride)) % persons
        if crowd:
            left, right = np.where(k < CANDIDATES, [left, right], [0 * row + persons, row % crowd])
        is_link = (weight > 0) & ((k == 0) | (k == 1) & (_weight(left, 0 * k) <= 0))
        stated = 0 * weight if shape == "tied" else weight
        pairs = {"match_weight": stated, "match_probability": 1 / (1 + np.exp2(-stated))}
        if shape not in ONE_FILE:
            pairs["source_dataset_l"] = _labels(["census"], 0 * row)
            pairs["source_dataset_r"] = _labels(["register"], 0 * row)
        ids = {"unique_id_l": _ids(left, "l"), "unique_id_r": _ids(right, "r")}
        pairs |= ids
        for end, person in (("l", left), ("r", right)):
            pairs |= {f"{name}_{end}": value for name, value in _covariates(person).items()}
        pairs["match_key"] = _labels([*"0123"], np.minimum(k // 2, 3))
        yield from [("pairs", pa.table(pairs))] * (2 if shape == "doubled" else 1)
        passes = _labels(["scored", "rule", "exact"], np.digitize(weight, [12.01, 20.01]))
        links.append(pa.table(ids | {"pass": passes}).filter(is_link))
        if sum(map(len, links)) > _GROUP_ROWS / 2:
            yield "links", pa.concat_tables(links)
            links = [links[0][:0]]
    yield "links", pa.concat_tables(links)


def _records(persons: int, shape: str) -> Iterator[tuple[str, pa.Table]]:
    """The two records of a person are a true pair, but for one in fifty, whose names differ."""
    for person in _numbers(persons):
        is_true, age = _chance(person, 30) % 50 > 0, 18 + _chance(person, 31) % 70
        yield "truth", pa.table({f"unique_id_{e}": _ids(person, e) for e in "lr"}).filter(is_true)
        for end, file in (("l", "left"), ("r", "left" if shape in ONE_FILE else "right")):
            named, ids = np.where(is_true | (end == "l"), person, ~person), _ids(person, end)
            record = {"unique_id": ids, "age": age, **_covariates(person)}
            record["forename"], record["surname"] = (_drawn(_NAMES, named, k) for k in (32, 33))
            record["income"] = 10_000 + 300 * age + _chance(named, 34) % 8000
            for k in range(WIDE_COLUMNS - len(record) if shape == "wide" else 0):
                codes = _drawn(_NAMES[: 10 * k + 2], named, 40 + k)
                record[f"item_{k}"] = codes if k % 2 else _chance(person + (end == "r"), k) % 9999
            yield file, pa.table(record)
            is_alone = (end == "r") & (_weight(person, 0 * person) <= 0)
            yield "clusters", pa.table({"unique_id": ids, "cluster_id": 2 * person + is_alone})


def _numbers(size: int) -> Iterator[np.ndarray]:
    return (np.arange(at, min(at + _GROUP_ROWS, size)) for at in range(0, size, _GROUP_ROWS))


def _chance(person: np.ndarray, k: np.ndarray | int) -> np.ndarray:
    """A random number of 63 bits, which the person and `k` decide."""
    return (hash_words((person * 128 + k).view(np.uint64)) >> 1).view(np.int64)


def _weight(person: np.ndarray, k: np.ndarray) -> np.ndarray:
    bits = _chance(person, k)
    bell = 2 * (sum(bits >> shift & 2**21 - 1 for shift in (0, 21, 42)) / 2**21 - 1.5)
    return np.round(np.where(k == 0, 12 + 9 * bell, -11 + 6 * bell), 1)


def _ids(person: np.ndarray, end: str) -> pa.Array:
    letter, step = _IDS[end]
    ids = np.empty(len(person), "S1,S5,S5")
    high, low = np.divmod(person * step % 9_999_999_967, 100_000)
    ids["f0"], ids["f1"], ids["f2"] = letter, _DIGITS[high], _DIGITS[low]
    offsets = np.arange(len(ids) + 1, dtype=np.int32) * ids.itemsize
    return pa.StringArray.from_buffers(len(ids), pa.py_buffer(offsets), pa.py_buffer(ids.tobytes()))


def _covariates(person: np.ndarray) -> dict[str, pa.Array]:
    return {name: _drawn(of, person, k) for k, (name, of) in enumerate(_COVARIATES.items(), 10)}


def _drawn(values: list, person: np.ndarray, k: int) -> pa.Array:
    return _labels(values, _chance(person, k) % len(values))


def _labels(values: list, codes: np.ndarray) -> pa.Array:
    """A last value of None is a missing one."""
    known = [value for value in values if value is not None]
    return pa.DictionaryArray.from_arrays(codes.astype(np.int32), known, mask=codes >= len(known))
