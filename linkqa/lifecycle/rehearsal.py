"""A study's strata as its first run would form them, for plans and simulations.

Nothing is pinned, and nothing is left in the release folder.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from linkqa.estimation.records import RecordStratum
from linkqa.frame.build import FrameBuilder, open_builder
from linkqa.frame.model import Frame
from linkqa.lifecycle.framing import Framing, form_frame
from linkqa.sampling.methods import METHODS
from linkqa.simulation.population import Population
from linkqa.study.design import Rates
from linkqa.study.model import Study


def rehearsal_seed(study: Study) -> int:
    """The study's seed, or a fixed one, so that asking twice gives one answer."""
    return study.design.seed or 0


def rehearse_frame(study: Study) -> tuple[Frame, tuple[RecordStratum, ...]]:
    """The study's strata, with any prior rates; and the search's, if it covers faint pairs."""
    with _framed(study) as (_, frame):
        return frame, _search(frame)


def rehearse_population(study: Study, truth: Path) -> Population:
    """The study's strata, with the errors that a table of true pairs shows in each."""
    with _framed(study) as (builder, frame):
        errors = builder.true_errors(truth)
        has_non_links, records = frame.non_links is not None, min(frame.records.values(), default=0)
        return Population(
            frame.strata, errors.strata, has_non_links, errors.rivals, records, _search(frame)
        )


def _search(frame: Frame) -> tuple[RecordStratum, ...]:
    plan = frame.search_plan()
    return plan.strata if plan else ()


def rehearse_methods(
    study: Study, truth: Path, *, compare: bool
) -> Iterator[tuple[Study, Population]]:
    """The study and its population; then, to compare, the same under each other method."""
    variants = [study]
    for method in METHODS if compare else ():
        if method != study.design.method:
            plain = {"method": method, "twins": False, "sittings": None}
            design = study.design.model_copy(update=plain)
            if design.stratum_variables() != study.design.stratum_variables():
                design = design.model_copy(update={"rates": Rates.model_construct()})
            variants.append(study.model_copy(update={"design": design}))
    populations: dict[str, Population] = {}
    for variant in variants:
        strata = repr(
            (
                variant.design.stratum_variables(),
                variant.design.twins,
                variant.design.method == "adaptive",
            )
        )
        if strata not in populations:
            populations[strata] = rehearse_population(variant, truth)
        yield variant, populations[strata]


@contextmanager
def _framed(study: Study) -> Iterator[tuple[FrameBuilder, Frame]]:
    # Copies of personal data go where the study keeps its own, not to a shared temporary folder.
    nearest = next(path for path in (study.workspace, *study.workspace.parents) if path.is_dir())
    with open_builder(study, nearest) as builder:
        yield builder, form_frame(Framing(builder, rehearsal_seed(study), depth=1))
