"""Handing reviews to several reviewers at once, and keeping their verdicts.

The desk writes nothing but its journals in the inbox. A run collects those like any returned
sheet, so neither ever waits for the other. Every request names the review that it is about, so one
that is sent twice does no more than it did once.
"""

import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from linkqa.core.errors import DamagedReleaseError
from linkqa.release.folder import LOG_HEAD, Folder
from linkqa.review import journal
from linkqa.review.answers import Answer, Problems
from linkqa.review.inbox import list_files
from linkqa.review.ledger import WITHDRAWN
from linkqa.review.page import views
from linkqa.review.page.refusals import AnsweredError, FinishedError, NotYoursError
from linkqa.review.page.snapshot import Snapshot, Task, read_snapshot
from linkqa.study.model import Study

HOLD_SECONDS = 30 * 60
"""How long a review is kept for someone who has it on screen and has gone quiet."""
HISTORY_PAGE = 50


@dataclass(frozen=True)
class _Hold:
    review_id: str
    since: float


class Desk:
    """The state of a page. Its methods may be called from any thread.

    `reviewers` gives those who are expected to work on it, for whom a repeat may be kept.
    """

    def __init__(
        self,
        study: Study,
        reviewers: Callable[[], Collection[str]],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.study, self.folder = study, Folder(study.release_dir)
        self._reviewers, self._clock = reviewers, clock
        self._lock = threading.Lock()
        self._holds: dict[str, _Hold] = {}
        self._open: dict[str, Task] = {}
        self._journals = self._read_journals()
        self._adopt(read_snapshot(self.folder, Snapshot()))

    def next(self, reviewer: str, showing: str = "") -> views.Screen:
        """The review to show now, and the reviewer's progress. A tab keeps what it is `showing`."""
        with self._current():
            if self._is_free_for(reviewer, showing):
                self._hold(reviewer, showing)
            return self._screen(reviewer)

    def task(self, reviewer: str, review_id: str) -> tuple[Task, Snapshot]:
        """A review that this reviewer may answer, or has answered."""
        with self._current():
            if not (self._is_free_for(reviewer, review_id) or self._is_own(reviewer, review_id)):
                raise NotYoursError
            return self._snapshot.tasks[review_id], self._snapshot

    def answer(
        self, answer: Answer, *, change: bool = False, confirmed: bool = False
    ) -> views.Screen:
        """Put a verdict on the disk, and only then give the next review.

        It replaces the reviewer's earlier verdict only if it is meant as a `change`. In a finished
        release it must be `confirmed`.
        """
        reviewer, review_id = answer.reviewer, answer.review_id
        with self._current():
            if self._is_own(reviewer, review_id):
                kept = self._journal(reviewer)[review_id]
                if kept.says != answer.says and not change:
                    raise AnsweredError
                if (kept.says, kept.comment) == (answer.says, answer.comment):
                    return self._screen(reviewer)
            elif not self._is_free_for(reviewer, review_id):
                raise NotYoursError
            self._write(answer, confirmed=confirmed)
            self._open.pop(review_id, None)
            return self._screen(reviewer)

    def undo(self, reviewer: str, review_id: str, *, confirmed: bool = False) -> views.Screen:
        """Withdraw one of the reviewer's verdicts, and show that review again."""
        with self._current():
            if self._can_withdraw(reviewer, review_id):
                self._write(Answer(review_id, WITHDRAWN, reviewer=reviewer), confirmed=confirmed)
                self._open = {review_id: self._snapshot.tasks[review_id], **self._open}
            elif not self._is_free_for(reviewer, review_id):
                raise NotYoursError
            self._hold(reviewer, review_id)
            return self._screen(reviewer)

    def history(self, reviewer: str, skip: int = 0) -> views.History:
        """Some of the verdicts that the reviewer can change, latest first."""
        with self._current():
            snapshot, answers = self._snapshot, reversed(self._journal(reviewer).values())
            own = [answer for answer in answers if self._is_own(reviewer, answer.review_id)]
        shown = own[skip : skip + HISTORY_PAGE]
        tasks = (snapshot.tasks[answer.review_id] for answer in shown)
        entries = [
            views.history_entry(answer, task, snapshot.cards_of(task))
            for answer, task in zip(shown, tasks, strict=True)
        ]
        return views.History(entries, total=len(own))

    def batch_is_done(self) -> bool:
        """Whether the page has nothing left, or has just had its last pair answered."""
        with self._current():
            reviewers, snapshot = self._reviewers(), self._snapshot
            named = self.study.review.reviewers
            left = {
                task.kind
                for task in self._open.values()
                if task.reviewer in reviewers or task.reviewer not in named
            }
            uncollected = (
                task.kind == "pair" and key not in snapshot.answered_in and self._answered(key)
                for key, task in snapshot.tasks.items()
            )
            return not left or ("pair" not in left and any(uncollected))

    def searched_files(self) -> set[str]:
        """The sides of the records whose partners are still to be sought."""
        with self._current():
            return {task.side for task in self._open.values() if task.kind == "record"}

    @contextmanager
    def _current(self) -> Iterator[None]:
        with self._lock:
            # A run moves the log and its head into place one after the other. Should this fall
            # between the two, the next request catches up.
            with suppress(DamagedReleaseError):
                if (self.folder / LOG_HEAD).read_text().strip() != self._snapshot.head:
                    self._adopt(read_snapshot(self.folder, self._snapshot))
            yield

    def _adopt(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._open = {
            key: task
            for key, task in snapshot.tasks.items()
            if task.batch > snapshot.closed_batches and not self._answered(key)
        }

    def _answered(self, review_id: str) -> bool:
        said = {name: own[review_id] for name, own in self._journals.items() if review_id in own}
        if any(answer.verdict != WITHDRAWN for answer in said.values()):
            return True
        recorded = self._snapshot.answered_in.get(review_id)
        return recorded is not None and recorded not in said

    def _screen(self, reviewer: str) -> views.Screen:
        reviewers, snapshot = self._reviewers(), self._snapshot
        offered = [one for one in self._open.values() if self._may_take(reviewer, one, reviewers)]
        task, answers = self._choose(reviewer, offered), self._journal(reviewer)
        last = next(reversed(answers), "")
        return views.Screen(
            study=f"{self.study.name} {self.study.release}",
            reviewer=reviewer,
            stage="reviewing" if task else self._idle_stage(),
            done=sum(answer.verdict != WITHDRAWN for answer in answers.values()),
            left=max(len(offered), 1) if task else 0,
            with_others=len(self._open) - (len(offered) if task else 0),
            one_file=self.study.linkage.one_file,
            last=views.given(answers[last]) if self._can_withdraw(reviewer, last) else None,
            review=views.review_view(task, snapshot.cards_of(task)) if task else None,
        )

    def _idle_stage(self) -> views.Stage:
        if self._open:
            return "with_others"
        if self._snapshot.finished:
            return "signed" if self._snapshot.signed else "finished"
        return "paused"

    def _choose(self, reviewer: str, offered: Sequence[Task]) -> Task | None:
        held = self._holds.pop(reviewer, None)
        task = self._open.get(held.review_id) if held else None
        if task is None:
            taken = self._taken(reviewer)
            task = next((task for task in offered if task.review_id not in taken), None)
        if task is not None:
            self._hold(reviewer, task.review_id)
        return task

    def _hold(self, reviewer: str, review_id: str) -> None:
        self._holds = {name: h for name, h in self._holds.items() if h.review_id != review_id}
        self._holds[reviewer] = _Hold(review_id, self._clock())

    def _taken(self, reviewer: str) -> set[str]:
        """The reviews that are on other people's screens."""
        others = (hold for name, hold in self._holds.items() if name != reviewer)
        return {hold.review_id for hold in others if self._clock() - hold.since < HOLD_SECONDS}

    def _is_free_for(self, reviewer: str, review_id: str) -> bool:
        """A review need not be held: a restart forgets the holds, and leaves it on the screen."""
        if review_id not in self._open or review_id in self._taken(reviewer):
            return False
        held = reviewer in self._holds and self._holds[reviewer].review_id == review_id
        return held or self._may_take(reviewer, self._open[review_id], self._reviewers())

    def _may_take(self, reviewer: str, task: Task, reviewers: Collection[str]) -> bool:
        # A named reviewer may be working on their sheet, so nobody else is given their reviews.
        if task.reviewer in self.study.review.reviewers:
            return task.reviewer == reviewer
        seen: Counter[str] | None = self._snapshot.seen.get(task.unit)
        return seen is None or all(seen[reviewer] <= seen[name] for name in reviewers)

    def _is_own(self, reviewer: str, review_id: str) -> bool:
        """Whether the reviewer gave this review a verdict, and no other file has spoken since."""
        name, answer = journal.journal_name(reviewer), self._journal(reviewer).get(review_id)
        if answer is None or answer.verdict == WITHDRAWN or review_id not in self._snapshot.tasks:
            return False
        return self._snapshot.answered_in.get(review_id, name) == name

    def _can_withdraw(self, reviewer: str, review_id: str) -> bool:
        """A review of a closed batch would never be shown again."""
        tasks, closed = self._snapshot.tasks, self._snapshot.closed_batches
        return self._is_own(reviewer, review_id) and tasks[review_id].batch > closed

    def _write(self, answer: Answer, *, confirmed: bool) -> None:
        if self._snapshot.finished and not confirmed and answer.review_id not in self._open:
            raise FinishedError(signed=self._snapshot.signed)
        journal.append(self.folder.inbox / journal.journal_name(answer.reviewer), answer)
        own = self._journal(answer.reviewer)
        own.pop(answer.review_id, None)
        own[answer.review_id] = answer

    def _journal(self, reviewer: str) -> dict[str, Answer]:
        return self._journals.setdefault(journal.journal_name(reviewer), {})

    def _read_journals(self) -> dict[str, dict[str, Answer]]:
        inbox = self.folder.inbox
        paths = [p for p in list_files(inbox) if p.parent == inbox and journal.is_journal(p.name)]
        read = {p.name: journal.read_journal(p.read_bytes(), p.name, Problems()) for p in paths}
        return {name: {a.review_id: a for a in answers} for name, answers in read.items()}
