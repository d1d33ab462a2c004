"""Whole commands, small and national: python -m benchmarks.scale FOLDER [CASE ...]

Most cases run `linkqa run` up to its first sheet. A case's time is the median of its runs, and its
net time leaves out that of the same command on a tiny input, which is the start of Prefect and
Great Expectations. CPU time and memory are those of the command and its children, Prefect's server
among them. It needs Linux.

The data is made on first use and kept in FOLDER: 17 GB in all. The pandas baselines need about
20 GB of memory at 50M pairs. With --generate, nothing is measured.
"""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import astuple, dataclass
from pathlib import Path
from statistics import median
from typing import Literal

import pandas as pd
import yaml

from benchmarks.scale_data import ONE_FILE, generate, input_names

MILLION = 1_000_000
POLL_SECONDS = 0.2
SUBGROUPS = ("sex", "age_group")
REFUSED = 2


@dataclass(frozen=True)
class Case:
    rows: int
    shape: str = "usual"
    baseline: str | None = None
    subgroups: tuple[str, ...] = ()
    until: Literal["first sheet", "second run", "finished", "refused"] = "first sheet"


CASES = {
    "tiny": Case(2000),
    "sheet-back": Case(2000, until="second run"),
    "5M": Case(5 * MILLION),
    "5M-crowded": Case(5 * MILLION, "crowded"),
    "5M-tied": Case(5 * MILLION, "tied"),
    "5M-parts": Case(5 * MILLION, "parts"),
    "5M-gzip": Case(5 * MILLION, "gzip"),
    "5M-wide": Case(5 * MILLION, "wide"),
    "5M-finished": Case(5 * MILLION, "records", until="finished"),
    "5M-dedupe": Case(5 * MILLION, "dedupe", until="finished"),
    "5M-clusters": Case(5 * MILLION, "clusters", until="finished"),
    "50M": Case(50 * MILLION),
    "50M-subgroups": Case(50 * MILLION, subgroups=SUBGROUPS),
    "50M-doubled": Case(50 * MILLION, "doubled", until="refused"),
    "50M-read": Case(50 * MILLION, baseline="read"),
    "50M-pandas": Case(50 * MILLION, baseline="pandas"),
    "50M-pandas-codes": Case(50 * MILLION, baseline="pandas_codes"),
    "500M": Case(500 * MILLION),
}


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    memory: int
    spilled: int


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--runs", type=int, default=3, help="of each case; the default is 3")
    parser.add_argument("--beside", type=Path, help="another checkout, to time in the same run")
    parser.add_argument("--generate", action="store_true")
    arguments = parser.parse_args()
    cases = {name: CASES[name] for name in ["tiny", *(arguments.cases or CASES)]}
    root = arguments.folder.absolute()
    for case in cases.values():
        generate(folder_of(root, case), case.rows, case.shape)
    if arguments.generate:
        return
    checkouts = {"": Path(__file__).parent.parent}
    checkouts |= {", beside": arguments.beside.absolute()} if arguments.beside else {}
    for checkout in checkouts.values():
        run(root, cases["tiny"], checkout)  # Prefect makes its database, and imports are cached.
    runs = [(name, of) for name in cases for of in checkouts if not (of and cases[name].baseline)]
    # The cases take turns, so that a slow spell of the machine's falls on all of them.
    turns = [
        {(name, of): run(root, cases[name], checkouts[of]) for name, of in runs}
        for _ in range(arguments.runs)
    ]
    print("| Case | Seconds | Range | Net seconds | CPU seconds | Memory, GB | Spill, GB |")
    print("|-|-|-|-|-|-|-|")
    for name, of in runs:
        seconds, cpu, memory, spilled = zip(*(astuple(t[name, of]) for t in turns), strict=True)
        start_up = 0 if cases[name].baseline else median(t["tiny", of].seconds for t in turns)
        cells = [
            f"{median(seconds):.1f} | {min(seconds):.1f} to {max(seconds):.1f}",
            f"{median(seconds) - start_up:.1f} | {median(cpu):.1f}",
            f"{max(memory) / 1e9:.2f} | {max(spilled) / 1e9:.2f}",
        ]
        print(f"| {name}{of} | {' | '.join(cells)} |")


def folder_of(root: Path, case: Case) -> Path:
    return root / f"{case.rows}-{case.shape}"


def write_study(folder: Path, case: Case, **settings: object) -> Path:
    study = {
        "name": "scale",
        "linkage": "dedupe" if case.shape in ONE_FILE else "one_to_one",
        "inputs": input_names(case.shape),
        "design": {"seed": 1},
        "report": {"subgroups": list(case.subgroups)},
    }
    if case.until == "finished":
        study["regressions"] = {"income": {"formula": "income_r ~ age_l + C(sex_l)"}}
    (folder / "study.yaml").write_text(yaml.safe_dump(study | settings))
    return folder / "study.yaml"


def run(root: Path, case: Case, checkout: Path) -> Cost:
    folder = folder_of(root, case)
    workspace = folder / "qa"
    shutil.rmtree(workspace, ignore_errors=True)
    environment = os.environ | {"PYTHONPATH": str(checkout), "PREFECT_HOME": str(root / "prefect")}
    if case.baseline:
        command = [
            sys.executable,
            "-P",
            "-m",
            "benchmarks.scale_baselines",
            case.baseline,
            str(folder),
        ]
        return measure(command, environment, workspace)
    command = [str(Path(sys.executable).with_name("linkqa")), "run", str(write_study(folder, case))]
    command += ["--truth", str(folder / "truth.parquet")] * (case.until == "finished")
    cost = measure(command, environment, workspace, REFUSED * (case.until == "refused"))
    if case.until == "second run":
        return_sheets(workspace)
        cost = measure(command, environment, workspace)
    left = {"first sheet": "**/outbox/**/*.csv", "finished": "**/results.json"}.get(case.until, "*")
    if not any(workspace.glob(left)) or any(workspace.glob("**/linkqa-*")):
        raise SystemExit(f"{workspace} lacks {left}, or has temporary files left in it.")
    print(checkout, case, cost, file=sys.stderr)
    return cost


def return_sheets(workspace: Path) -> None:
    for path in workspace.glob("**/outbox/*.csv"):
        sheet = pd.read_csv(path, dtype=str, encoding="utf-8-sig")
        agree = sheet.filter(like="region").nunique(axis=1) == 1
        sheet["verdict"] = agree.map({True: "match", False: "non-match"})
        sheet.to_csv(path.parent.with_name("inbox") / path.name, index=False)


def measure(
    command: list[str], environment: dict[str, str], workspace: Path, status: int = 0
) -> Cost:
    start, cpu = time.perf_counter(), cpu_of_children()
    memory = spilled = 0
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, env=environment, stdout=quiet, stderr=quiet) as process:
        while process.returncode is None:
            with suppress(FileNotFoundError, ProcessLookupError):
                memory = max(memory, resident_bytes(process.pid))
                spilled = max(spilled, spilled_bytes(workspace))
            with suppress(subprocess.TimeoutExpired):
                process.wait(POLL_SECONDS + (time.perf_counter() - start) / 100)
    if process.returncode != status:
        raise SystemExit(f"{' '.join(command)} ended with status {process.returncode}.")
    return Cost(time.perf_counter() - start, cpu_of_children() - cpu, memory, spilled)


def cpu_of_children() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def spilled_bytes(workspace: Path) -> int:
    size = 0
    for path in workspace.glob("**/linkqa-*/**/*"):
        with suppress(FileNotFoundError):
            size += path.stat().st_size
    return size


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
