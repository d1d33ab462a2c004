"""An audit from Python. It is an ordinary release, whose sheets go out and return as DataFrames."""

import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Self, Unpack, cast

import pandas as pd

from linkqa.core.errors import InputError
from linkqa.core.file_modes import require_file_modes
from linkqa.frame.model import read_frame
from linkqa.interface.dataframes import FilePath, Tabular, as_file, as_rows
from linkqa.interface.settings import HEADER, Settings, guess_study
from linkqa.lifecycle.advance import advance
from linkqa.lifecycle.evidence import Evidence
from linkqa.release.folder import Folder
from linkqa.release.log import read_log
from linkqa.release.status import read_status
from linkqa.results.release import Results, Status
from linkqa.review.answers import COMMENT, REVIEW_ID, VERDICT
from linkqa.review.cards import cards_by_sheet
from linkqa.review.ledger import read_ledger
from linkqa.review.outcomes import awaited
from linkqa.review.sheets import make_sheet
from linkqa.study.load import load_study
from linkqa.study.write import write_study
from linkqa.tables.write import write_csv

_STUDY_FILE, _COPIES = "study.yaml", "dataframes"
# Always one name, since the inbox lets only the file that changed a verdict change it back.
_RETURNED = "recorded-sheet.csv"


class Audit:
    """Measure a linkage by clerical review, from DataFrames or files.

    This guesses the columns as `linkqa init` does, validates every row and draws the first round.
    It takes the same steps as `linkqa run`, without Prefect.

    Args:
        pairs: The linker's scored pairs, or its clusters. Each table may be a pandas or Polars
            DataFrame, or a path.
        links: The final links, or a table of clusters.
        left: The left records, or all the records of a dedupe.
        right: The right records.
        seed: Fixes the sample. Left out, one is drawn and recorded.
        folder: Where to keep the release, its study file and a copy of each DataFrame. The same
            call again goes on from where it stopped. Left out, they are in a private temporary
            folder until the audit is closed or garbage collected, or Python exits.
        **settings: Options of `linkqa init`, such as `threshold=0.9`, and sections of a study
            file, such as `design={"budget": 500}` or `require=Requirement(precision=0.99)`.

    Attributes:
        study: The settings, as guessed and given.
        assumptions: A sentence for each guess about the tables.
        status: Where the release stood after the last step, with provisional estimates.

    Raises:
        InputError: If a table or setting is faulty, or is not the one that began the release.

    Examples:
        A linkage of three links, small enough to review whole. The clerk compares the names:

        >>> links = pd.DataFrame({"unique_id_l": ["a", "b", "c"], "unique_id_r": ["x", "y", "z"]})
        >>> links = links.assign(name_l=["Ann", "Bo", "Cy"], name_r=["Ann", "Bo", "Di"])
        >>> audit = Audit(links, links_only=True, seed=1)
        >>> while not audit.complete:
        ...     sheet = audit.to_review()
        ...     audit.record(sheet.assign(verdict=sheet["name_l"] == sheet["name_r"]))
        >>> round(audit.results.precision.estimate, 3)
        0.667
    """

    def __init__(
        self,
        pairs: Tabular,
        *,
        links: Tabular | None = None,
        left: Tabular | None = None,
        right: Tabular | None = None,
        seed: int | None = None,
        folder: FilePath | None = None,
        **settings: Unpack[Settings],
    ) -> None:
        self._temporary = ExitStack()
        if folder is None:
            folder = self._temporary.enter_context(tempfile.TemporaryDirectory(prefix="linkqa-"))
        home = Path(folder).expanduser().absolute()
        tables = {"pairs": pairs, "links": links, "left": left, "right": right}
        copies = _own_folder(home)
        earlier = set(copies.iterdir())
        try:
            files = {
                k: as_file(table, k, copies) for k, table in tables.items() if table is not None
            }
            self.study, self.assumptions = guess_study(
                files, settings, seed=seed, home=home, scratch=copies
            )
            self._run()
            write_study(self.study, home / _STUDY_FILE, HEADER)
        except BaseException:
            for unused in set(copies.iterdir()) - earlier:
                shutil.rmtree(unused)
            self.close()
            raise

    @classmethod
    def resume(cls, path: FilePath, release: str | None = None) -> Self:
        """Go on with an audit that is on disk, without its DataFrames.

        Args:
            path: The `folder` of an earlier audit, or any study file.
            release: The release, in a series. Left out, it is the latest.
        """
        path = Path(path).expanduser()
        audit = cls.__new__(cls)
        audit._temporary, audit.assumptions = ExitStack(), []
        audit.study = load_study(path / _STUDY_FILE if path.is_dir() else path, release)
        audit._run()
        return audit

    @property
    def complete(self) -> bool:
        """Whether the review is over, so that there are `results`."""
        return isinstance(self.status, Results)

    @property
    def results(self) -> Results:
        """All that the complete release publishes. Until then this raises InputError."""
        if not isinstance(self.status, Results):
            raise InputError(f"{self.status.waiting_for()} `status` has provisional estimates.")
        return self.status

    def sheets(self) -> dict[str, pd.DataFrame]:
        """Every review that is awaited, under the name of its sheet, with pairs before searches.

        The columns are those of the sheet in the outbox, and every cell is text.
        """
        folder = self._folder()
        log = read_log(folder)
        id_names = read_frame(folder / log.state.frame_name).id_names
        found = {}
        for _, reviews in awaited(read_ledger(folder, log), log).groupby("kind"):
            for name, cards in cards_by_sheet(folder, reviews).items():
                sheet = make_sheet(cards, id_names)
                found[name] = pd.DataFrame(sheet.rows, columns=list(sheet.columns), dtype="str")
        return found

    def to_review(self) -> pd.DataFrame:
        """The first of the `sheets`, or one with no rows if nothing is awaited.

        A sheet of pairs has a row for each. A record search, known by its `other_id` column, has a
        row for each record and then one for each proposed partner.
        """
        nothing = pd.DataFrame(columns=[REVIEW_ID, VERDICT, COMMENT], dtype="str")
        return next(iter(self.sheets().values()), nothing)

    def record(self, sheet: Tabular) -> None:
        """Take in a sheet's verdicts, and issue whatever is then due.

        Args:
            sheet: Any rows of a sheet, with `verdict` filled in as a clerk would, or with True for
                a match and False for a non-match. A blank leaves its review awaited, and a new
                verdict replaces an earlier one.

        Raises:
            InputError: If some rows cannot be read. The others still count. The message numbers
                rows as a spreadsheet does, so the first is row 2.
        """
        table = as_rows(sheet, "sheet", [REVIEW_ID, VERDICT])
        path = self._folder().inbox / _RETURNED
        path.unlink(missing_ok=True)  # Clerks share the inbox, so a link there is never followed.
        write_csv(path, table.columns, (row.cells for row in table.rows))
        if problems := [problem for problem in self._run() if problem.startswith(_RETURNED)]:
            raise InputError("\n".join(problems))

    def advance(self) -> list[str]:
        """Take in what clerks have put in the inbox or answered on their page, as a run does.

        Returns:
            A sentence for each fault in the inbox.
        """
        self._folder()
        return self._run()

    def close(self) -> None:
        """Delete the temporary folder, if there is one. `status` and `results` remain."""
        self._temporary.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return str(self.status)

    def _repr_html_(self) -> str:
        return self.status._repr_html_()

    def _run(self) -> list[str]:
        advance(self.study)
        standing, folder = read_status(self.study), self._folder()
        published = cast(Status, standing.published)  # A run that ends has published one.
        # The file has 95% limits alone. The same figures, worked out again, have any others.
        live = Evidence(folder, read_log(folder)).figures()
        self.status = published.model_copy(
            update={"estimates": live.estimates, "totals": live.totals}
        )
        return list(standing.problems)

    def _folder(self) -> Folder:
        if not (folder := Folder(self.study.release_dir)).started:
            raise InputError("This audit's folder has gone. Give `folder` to keep an audit.")
        return folder


def _own_folder(home: Path) -> Path:
    """Mark a folder as an audit's, and return its private place for copies of DataFrames."""
    study, copies = home / _STUDY_FILE, home / _COPIES
    is_ours = study.is_file() and study.read_bytes().startswith(HEADER.encode())
    if not is_ours and (study.exists() or copies.exists()):
        raise InputError(
            f"{home} has a {_STUDY_FILE} or {_COPIES} that Audit did not write. Give another "
            "folder, or go on with that study by Audit.resume."
        )
    copies.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not is_ours:
        study.write_text(HEADER, encoding="utf-8")
    require_file_modes(copies, "workspace")
    return copies
