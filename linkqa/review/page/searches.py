"""A clerk's own search for a record's partners: by words, by id, or for more proposals."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future, wait
from pathlib import Path

from linkqa.estimation.records import File, partner_file
from linkqa.frame.finder import PAGE, Finder, open_finder
from linkqa.frame.model import read_frame
from linkqa.frame.records import RecordValues
from linkqa.release.folder import numbered
from linkqa.review.ledger import Partner
from linkqa.review.page.desk import Desk
from linkqa.review.page.refusals import NotReadyError, WrongAnswerError
from linkqa.review.page.snapshot import Task
from linkqa.review.page.views import Found, SearchView, candidate_view, review_view
from linkqa.review.typed_ids import as_typed, identity, one_partner

_WAIT_SECONDS = 5


class Searches:
    """Each file of records is indexed once, in the background, while clerks review pairs."""

    def __init__(self, desk: Desk, scratch: Path) -> None:
        self._desk, self._scratch = desk, scratch
        self._lock = threading.Lock()
        self._finders: dict[File, Future[Finder]] = {}

    def prepare(self) -> None:
        """Begin to index the files that the waiting searches need."""
        for side in self._desk.searched_files():
            self._indexing(side)

    def by_text(self, reviewer: str, review_id: str, text: str) -> Found:
        """Any record that has the text as its id, and then those whose fields best match it."""
        task, view = self._search(reviewer, review_id)
        finder = self._finder(task)
        hits = [*finder.named([text])[text], *finder.search(text, view.sought, most=PAGE + 1)]
        return self._found(task, view, hits)

    def more(
        self, reviewer: str, review_id: str, listed: Sequence[str], ticked: Sequence[str]
    ) -> Found:
        """The records most like the sought one and the `ticked`, but for those already `listed`."""
        task, view = self._search(reviewer, review_id)
        blend = [view.sought, *self.partners(task, ticked)]
        ranked = self._finder(task).like(blend, most=len(listed) + PAGE + 1)
        shown = set(listed)
        return self._found(task, view, [r for r in ranked if as_typed(identity(r)) not in shown])

    def by_ids(self, reviewer: str, review_id: str, ids: Sequence[str]) -> Found:
        """The records that were ticked earlier, so that they can be shown again."""
        task, view = self._search(reviewer, review_id)
        return Found([candidate_view(record, view) for record in self.partners(task, ids)])

    def partners(self, task: Task, ids: Sequence[str]) -> list[RecordValues]:
        """The one record that each id names."""
        found = self._finder(task).named(ids) if ids else {}
        return [one_partner(found[text], itself=self._itself(task)) for text in ids]

    def _search(self, reviewer: str, review_id: str) -> tuple[Task, SearchView]:
        task, snapshot = self._desk.task(reviewer, review_id)
        view = review_view(task, snapshot.cards_of(task).head(1))
        if not isinstance(view, SearchView):
            raise WrongAnswerError
        return task, view

    def _found(self, task: Task, view: SearchView, records: Sequence[RecordValues]) -> Found:
        others = {identity(one): one for one in records if identity(one) != self._itself(task)}
        return Found([candidate_view(record, view) for record in list(others.values())[:PAGE]])

    def _itself(self, task: Task) -> Partner | None:
        return (task.source_l, task.id_l) if self._desk.study.linkage.one_file else None

    def _finder(self, task: Task) -> Finder:
        indexing = self._indexing(task.side)
        if not wait([indexing], _WAIT_SECONDS).done:
            raise NotReadyError
        return indexing.result()

    def _indexing(self, side: str) -> Future[Finder]:
        """A failure is tried again, since a file that was out of reach may be back."""
        file = partner_file(self._desk.study.linkage, side)
        with self._lock:
            known = self._finders.get(file)
            if known is None or (known.done() and known.exception()):
                self._finders[file] = known = Future()
                # An executor's thread would hold up Ctrl+C until a large file was done.
                threading.Thread(target=self._index, args=[file, known], daemon=True).start()
            return known

    def _index(self, file: File, result: Future[Finder]) -> None:
        try:
            frame = read_frame(self._desk.folder / numbered("frames", 1))
            result.set_result(open_finder(self._desk.study, file, frame, self._scratch))
        except Exception as fault:
            result.set_exception(fault)
