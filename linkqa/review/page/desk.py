"""Handing reviews to several reviewers at once, and keeping their verdicts.

The desk writes nothing but its journals in the inbox. A run collects those like any returned
sheet, so neither ever waits for the other.
"""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from linkqa.core.errors import DamagedReleaseError
from linkqa.release.folder import LOG_HEAD, Folder
from linkqa.review import journal
from linkqa.review.answers import Answer, Problems
from linkqa.review.inbox import list_files
from linkqa.review.ledger import WITHDRAWN, decode_partners
from linkqa.review.page.snapshot import Snapshot, Task, read_snapshot
from linkqa.review.page.views import PairView, Screen, SearchView, Undone, pair_view, search_view
from linkqa.review.typed_ids import as_typed
from linkqa.study.model import Study

HOLD_SECONDS = 30 * 60
"""How long a review is kept for someone who has it on screen and has gone quiet."""


class NotYoursError(Exception):
    """The review was answered or taken meanwhile, or was never this reviewer's."""


@dataclass(frozen=True)
class _Hold:
    review_id: str
    since: float


class Desk:
    """The state of a page that serves `reviewers`. Its methods may be called from any thread."""

    def __init__(
        self, study: Study, reviewers: Sequence[str], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.study, self.reviewers = study, reviewers
        self._folder, self._clock = Folder(study.release_dir), clock
        self._lock = threading.Lock()
        self._holds: dict[str, _Hold] = {}
        self._open: dict[str, Task] = {}
        self._journals = self._read_journals()
        self._adopt(read_snapshot(self._folder, Snapshot()))

    def next(self, reviewer: str) -> Screen:
        """The review to show now, if there is one, and the reviewer's progress."""
        with self._current():
            return self._screen(reviewer)

    def task(self, reviewer: str, review_id: str) -> tuple[Task, Snapshot]:
        """A review that this reviewer has on screen, or has just answered."""
        with self._current():
            known = self._held_by(reviewer) == review_id or review_id in self._journal(reviewer)
            if not known or review_id not in self._snapshot.tasks:
                raise NotYoursError
            return self._snapshot.tasks[review_id], self._snapshot

    def answer(self, answer: Answer) -> Screen:
        """Put a verdict on the disk, and only then give the next review."""
        reviewer, review_id = answer.reviewer, answer.review_id
        with self._current():
            kept = self._journal(reviewer).get(review_id)
            if self._held_by(reviewer) == review_id and review_id in self._open:
                self._write(answer)
                del self._open[review_id]
            # The page sends a verdict again if it never heard that the first was saved.
            elif kept is None or kept.says != answer.says:
                raise NotYoursError
            return self._screen(reviewer)

    def undo(self, reviewer: str) -> Screen:
        """Withdraw the reviewer's last verdict, and show that review again."""
        with self._current():
            last = self._last_answer(reviewer)
            if last is None:
                return self._screen(reviewer)
            self._write(Answer(last.review_id, WITHDRAWN, reviewer=reviewer))
            self._open = {last.review_id: self._snapshot.tasks[last.review_id], **self._open}
            self._holds[reviewer] = _Hold(last.review_id, self._clock())
            partners = list(map(as_typed, decode_partners(last.partners)))
            undone = Undone(last.verdict, last.comment, partners)
            return replace(self._screen(reviewer), undone=undone)

    @contextmanager
    def _current(self) -> Iterator[None]:
        with self._lock:
            # A run moves the log and its head into place one after the other. Should this fall
            # between the two, the next request catches up.
            with suppress(DamagedReleaseError):
                if (self._folder / LOG_HEAD).read_text().strip() != self._snapshot.head:
                    self._adopt(read_snapshot(self._folder, self._snapshot))
            yield

    def _adopt(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._open = {key: task for key, task in snapshot.tasks.items() if not self._answered(key)}

    def _answered(self, review_id: str) -> bool:
        said = {name: own[review_id] for name, own in self._journals.items() if review_id in own}
        if any(answer.verdict != WITHDRAWN for answer in said.values()):
            return True
        recorded = self._snapshot.answered_in.get(review_id)
        return recorded is not None and recorded not in said

    def _screen(self, reviewer: str) -> Screen:
        offered = [task for task in self._open.values() if self._may_take(reviewer, task)]
        task = self._choose(reviewer, offered)
        return Screen(
            study=f"{self.study.name} {self.study.release}",
            reviewer=reviewer,
            done=sum(a.verdict != WITHDRAWN for a in self._journal(reviewer).values()),
            left=len(offered) if task else 0,
            with_others=len(self._open) - (len(offered) if task else 0),
            can_undo=self._last_answer(reviewer) is not None,
            review=self._view(task) if task else None,
        )

    def _choose(self, reviewer: str, offered: Sequence[Task]) -> Task | None:
        now, held = self._clock(), self._held_by(reviewer)
        self._holds.pop(reviewer, None)
        task = self._open.get(held)
        if task is None:
            taken = {h.review_id for h in self._holds.values() if now - h.since < HOLD_SECONDS}
            task = next((task for task in offered if task.review_id not in taken), None)
        if task is not None:
            self._holds = {n: h for n, h in self._holds.items() if h.review_id != task.review_id}
            self._holds[reviewer] = _Hold(task.review_id, now)
        return task

    def _may_take(self, reviewer: str, task: Task) -> bool:
        # A named reviewer may be working on their sheet, so nobody else is given their reviews.
        if task.reviewer in self.study.review.reviewers:
            return task.reviewer == reviewer
        seen: Counter[str] | None = self._snapshot.seen.get(task.unit)
        return seen is None or seen[reviewer] <= min(seen[name] for name in self.reviewers)

    def _view(self, task: Task) -> PairView | SearchView:
        cards = self._snapshot.cards_of(task)
        if task.kind == "pair":
            return pair_view(task.review_id, cards)
        return search_view(task.review_id, cards, task.side)

    def _held_by(self, reviewer: str) -> str:
        return self._holds[reviewer].review_id if reviewer in self._holds else ""

    def _last_answer(self, reviewer: str) -> Answer | None:
        """The latest verdict that can be withdrawn: no other file has spoken on it since."""
        name = self._journal_name(reviewer)
        for key, answer in reversed(self._journal(reviewer).items()):
            own = self._snapshot.answered_in.get(key, name) == name
            if answer.verdict != WITHDRAWN and key in self._snapshot.tasks and own:
                return answer
        return None

    def _write(self, answer: Answer) -> None:
        journal.append(journal.journal_path(self._folder.inbox, answer.reviewer), answer)
        own = self._journal(answer.reviewer)
        own.pop(answer.review_id, None)
        own[answer.review_id] = answer

    def _journal(self, reviewer: str) -> dict[str, Answer]:
        return self._journals.setdefault(self._journal_name(reviewer), {})

    def _journal_name(self, reviewer: str) -> str:
        return journal.journal_path(self._folder.inbox, reviewer).name

    def _read_journals(self) -> dict[str, dict[str, Answer]]:
        inbox = self._folder.inbox
        paths = [p for p in list_files(inbox) if p.parent == inbox and journal.is_journal(p.name)]
        read = {p.name: journal.read_journal(p.read_bytes(), p.name, Problems()) for p in paths}
        return {name: {a.review_id: a for a in answers} for name, answers in read.items()}
