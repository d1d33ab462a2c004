"""How far a release has come, folded from the events in its log.

Every step decides what to do from this state, so a run and an auditor reach the same answer.
"""

from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

from linkqa.core.saved import Saved
from linkqa.release import events, formats
from linkqa.release.folder import numbered
from linkqa.results.predictors import PriorUsed
from linkqa.results.release import Seal
from linkqa.study.model import Study


@dataclass(frozen=True)
class ReleaseState:
    """What the log says so far. With no arguments, it is a release that has not started.

    Attributes:
        format_version: The format in which the release began.
        seed: The study's seed, or the one that was drawn for it.
        settings: The study file as it was last logged. `study` reads it.
        defaults: The defaults with which the release began, by dotted name.
        raised_budget: The largest budget that an operator has allowed, or 0.
        raised_searches: The same for record searches.
        prior: The earlier verdicts that steered the sample.
        draws: One for each frame. A deeper reserve makes a new frame, with the same strata.
        rounds: For each round, each stratum's pairs up to and including it.
        thinning: For each round, how far it thinned the follow-ups.
        batches: The batches of reviews that have gone out.
        issued_at: When each batch went out.
        returns: The sets of verdicts that have been taken in.
        outstanding: The reviews that were awaited when the status was last published.
        closed_batches: The last batch that an operator has stopped waiting for, or 0.
        last_ending: The latest end of sampling. More effort undoes it: see `ending`.
        effort: The effort at which the design was last asked for a round.
        earlier_sittings: The sittings that came before that effort was allowed.
        revisions: The published revisions.
        seals: The sign-offs.
        round_is_unissued: Whether the latest round has yet to go out.
        batch_is_unjudged: Whether a batch has gone out since the design was last asked.
        round_is_closed: Whether an operator has closed the round since the latest batch.
        batch_is_unanswered: Whether no verdict has come in since the latest batch.
        has_new_reviews: Whether reviews have gone out or come in since the last revision.
        revision_is_due: Whether anything that bears on the results has happened since then.
        reviewed_revisions: The revisions with new reviews behind them.
        provisional_results: The statuses that have shown provisional estimates.
        seen_before_closing: How many of those came before the latest round was closed, if it was.
    """

    format_version: int = formats.FORMAT_VERSION
    seed: int | None = None
    settings: formats.Logged = field(default_factory=dict)
    defaults: formats.Logged = field(default_factory=dict)
    raised_budget: int = 0
    raised_searches: int = 0
    prior: PriorUsed | None = None
    draws: tuple[events.Drawn, ...] = ()
    rounds: tuple[list[int], ...] = ()
    thinning: tuple[float, ...] = ()
    batches: tuple[events.Issued, ...] = ()
    issued_at: tuple[datetime, ...] = ()
    returns: tuple[events.Collected, ...] = ()
    outstanding: int = 0
    closed_batches: int = 0
    last_ending: events.Stopped | events.ReleaseClosed | None = None
    effort: events.Effort | None = None
    earlier_sittings: int = 0
    revisions: tuple[events.Completed, ...] = ()
    seals: tuple[Seal, ...] = ()
    round_is_unissued: bool = False
    batch_is_unjudged: bool = False
    round_is_closed: bool = False
    batch_is_unanswered: bool = False
    has_new_reviews: bool = False
    revision_is_due: bool = False
    reviewed_revisions: int = 0
    provisional_results: int = 0
    seen_before_closing: int = 0

    def after(self, event: Saved, time: str) -> "ReleaseState":
        """The state once an event has happened. Most events only report, and change nothing."""
        match event:
            case events.Pinned():
                return ReleaseState(**dict(event))
            case events.Amended():
                due = self.revision_is_due or event.changes_results
                return replace(self, settings=event.settings, revision_is_due=due)
            case events.BudgetRaised():
                return replace(
                    self,
                    raised_budget=max(self.raised_budget, event.budget),
                    raised_searches=max(self.raised_searches, event.search_records or 0),
                )
            case PriorUsed():
                return replace(self, prior=event)
            case events.Drawn():
                due = self.revision_is_due or bool(self.revisions and event.added_subgroups)
                return replace(self, draws=(*self.draws, event), revision_is_due=due)
            case events.Allocated():
                return replace(
                    self._asked(event.effort, ending=None),
                    rounds=(*self.rounds, event.sizes),
                    thinning=(*self.thinning, event.thinning or 1),
                    round_is_unissued=True,
                    seen_before_closing=0,
                )
            case events.Issued():
                return replace(
                    self._with_new_reviews(),
                    batches=(*self.batches, event),
                    issued_at=(*self.issued_at, datetime.fromisoformat(time)),
                    round_is_unissued=False,
                    batch_is_unjudged=True,
                    round_is_closed=False,
                    batch_is_unanswered=True,
                )
            case events.Collected():
                returns = (*self.returns, event)
                return replace(self._with_new_reviews(), returns=returns, batch_is_unanswered=False)
            case events.Waiting():
                shown = self.provisional_results + bool(event.reviewed)
                return replace(self, provisional_results=shown, outstanding=event.outstanding)
            case events.Stopped():
                return self._asked(event.effort, ending=event)
            case events.ReleaseClosed():
                closed = replace(self._closing(event), last_ending=event)
                return replace(closed, round_is_unissued=False, revision_is_due=True)
            case events.RoundClosed():
                return replace(self._closing(event), round_is_closed=True)
            case events.Completed():
                return replace(
                    self,
                    revisions=(*self.revisions, event),
                    reviewed_revisions=self.reviewed_revisions + self.has_new_reviews,
                    has_new_reviews=False,
                    revision_is_due=False,
                )
            case Seal():
                return replace(self, seals=(*self.seals, event))
        return self

    def _with_new_reviews(self) -> "ReleaseState":
        return replace(self, has_new_reviews=True, revision_is_due=True)

    def _asked(self, effort: events.Effort, *, ending: events.Stopped | None) -> "ReleaseState":
        earlier = self.sittings - self.sittings_at(effort)
        settled = replace(self, last_ending=ending, batch_is_unjudged=False)
        return replace(settled, effort=effort, earlier_sittings=earlier)

    def _closing(self, event: events.RoundClosed) -> "ReleaseState":
        seen = self.provisional_results
        return replace(self, closed_batches=event.batch, seen_before_closing=seen)

    @cached_property
    def logged_study(self) -> Study:
        """The study file as it last stood. Its paths are bare names."""
        return formats.read_settings(self.settings, self.defaults)

    @cached_property
    def study(self) -> Study:
        """The settings in force. Its paths are bare names."""
        return self.in_force(self.logged_study)

    def as_begun(self, study: Study) -> Study:
        """A study with the release's own defaults, whatever they have become since."""
        return formats.with_defaults(study, self.defaults) if self.settings else study

    def in_force(self, study: Study) -> Study:
        """A study with the release's defaults and seed, and any budget that an operator raised."""
        if not self.settings:
            return study
        study = self.as_begun(study)
        fixed = {
            "seed": self.seed,
            "budget": max(study.design.budget, self.raised_budget),
            "search_records": max(study.design.search_records, self.raised_searches),
        }
        return study.model_copy(update={"design": study.design.model_copy(update=fixed)})

    @property
    def frame_name(self) -> str:
        """The folder of the latest frame."""
        return numbered("frames", len(self.draws))

    @property
    def sittings(self) -> int:
        """The batches that have asked clerks for anything."""
        return sum(bool(batch.pairs or batch.searches or batch.repeats) for batch in self.batches)

    def sittings_at(self, effort: events.Effort) -> int:
        """Those that count against `design.sittings`. More effort starts the count again."""
        return self.sittings - self.earlier_sittings if effort.is_as_much_as(self.effort) else 0

    @property
    def ending(self) -> events.Stopped | events.ReleaseClosed | None:
        """How sampling ended, or None while it goes on."""
        ended = self.last_ending
        if ended and ended.effort == events.Effort.of(self.study.design):
            return ended
        return None

    @property
    def is_closed(self) -> bool:
        """Whether an operator has ended the sampling."""
        return isinstance(self.ending, events.ReleaseClosed)

    @property
    def stop_reason(self) -> str:
        """Why sampling last ended."""
        return self.last_ending.reason if isinstance(self.last_ending, events.Stopped) else "closed"

    @property
    def look(self) -> int:
        """Which look at the gate this is. Every result that could have been the last is one.

        Those are the revisions that more reviews followed. If an operator chose when to stop, they
        are also the provisional results that the operator had seen.
        """
        return max(self.reviewed_revisions + self.has_new_reviews, 1) + self.seen_before_closing

    @property
    def next_look(self) -> int:
        """Which look a round that is drawn now would be for."""
        return self.reviewed_revisions + 1
