"""How far a release has come, read from its log alone."""

from collections.abc import Sequence
from itertools import pairwise

from linkqa.core.json_object import Json
from linkqa.release.folder import numbered
from linkqa.release.log import Entry, Log
from linkqa.study.design import Design

_NEWS = ("issue", "collect")


def frame_name(log: Log) -> str:
    """The folder of the latest frame. A deeper reserve makes a new one, with the same strata."""
    return numbered("frames", len(log.of("draw")))


def round_sizes(log: Log) -> list[list[int]]:
    """For each round, the number of pairs issued in each stratum up to and including it."""
    return [entry.details["sizes"] for entry in log.of("allocate")]


def closed_batches(log: Log) -> int:
    """The last batch of sheets that an operator has stopped waiting for, or 0."""
    return max((entry.details["batch"] for entry in log.of("close_round", "close")), default=0)


def effort(design: Design) -> Json:
    """The settings whose growth reopens a release."""
    return design.model_dump(include={"budget", "target_cv", "search_records"})


def ending(log: Log, design: Design) -> str | None:
    """How sampling ended: "stop" by the design or "close" by an operator. None while it goes on."""
    endings = log.of("stop", "close")
    if endings and endings[-1].details["effort"] == effort(design):
        return endings[-1].step
    return None


def look(log: Log) -> int:
    """Which look at the gate this is. Every result that could have been the last is one.

    Those are the revisions that more reviews followed. If an operator chose when to stop, they are
    also the provisional results that the operator had seen.
    """
    looks = _looks_taken(log.entries[: log.last(*_NEWS)]) + 1
    closed = log.last("close_round", "close")
    if closed > log.last("allocate"):
        waits = (entry for entry in log.entries[:closed] if entry.step == "wait")
        looks += sum(bool(wait.details["reviewed"]) for wait in waits)
    return looks


def next_look(log: Log) -> int:
    """Which look a round that is drawn now would be for."""
    return _looks_taken(log.entries) + 1


def revision_is_due(log: Log) -> bool:
    """Whether anything that bears on the results has happened since the last revision."""
    return any(
        entry.step in (*_NEWS, "close")
        or (entry.step == "amend" and entry.details["changes_results"])
        for entry in log.entries[log.last("complete") :]
    )


def _looks_taken(entries: Sequence[Entry]) -> int:
    """The revisions that had new reviews behind them, unlike one that only adds a regression."""
    steps = [entry.step for entry in entries if entry.step in (*_NEWS, "complete")]
    return sum(before in _NEWS and step == "complete" for before, step in pairwise(steps))
