"""The one pass over all pairs, from ingest to an ordered reserve for each stratum.

A run, a plan, a simulation and `verify` all take these steps. In a run they share a transaction, so
a release whose inputs fail validation has pinned nothing, and starts afresh once they are mended.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import pyarrow.compute as pc
import pyarrow.parquet as pq

from linkqa.core.errors import InputError
from linkqa.core.pairs import IDENTITY
from linkqa.estimation.estimators import ESTIMATOR_VERSION
from linkqa.frame.build import FrameBuilder, open_builder
from linkqa.frame.model import RESERVE, Frame
from linkqa.lifecycle.prior import PRIOR, read_prior
from linkqa.lifecycle.run import Run
from linkqa.lifecycle.runner import DIRECTLY, Runner
from linkqa.lifecycle.succession import choose_prior, series_seed
from linkqa.predictors.prior import Prior
from linkqa.release import events, formats, pins
from linkqa.release.digests import digest_bytes
from linkqa.release.folder import PINS, Pins, numbered
from linkqa.release.last_run import input_digests
from linkqa.release.transaction import Event, Transaction
from linkqa.results.inputs import CheckedInputs, CutOffSize, InputDigest
from linkqa.study.design import Design

# More records are kept than are to be searched, so that a modest rise takes no new pass.
_SEARCH_RESERVE_FACTOR = 2


@dataclass(frozen=True)
class Framing:
    """A frame in the making.

    Attributes:
        builder: The pass over the study's pairs.
        seed: The release's seed.
        depth: How many pairs of each stratum to keep in reserve.
        search_depth: The same for each stratum of records.
        prior: To draw a release again, the prior that steered its first frame.
        writes: The transaction that keeps the frame. Without one, it goes with the builder.
        inputs: The digests of the inputs, for the log.
        added_subgroups: Those that the release's last frame lacks, for the log.
    """

    builder: FrameBuilder
    seed: int
    depth: int
    search_depth: int = 0
    prior: Prior | None = None
    writes: Transaction | None = None
    inputs: dict[str, str] = field(default_factory=dict)
    added_subgroups: list[str] = field(default_factory=list)

    @property
    def is_redrawn(self) -> bool:
        """Whether the release already has a frame, which this one repeats or extends."""
        return self.prior is not None

    def record(self, event: Event) -> Event:
        """Log a step, if the frame is kept."""
        return self.writes.record(event, inputs=self.inputs) if self.writes else event


def form_frame(pairs: Framing, runner: Runner = DIRECTLY) -> Frame:
    """Take the steps that lead from a study's inputs to its strata and their reserves."""
    runner(ingest, pairs)
    runner(validate, pairs)
    runner(cut_off, pairs)
    prior = runner(fit_predictors, pairs)
    runner(stratify, pairs, prior)
    return runner(draw, pairs, prior)


def keep_frame_ready(run: Run, runner: Runner) -> None:
    """Form the release's frame, if it lacks one that can serve its next round."""
    if _frame_is_due(run):
        with _open_framing(run) as pairs:
            form_frame(pairs, runner)


def _frame_is_due(run: Run) -> bool:
    """Whether the release has no frame yet, or one that is too shallow or lacks a subgroup."""
    if not run.folder.started or _added_subgroups(run):
        return True
    design, drawn = run.study.design, run.state.draws[-1]
    frame = run.evidence.frame
    too_few_records = bool(frame.records) and _most_searches(design) > drawn.search_depth
    return too_few_records or _largest_sample(run) > frame.depth


def _largest_sample(run: Run) -> int:
    """The most pairs that the design has asked of any one stratum."""
    return max(run.state.rounds[-1]) if run.state.rounds else 0


def _added_subgroups(run: Run) -> list[str]:
    counted = run.evidence.frame.who_is_missed().subgroups
    return [name for name in run.study.report.subgroups if name not in counted]


def _most_searches(design: Design) -> int:
    return max(design.search_records, design.budget if design.entity_measure else 0)


@contextmanager
def _open_framing(run: Run) -> Iterator[Framing]:
    """Pin the study, if this is its first run, and commit the frame if every step succeeds."""
    study, inputs = run.study, input_digests(run.given)
    seed = series_seed(study) if study.design.seed is None else study.design.seed
    first = run.evidence.frame if run.folder.started else None
    depths = [min(study.design.budget, pins.MOST_REVIEWS)]
    if first:
        pins.check_inputs(run.given, inputs, pins.read_pins(run.folder))
        depths += [first.depth, _largest_sample(run)]
    with (
        run.transaction() as writes,
        open_builder(study, run.folder.scratch, first=first) as builder,
    ):
        framing = Framing(
            builder,
            seed,
            depth=max(depths),
            search_depth=max(
                _SEARCH_RESERVE_FACTOR * study.design.search_records, _most_searches(study.design)
            ),
            prior=read_prior(first) if first else None,
            writes=writes,
            inputs=inputs,
            added_subgroups=_added_subgroups(run) if first else [],
        )
        if first is None:
            framing.record(pins.pinned(run.given, seed))
        yield framing
        if run.truth and first is None:
            # Nothing is pinned yet, so the study file can still take what the refusal suggests.
            truth, _ = run.read_truth(writes.directory(numbered("frames", 1)))
            truth.check(builder.some_links())
        if input_digests(run.given) != inputs:
            raise InputError(
                "An input changed while it was being read. Run again once it is whole."
            )


def ingest(framing: Framing) -> events.Ingested:
    """Open the links, the non-links and the records."""
    return framing.record(events.Ingested.model_validate(framing.builder.ingest()))


def validate(framing: Framing) -> CheckedInputs:
    """Check every row against its data contract."""
    return framing.record(framing.builder.validate())


def cut_off(framing: Framing) -> CutOffSize:
    """Set apart the non-links that are never sampled."""
    return framing.record(framing.builder.cut_off())


def fit_predictors(framing: Framing) -> Prior:
    """Follow or learn from earlier releases. A deeper reserve keeps the first one's strata."""
    if framing.prior is not None:
        return framing.prior
    prior = choose_prior(framing.builder)
    framing.record(prior.summary())
    return prior


def stratify(framing: Framing, prior: Prior) -> None:
    """Rank the pairs and cut them into strata."""
    found = framing.builder.checked.counts
    if framing.writes:
        pins.check_budget(framing.builder.study.design.budget, found.links, found.non_links)
    seed = _draw_seed(framing, prior)
    framing.builder.stratify(seed, prior)
    framing.record(events.Stratified(seed=seed))


def draw(framing: Framing, prior: Prior) -> Frame:
    """Draw the reserves of pairs and of records, and keep all that later rounds will need."""
    writes, seed = framing.writes, _draw_seed(framing, prior)
    depths = {"depth": framing.depth, "search_depth": framing.search_depth}
    if writes is None:
        return framing.builder.draw(None, link_rates=False, **depths)
    number = len(writes.log.state.draws) + 1
    frame = framing.builder.draw(
        writes.directory(numbered("frames", number)), link_rates=True, **depths
    )
    prior.save(frame.folder / PRIOR)
    if number == 1:
        _pins(framing, frame).save(writes.path(PINS))
    drawn = events.Drawn(
        seed=seed,
        draw_version=frame.draw_version,
        added_subgroups=framing.added_subgroups or None,
        **depths,
    )
    framing.record(drawn)
    return frame


def _draw_seed(framing: Framing, prior: Prior) -> int:
    """The series' seed, unless the strata or their rates were newly learned from verdicts.

    The same seed could then draw the very pairs that they were learned from, which is a bias.
    """
    if prior.seed is not None:
        return prior.seed
    if not prior.informed:
        return framing.seed
    return int(digest_bytes(f"{framing.seed}/{framing.builder.study.release}".encode())[:12], 16)


def _pins(framing: Framing, frame: Frame) -> Pins:
    study = framing.builder.study
    return Pins(
        format_version=formats.FORMAT_VERSION,
        name=study.name,
        release=study.release,
        seed=framing.seed,
        draw_version=frame.draw_version,
        estimator_version=ESTIMATOR_VERSION,
        review_key=_review_key(framing, frame),
        inputs={
            role: InputDigest(name=path.name, sha256=framing.inputs[role])
            for role, path in pins.input_files(study).items()
        },
    )


def _review_key(framing: Framing, frame: Frame) -> str:
    """What review ids derive from. A sheet from any other sample can never pass for one of ours."""
    study = framing.builder.study
    reserve = pq.read_table(frame.folder / RESERVE, columns=["unit", *IDENTITY])
    drawn = "\x1e".join(pc.binary_join_element_wise(*reserve.columns, "\x1f").to_pylist())
    return digest_bytes(repr((study.name, study.release, framing.seed, drawn)).encode())
