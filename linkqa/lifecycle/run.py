"""One run on a release: it holds the lock, checks the pins, and notes what it found."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from operator import call
from pathlib import Path

from linkqa.core.errors import InputError, check_each
from linkqa.frame.copies import keeping_copies
from linkqa.frame.model import read_frame
from linkqa.frame.truth import Truth, open_truth
from linkqa.lifecycle.evidence import Evidence
from linkqa.release import events, pins
from linkqa.release.access import share_work_area
from linkqa.release.digests import digest_input
from linkqa.release.last_run import input_digests, note_run, surroundings
from linkqa.release.session import Release, open_release
from linkqa.study.model import Study


@dataclass(frozen=True)
class Run(Release):
    """An open release, any table of true pairs that plays the clerks, and the inbox's faults."""

    truth: Path | None = None
    problems: list[str] = field(default_factory=list)
    held: ExitStack = field(default_factory=ExitStack)
    """What stays open until the run ends."""
    _read: list[Evidence] = field(default_factory=list)
    _truth: list[tuple[Truth, str]] = field(default_factory=list)

    def read_truth(self, first_frame: Path) -> tuple[Truth, str]:
        """The table of true pairs and its digest. It is read once, by the frame in this folder."""
        assert self.truth is not None
        if not self._truth:
            opened = open_truth(
                self.study, self.truth, read_frame(first_frame), self.folder.scratch
            )
            self._truth.append((self.held.enter_context(opened), digest_input(self.truth)))
        return self._truth[0]

    @property
    def evidence(self) -> Evidence:
        """What the record says now. It is read again only once the log has grown."""
        log = self.log
        if not self._read or self._read[0].log.head != log.head:
            self._read[:] = [Evidence(self.folder, log)]
        return self._read[0]


@contextmanager
def open_run(
    study: Study, *, truth: Path | None = None, prefect_run: str | None = None
) -> Iterator[Run]:
    """Hold the release for a run. How the run ends is remembered for `status` and the sweep."""
    with open_release(study, prefect_run=prefect_run) as release:
        run = Run(release.given, release.actor, truth)
        seen = surroundings(study)
        try:
            with keeping_copies(study, run.folder.scratch), closing(run.held):
                yield run
        except InputError as refusal:
            note_run(run.folder, seen, problems=run.problems, refusal=str(refusal))
            raise
        note_run(run.folder, seen, problems=run.problems, refusal=None)


def check_pins(run: Run) -> list[str]:
    """Refuse a change to what the release has fixed, and log the settings that may change."""
    study = run.given
    changed: list[str] = []
    if run.truth is not None and not run.truth.exists():
        raise InputError(f"{run.truth}: no such file. --truth takes a table of true pairs.")
    if run.folder.started:
        frame = run.evidence.frame
        checks = (
            lambda: changed.extend(pins.amendments(study, run.state)),
            lambda: pins.check_budget(study.design.budget, frame.links, frame.non_links),
            lambda: pins.check_subgroups(study, frame.who_is_missed().subgroups),
            lambda: pins.check_inputs(study, input_digests(study), pins.read_pins(run.folder)),
        )
        check_each(call, checks)
    share_work_area(run.folder, study.review.group)
    if changed:
        refit = any(key.startswith(("regressions", "design.target_cv")) for key in changed)
        amended = events.Amended(
            settings=pins.snapshot(study), changed=changed, changes_results=refit
        )
        with run.transaction() as writes:
            writes.record(amended)
    return changed
