"""A study's board: a row for each release, read from the folders alone.

One release that cannot be read must hide no other, so its fault becomes that row's problem.
"""

from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal

from pydantic import Field

from linkqa.core.errors import InputError
from linkqa.core.saved import Saved
from linkqa.core.wording import counted, listed
from linkqa.release.folder import Folder
from linkqa.release.last_run import cut_short, inbox_has_changed, nothing_new
from linkqa.release.log import read_log
from linkqa.release.series import every_release
from linkqa.release.session import is_held
from linkqa.release.state import ReleaseState
from linkqa.release.status import how_to_decide, read_status
from linkqa.results.estimates import GateResult
from linkqa.results.figures import ANYONE
from linkqa.results.release import Standing, Status
from linkqa.study.load import study_name, waiting_releases
from linkqa.study.model import Study

_MOST_PROBLEMS = 20

State = Literal[
    "files_missing", "not_started", "running", "refused", "awaiting_review", "complete", "damaged"
]


class Held(Saved):
    """One reviewer's outstanding reviews, and when the oldest of them went out."""

    reviewer: str
    reviews: int
    since: datetime
    overdue: bool

    def __str__(self) -> str:
        late = ", overdue" if self.overdue else ""
        return f"{self.reviewer}: {self.reviews:,} since {self.since.day} {self.since:%b %Y}{late}"


class Row(Saved):
    """Where one release stands. Its revision, gate and signer are those of its current results.

    `unread` says that something has changed which no run has taken in.
    """

    release: str
    state: State
    revision: int | None = None
    manifest_sha256: str | None = None
    unread: bool = False
    held: list[Held] = Field(default_factory=list)
    gate: GateResult | None = None
    signed_by: str | None = None
    problems: list[str] = Field(default_factory=list)
    next: str

    @property
    def state_in_words(self) -> str:
        revision = f", revision {self.revision}" if self.revision else ""
        return self.state.replace("_", " ") + revision + ", changes unread" * self.unread

    @property
    def signed(self) -> str:
        return f"by {self.signed_by}" if self.signed_by else "no"

    @property
    def needs_attention(self) -> bool:
        """Whether it has a problem, an overdue review, or an unsigned gate that did not pass."""
        undecided = self.gate not in (None, "pass") and not self.signed_by
        return bool(self.problems) or undecided or any(held.overdue for held in self.held)

    def first_problems(self) -> list[str]:
        """As many of the problems as a page can show, line by line."""
        lines = [line for problem in self.problems for line in problem.splitlines()]
        more = len(lines) - _MOST_PROBLEMS
        rest = [f"And {more:,} more, which `linkqa status --all --json` lists."] if more > 0 else []
        return lines[:_MOST_PROBLEMS] + rest


class Board(Saved):
    """A study's releases, newest first."""

    name: str
    releases: list[Row]

    @property
    def headline(self) -> str:
        """Which releases need attention, as a sentence."""
        if needy := [row.release for row in self.releases if row.needs_attention]:
            return f"{listed(needy)} {'needs' if len(needy) == 1 else 'need'} attention."
        return f"{counted(len(self.releases), 'release')}, and no problems."


def read_board(path: Path) -> Board:
    """Read where each of a study's releases stands. It waits for no run and opens no table.

    Args:
        path: The study file.

    Returns:
        A row for each release that has begun, or of which any input has arrived.

    Raises:
        InputError: The study file is faulty.
    """
    rows, missing = [], waiting_releases(path)
    for root, study in reversed(every_release(path).items()):
        try:
            rows.append(_row(Folder(root), study, missing.get(root.name, [])))
        except (InputError, OSError, ValueError) as fault:
            why = str(fault) if isinstance(fault, InputError) else f"{root} cannot be read."
            mend = f"Run `linkqa verify {root}`, and restore what it names."
            rows.append(Row(release=root.name, state="damaged", problems=[why], next=mend))
    return Board(name=study_name(path), releases=rows)


def chosen_release(path: Path, release: str) -> str | None:
    """The release that a form names. It may name none only where just the latest is open."""
    if release.strip():
        return release.strip()
    live = [root.name for root, study in every_release(path).items() if study]
    unsigned = {row.release for row in read_board(path).releases if not row.signed_by}
    if unsigned.intersection(live[:-1]):
        names = listed([name for name in live if name in unsigned])
        raise InputError(f"Name the release: nothing is chosen for you. Still open: {names}.")
    return None


def _row(folder: Folder, study: Study | None, missing: list[Path]) -> Row:
    name, logged = folder.root.name, read_log(folder).state
    absent = [f"{file.name} is missing, or is still being written." for file in missing]
    if study is None and not folder.started:
        mend = "Deliver the missing files."
        return Row(release=name, state="files_missing", problems=absent, next=mend)
    place = {"workspace": folder.root.parents[1], "name": folder.root.parent.name, "release": name}
    settings = study or logged.logged_study.model_copy(update=place)
    standing, running = read_status(settings), is_held(folder)
    results = standing.results
    changed = not nothing_new(study) if study else folder.inbox.is_dir() and _has_returns(folder)
    unread = changed and standing.published is not None and not running
    held = _held(standing.published, logged, settings) if standing.published else []
    problems = [standing.refusal, cut_short(folder), *standing.lapsed_seal(), *standing.problems]
    problems += results.failed_regressions() if results else []
    if study is None and (unread or not results):
        problems += absent or ["No run can advance it: the study file no longer finds its inputs."]
        step = "Put its inputs back, or run it with the study file that began it."
    elif running or (changed and not cut_short(folder)):
        step = "Wait for the run." if running else "Wait for the next sweep, or run the release."
    else:
        step = _next(standing, held, was_cut_short=bool(cut_short(folder)))
    return Row(
        release=name,
        state="running" if running else "refused" if standing.refusal else standing.state,
        revision=results.revision if results else None,
        manifest_sha256=logged.revisions[-1].manifest_sha256 if results else None,
        unread=unread,
        held=held,
        gate=results.gate_result if results else None,
        signed_by=standing.sign_off.name if standing.sign_off else None,
        problems=list(filter(None, problems)),
        next=step,
    )


def _has_returns(folder: Folder) -> bool:
    return any(folder.inbox.iterdir()) and inbox_has_changed(folder)


def _held(status: Status, logged: ReleaseState, study: Study) -> list[Held]:
    # A status from linkqa 0.1.0 does not say who holds the reviews.
    counts = status.held_by or ({ANYONE: status.outstanding} if status.outstanding else {})
    due = datetime.now(UTC) - timedelta(days=study.review.overdue_days)
    since = {who: logged.issued_at[status.held_from.get(who, 0) - 1] for who in counts}
    return [
        Held(reviewer=who, reviews=count, since=since[who], overdue=since[who] < due)
        for who, count in counts.items()
    ]


def _next(standing: Standing, held: list[Held], *, was_cut_short: bool) -> str:
    """What to do, in words that hold both in the UI and at a terminal."""
    if standing.refusal:
        return "Mend what was refused. The next sweep or run then takes it up."
    if was_cut_short:
        return "Run the release again. Nothing was lost."
    if standing.problems:
        return "Mend or remove what could not be read in the inbox."
    if late := [one.reviewer for one in held if one.overdue]:
        return f"Chase {'the clerks' if ANYONE in late else listed(late)}, or close the round."
    if (results := standing.results) is None:
        return "Wait for the clerks."
    if results.failed_regressions():
        return "Mend the regression in the study file, and run the release."
    if standing.sign_off:
        return "Nothing."
    if results.gate and results.gate.result == "inconclusive":
        return how_to_decide(results.gate, results)
    if results.gate_not_passed:
        return "The gate failed. Read the report, and improve the linkage or sign it off as it is."
    return "Read the report, then sign it off."
