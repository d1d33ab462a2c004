"""National scale, through the command line: python -m benchmarks.scale FOLDER [CASE ...]

Each case runs `linkqa run` up to its first sheet. Its time is the median of its runs, and its net
time leaves out that of the same command on a tiny input, which is the start of Prefect and Great
Expectations. Memory is the most that the command and its children, Prefect's server among them,
held at once. It needs Linux.

The data is made on first use and kept in FOLDER: 7 GB in all. The pandas baselines need about 20 GB
of memory at 50M pairs. With --generate, nothing is measured.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import astuple, dataclass
from pathlib import Path
from statistics import median

import yaml

from benchmarks.scale_data import generate, input_names

MILLION = 1_000_000
POLL_SECONDS = 0.2
SUBGROUPS = ("sex", "age_group")


@dataclass(frozen=True)
class Case:
    rows: int
    shape: str = "usual"
    baseline: str | None = None
    subgroups: tuple[str, ...] = ()


CASES = {
    "tiny": Case(2000),
    "5M": Case(5 * MILLION),
    "5M-crowded": Case(5 * MILLION, "crowded"),
    "5M-tied": Case(5 * MILLION, "tied"),
    "5M-parts": Case(5 * MILLION, "parts"),
    "5M-gzip": Case(5 * MILLION, "gzip"),
    "5M-records": Case(5 * MILLION, "records", subgroups=SUBGROUPS),
    "50M": Case(50 * MILLION),
    "50M-subgroups": Case(50 * MILLION, subgroups=SUBGROUPS),
    "50M-read": Case(50 * MILLION, baseline="read"),
    "50M-pandas": Case(50 * MILLION, baseline="pandas"),
    "50M-pandas-codes": Case(50 * MILLION, baseline="pandas_codes"),
    "200M": Case(200 * MILLION),
}


@dataclass(frozen=True)
class Cost:
    seconds: float
    memory: int
    spilled: int


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--runs", type=int, default=3, help="of each case; the default is 3")
    parser.add_argument("--generate", action="store_true")
    arguments = parser.parse_args()
    cases = {name: CASES[name] for name in ["tiny", *(arguments.cases or CASES)]}
    root = arguments.folder.absolute()
    folders = {name: root / f"{case.rows}-{case.shape}" for name, case in cases.items()}
    for name, case in cases.items():
        generate(folders[name], case.rows, case.shape)
    if arguments.generate:
        return
    run(cases["tiny"], folders["tiny"])  # Prefect makes its database, and imports reach the cache.
    # The cases take turns, so that a slow spell of the machine's falls on all of them.
    turns = [
        {name: run(case, folders[name]) for name, case in cases.items()}
        for _ in range(arguments.runs)
    ]
    start_up = median(turn["tiny"].seconds for turn in turns)
    print("| Case | Seconds | Range | Net seconds | Peak memory, GB | Peak spill, GB |")
    print("|-|-|-|-|-|-|")
    for name, case in cases.items():
        seconds, memory, spilled = zip(*(astuple(turn[name]) for turn in turns), strict=True)
        net = median(seconds) - (0 if case.baseline else start_up)
        times = f"{median(seconds):.1f} | {min(seconds):.1f} to {max(seconds):.1f} | {net:.1f}"
        print(f"| {name} | {times} | {max(memory) / 1e9:.2f} | {max(spilled) / 1e9:.1f} |")


def run(case: Case, folder: Path) -> Cost:
    workspace = folder / "qa"
    shutil.rmtree(workspace, ignore_errors=True)
    if case.baseline:
        module = "benchmarks.scale_baselines"
        return measure([sys.executable, "-m", module, case.baseline, str(folder)], workspace)
    study = {
        "name": "scale",
        "inputs": input_names(case.shape),
        "design": {"seed": 1},
        "report": {"subgroups": list(case.subgroups)},
    }
    (folder / "study.yaml").write_text(yaml.safe_dump(study))
    command = [str(Path(sys.executable).with_name("linkqa")), "run", str(folder / "study.yaml")]
    cost = measure(command, workspace)
    if not any(workspace.glob("**/outbox/**/*.csv")) or any(workspace.glob("**/linkqa-*")):
        raise SystemExit(f"{workspace} has no sheet, or has temporary files left in it.")
    return cost


def measure(command: list[str], workspace: Path) -> Cost:
    start = time.perf_counter()
    memory = spilled = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(FileNotFoundError, ProcessLookupError):
                memory = max(memory, resident_bytes(process.pid))
                temporary = workspace.glob("**/linkqa-*/**/*")
                spilled = max(spilled, sum(path.stat().st_size for path in temporary))
            time.sleep(POLL_SECONDS)
    if process.returncode:
        raise SystemExit(f"{' '.join(command)} ended with status {process.returncode}.")
    return Cost(time.perf_counter() - start, memory, spilled)


def resident_bytes(process: int) -> int:
    """Of a process and all its descendants."""
    parents, pages = {}, {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(FileNotFoundError, ProcessLookupError):
            fields = path.read_text().rpartition(")")[2].split()
            number = int(path.parent.name)
            parents[number], pages[number] = int(fields[1]), int(fields[21])
    family = [process]
    for member in family:
        family += [child for child, parent in parents.items() if parent == member]
    return sum(pages.get(member, 0) for member in family) * os.sysconf("SC_PAGE_SIZE")


if __name__ == "__main__":
    main()
