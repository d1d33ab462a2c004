"""Census-shaped pairs of any size, in Splink's columns, for benchmarks.scale.

Each record has eight candidates, two from each of four blocking rules. The rows are in order of
rule, as a linker writes them, and a record's candidates lie anywhere in the other file. Ids are
text, weights are tied, and each record has three covariates. About a ninth of the pairs are links.
"""

from pathlib import Path

import duckdb

CANDIDATES = 8
CROWD = 1_000_000

_RECORDS = {"left": "id_l(person)", "right": "id_r(person)"}
_MACROS = """
CREATE MACRO chance(a, b) AS (hash(a * 64 + b) % 1000000) / 1e6;
CREATE MACRO id(letter, person, step) AS
    letter || lpad((person * step % 9999999967)::VARCHAR, 10, '0');
CREATE MACRO id_l(person) AS id('C', person, 2654435761);
CREATE MACRO id_r(person) AS id('H', person, 1597334677);
CREATE MACRO name(person, k) AS
    translate(md5((hash(person, k) % 20000)::VARCHAR)[:7], '0123456789', 'ilmnorstuy');
CREATE MACRO sex(person) AS ['F', 'M'][1 + (hash(person, 'sex') % 2)::INTEGER];
CREATE MACRO age_group(person) AS
    ['0-17', '18-24', '25-44', '45-64', '65+', NULL][1 + (hash(person, 'age') % 6)::INTEGER];
CREATE MACRO region(person) AS 'E' || (12000001 + hash(person, 'region') % 9);
CREATE MACRO bell(person, k) AS
    2 * (chance(person, k) + chance(person, k + 8) + chance(person, k + 16) - 1.5);
CREATE MACRO weight(person, k) AS
    round(CASE WHEN k = 0 THEN 12 + 9 * bell(person, k) ELSE -11 + 6 * bell(person, k) END, 1);
"""


def input_names(shape: str) -> dict[str, str]:
    pairs = {"parts": "pairs", "gzip": "pairs.csv.gz"}.get(shape, "pairs.parquet")
    records = {side: f"{side}.parquet" for side in _RECORDS if shape == "records"}
    return {"pairs": pairs, "links": "links.parquet"} | records


def generate(folder: Path, rows: int, shape: str = "usual") -> None:
    """Write the inputs, unless an earlier run has.

    In the shape `crowded` one record has a million candidates, and in `tied` all pairs have one
    score. `parts` and `gzip` are other formats, and `records` adds the two record files.
    """
    pairs, links, *records = (folder / name for name in input_names(shape).values())
    if links.exists():
        return
    folder.mkdir(parents=True, exist_ok=True)
    options = {
        "parts": "FORMAT parquet, FILE_SIZE_BYTES '16MB', OVERWRITE",
        "gzip": "FORMAT csv, COMPRESSION gzip",
    }
    settings = {"memory_limit": "1GB", "temp_directory": str(folder / "spill")}
    with duckdb.connect(config=settings) as connection:
        connection.execute("SET enable_progress_bar = false;" + _MACROS)
        connection.execute(f"CREATE VIEW pairs AS {_pairs(rows, shape)}")
        connection.execute(
            "COPY (SELECT * EXCLUDE (is_link, pass) FROM pairs) TO ? "
            f"({options.get(shape, 'FORMAT parquet')})",
            [str(pairs)],
        )
        connection.execute(
            "COPY (SELECT unique_id_l, unique_id_r, pass FROM pairs WHERE is_link) TO ? "
            "(FORMAT parquet)",
            [str(links.with_suffix(".part"))],
        )
        for path in records:
            connection.execute(
                f"""COPY (
                    SELECT {_RECORDS[path.stem]} AS unique_id, name(person, 1) AS forename,
                        name(person, 2) AS surname, sex(person) AS sex,
                        age_group(person) AS age_group, region(person) AS region
                    FROM range({rows // CANDIDATES}) AS numbers(person)
                ) TO ? (FORMAT parquet)""",
                [str(path)],
            )
    links.with_suffix(".part").rename(links)


def _pairs(rows: int, shape: str) -> str:
    crowd = min(CROWD, rows // 5) if shape == "crowded" else 0
    persons = (rows - crowd) // CANDIDATES
    stride = persons // CANDIDATES
    return f"""
        WITH places AS (
            SELECT i // 2 % {persons} AS person, i // {2 * persons} * 2 + i % 2 AS k
            FROM range({persons * CANDIDATES}) AS numbers(i)
        ), candidates AS (
            SELECT person AS l, k, weight(person, k) AS score,
                CASE WHEN k = 0 THEN person
                ELSE (person + k * {stride} + (hash(person, k) % {stride})::BIGINT) % {persons}
                END AS r
            FROM places
            UNION ALL SELECT {persons}, 7, weight(i, 7), i FROM range({crowd}) AS numbers(i)
        )
        SELECT {"0" if shape == "tied" else "score"}::DOUBLE AS match_weight,
            1 / (1 + pow(2, -match_weight)) AS match_probability,
            'census' AS source_dataset_l, 'register' AS source_dataset_r,
            id_l(l) AS unique_id_l, id_r(r) AS unique_id_r,
            sex(l) AS sex_l, sex(r) AS sex_r,
            age_group(l) AS age_group_l, age_group(r) AS age_group_r,
            region(l) AS region_l, region(r) AS region_r,
            (k // 2)::VARCHAR AS match_key,
            score > 0 AND (k = 0 OR (k = 1 AND weight(l, 0) <= 0)) AS is_link,
            CASE WHEN score > 20 THEN 'exact' WHEN score > 12 THEN 'rule' ELSE 'scored' END AS pass
        FROM candidates"""
