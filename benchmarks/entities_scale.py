"""A national spine to its first sheet: python -m benchmarks.entities_scale FOLDER [RECORDS]

The same records and candidate pairs are audited twice: with the linker's clusters, and as a
pairwise study of the links that those imply. Both search 200 records. Each has its own process,
without Prefect, whose start would be the same for both. The data is kept in FOLDER.
"""

import argparse
import resource
import shutil
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import duckdb

from benchmarks.sampling_runs import print_heading, print_row
from linkqa.lifecycle.advance import advance
from linkqa.study.model import Study

# A person has one, two or three records, in as many sources. One record in fifty is split off, and
# one person in a hundred is merged with the next. Each record has a stranger as a candidate too.
_TABLES = """
CREATE MACRO chance(a, b) AS (hash(a, b) % 1000000) / 1e6;
CREATE MACRO name(person, k) AS
    translate(md5((hash(person, k) % 20000)::VARCHAR)[:7], '0123456789', 'ilmnorstuy');
CREATE TABLE spine AS SELECT i, i // 6 * 3 + [0, 1, 1, 2, 2, 2][i % 6 + 1] AS person,
    'R' || lpad((i * 2654435761 % 9999999967)::VARCHAR, 10, '0') AS unique_id,
    ['census', 'health', 'tax'][i % 3 + 1] AS source_dataset,
    CASE WHEN chance(i, 1) < 0.02 THEN -1 - i ELSE person + (chance(person, 2) < 0.01)::INTEGER
    END AS cluster_id
FROM range({records}) AS numbers(i);
CREATE VIEW clusters AS SELECT unique_id, source_dataset, cluster_id FROM spine;
CREATE VIEW records AS SELECT unique_id, source_dataset, name(person, 1) AS forename,
    name(person, 2) AS surname,
    (DATE '1930-01-01' + (hash(person) % 30000)::INTEGER)::VARCHAR AS born,
    name(person + (chance(i, 3) < 0.2)::INTEGER, 3) AS town FROM spine;
CREATE MACRO paired(kind) AS TABLE SELECT
    l.unique_id AS unique_id_l, l.source_dataset AS source_dataset_l,
    r.unique_id AS unique_id_r, r.source_dataset AS source_dataset_r,
    round(if(l.cluster_id = r.cluster_id, 1, -1) * 20 * chance(l.i, r.i) ** 0.5, 1) AS match_weight
FROM query_table(kind) JOIN spine AS l ON l.i = one JOIN spine AS r ON r.i = other
WHERE l.source_dataset <> r.source_dataset;
CREATE TABLE linked AS SELECT l.i AS one, r.i AS other
FROM spine AS l JOIN spine AS r ON l.cluster_id = r.cluster_id AND l.i < r.i;
CREATE TABLE compared AS
SELECT l.i AS one, r.i AS other FROM spine AS l JOIN spine AS r ON l.person = r.person AND l.i < r.i
UNION FROM linked UNION ALL SELECT i, i + 100 FROM spine;
CREATE VIEW pairs AS FROM paired('compared');
CREATE VIEW links AS SELECT * EXCLUDE (match_weight) FROM paired('linked');
"""


def generate(folder: Path, records: int) -> None:
    if (folder / "links.parquet").exists():
        return
    folder.mkdir(parents=True, exist_ok=True)
    with duckdb.connect() as connection:
        connection.execute("SET enable_progress_bar = false;" + _TABLES.format(records=records))
        for name in ("records", "clusters", "pairs", "links"):
            connection.table(name).write_parquet(str(folder / f"{name}.parquet"))


def first_sheet(folder: Path, decision: str) -> tuple[float, float, float]:
    """The CPU seconds, the seconds and the gigabytes that one study takes."""
    shutil.rmtree(folder / "qa", ignore_errors=True)
    inputs = {"pairs": "pairs.parquet", decision: f"{decision}.parquet", "left": "records.parquet"}
    settings = {"linkage": "across_sources", "inputs": inputs, "design": {"seed": 1}}
    study = Study.model_validate(
        {"name": "spine", "release": "1"} | settings, context={"folder": folder}
    )
    cpu, wall = time.process_time(), time.perf_counter()
    if not advance(study)["awaited"]["searches"]:
        raise SystemExit("No record was issued.")
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return time.process_time() - cpu, time.perf_counter() - wall, memory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("records", type=int, nargs="?", default=5_000_000)
    arguments = parser.parse_args()
    folder = arguments.folder.absolute() / f"spine-{arguments.records}"
    print_heading("Given", "CPU seconds", "Seconds", "Peak memory, GB")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        pool.submit(generate, folder, arguments.records).result()
        for decision in ("clusters", "links"):
            cpu, wall, memory = pool.submit(first_sheet, folder, decision).result()
            print_row(decision, f"{cpu:.0f}", f"{wall:.0f}", f"{memory:.1f}")


if __name__ == "__main__":
    main()
