"""How far a release has come, read from its log alone."""

from linkqa.release.folder import Json, numbered
from linkqa.release.log import Log
from linkqa.study.design import Design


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
    """Which look at the gate the sample is for: each top-up after a result is another."""
    results = [entry.number for entry in log.of("complete")]
    draws = [entry.number for entry in log.of("issue") if entry.details["new_units"]]
    results_seen = {sum(result < draw for result in results) for draw in draws}
    return len(results_seen | {0})


def next_look(log: Log) -> int:
    """Which look a round that is drawn now would be for."""
    draws = (entry.number for entry in log.of("issue") if entry.details["new_units"])
    return look(log) + (log.last("complete") > max(draws, default=0))


def revision_is_due(log: Log) -> bool:
    """Whether anything that bears on the results has happened since the last revision."""
    return any(
        entry.step in ("stop", "close", "issue")
        or (entry.step == "collect" and entry.details["verdicts"])
        or (entry.step == "amend" and entry.details["changes_results"])
        for entry in log.entries[log.last("complete") :]
    )
