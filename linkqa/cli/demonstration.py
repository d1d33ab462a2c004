"""The demo: two releases with simulated clerks, and their estimates beside the truth."""

from itertools import count
from pathlib import Path

import pandas as pd
import typer

from linkqa.cli.advancing import run_flow
from linkqa.cli.embedded import prefect_server
from linkqa.core.errors import InputError
from linkqa.core.layout import columns
from linkqa.core.wording import proportion
from linkqa.demo.population import CHANGED
from linkqa.demo.study import RELEASES, truth_file, write_demo
from linkqa.release.folder import REPORT
from linkqa.release.status import read_published
from linkqa.results.estimates import ESTIMATE_COLUMNS, PLACES
from linkqa.results.release import Status
from linkqa.study.load import load_study
from linkqa.study.model import Study

_DEFAULT = "linkqa-demo"


def demonstrate(folder: Path | None) -> int:
    """Run the demo, and return the exit status."""
    folder = folder or _unused_folder()
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} already holds files. Give the demo a new or empty folder.")
    typer.echo(f"Making two deliveries of a fictional census, and linking each, in {folder}")
    typer.echo(f"In the second, {CHANGED:.0%} of the records have changed.")
    typer.echo("The clerks are simulated: a table of true pairs answers every review.")
    path = write_demo(folder)
    with prefect_server():
        for release in RELEASES:
            study, truth = load_study(path, release), truth_file(folder, release)
            typer.echo(f"\nRelease {release}")
            if failure := run_flow(path, study, truth):
                return failure
            typer.echo(
                "\n".join(_beside_truth(read_published(study), _true_measures(study, truth)))
            )
    typer.echo(f"\nReport: {study.release_dir / REPORT}")
    return 0


def _unused_folder() -> Path:
    names = (Path(f"{_DEFAULT}-{number}" if number > 1 else _DEFAULT) for number in count(1))
    return next(name for name in names if not name.exists())


def _beside_truth(status: Status, truth: dict[str, float]) -> list[str]:
    rows = [
        (*row[:3], proportion(truth[measure], PLACES))
        for measure, row in zip(status.estimates, status.estimate_rows(), strict=True)
    ]
    pairs = status.links + (status.non_links or 0)
    reviewed = f"{status.reviewed:,} of {pairs:,} pairs were reviewed."
    reuse = [str(status.reuse)] if status.reuse else []
    table = columns([(*ESTIMATE_COLUMNS[:3], "Truth"), *rows])
    return ["", *table, "", reviewed, *reuse, *status.notes()]


def _true_measures(study: Study, truth: Path) -> dict[str, float]:
    files = study.inputs.files()
    ids = [study.columns.id_l, study.columns.id_r]
    tables = (
        pd.read_csv(truth, dtype=str),
        pd.read_csv(files["links"], dtype=str)[ids],
        pd.read_parquet(files["pairs"], columns=ids),
    )
    matches, links, pairs = (set(table.itertuples(index=False, name=None)) for table in tables)
    found, among_candidates = len(matches & links), len(matches & (links | pairs))
    return {
        "precision": found / len(links),
        "recall": found / among_candidates,
        "f": 2 * found / (len(links) + among_candidates),
        "recall_overall": found / len(matches),
        "f_overall": 2 * found / (len(links) + len(matches)),
    }
