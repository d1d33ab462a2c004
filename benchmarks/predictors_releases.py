"""Two successive releases, audited many times: the second with and without predictors."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.sampling_runs import draw_sample, rivals_of_errors
from linkqa.estimation.measures import MEASURES
from linkqa.frame.build import FrameBuilder
from linkqa.predictors.explain import decided_pairs, explain
from linkqa.predictors.prior import Prior
from linkqa.predictors.rates import observed_rates
from linkqa.sampling.goal import Goal
from linkqa.sampling.strata import Stratum
from linkqa.simulation.population import Population
from linkqa.simulation.simulate import simulate
from linkqa.study.model import Study
from tests.support.frames import after_cut_off, label_every_pair


@dataclass(frozen=True)
class Audits:
    """Mean reviews, the true cv of 1 - F, and the lowest coverage of precision, recall and F."""

    reviews: float
    true_cv: float
    coverage: float


@dataclass(frozen=True)
class Comparison:
    """`split` is the share of first audits whose predictors gave the second release new strata."""

    without: Audits
    informed: Audits
    split: float


def study_of(folder: Path, **settings: object) -> Study:
    inputs = {name: folder / f"{name}.csv" for name in ("links", "left", "right")}
    present = {name: path for name, path in inputs.items() if path.exists()}
    named = {"name": "study", "release": folder.name}
    return Study.model_validate(
        named | {"inputs": present | {"pairs": folder / "pairs.parquet"}} | settings
    )


def compare(first: Study, second: Study, *, first_audits: int, replicates: int) -> Comparison:
    """What a first audit learns is itself random, so `replicates` second audits follow each."""
    rng, scratch = np.random.default_rng(0), Path(tempfile.gettempdir())
    with after_cut_off(first, scratch) as builder:
        builder.stratify(0)
        frame = builder.draw(None, depth=10**7, link_rates=False)
        pairs = label_every_pair(builder, _truth(first))
        known = Goal(first.design), frame.strata, pairs, rivals_of_errors(frame, pairs)
        samples = (draw_sample(*known, rng)[1] for _ in range(first_audits))
        priors = [_learn(first, frame.strata, sample, rng) for sample in samples]
    with after_cut_off(second, scratch) as builder:
        without = _audits(builder, [Prior()], first_audits * replicates, rng)
        informed = _audits(builder, priors, replicates, rng)
    return Comparison(
        without, informed, float(np.mean([bool(prior.splitting) for prior in priors]))
    )


def _truth(study: Study) -> Path:
    return study.inputs.files()["pairs"].with_name("truth.csv")


def _learn(
    study: Study, strata: Sequence[Stratum], sample: pd.DataFrame, rng: np.random.Generator
) -> Prior:
    _, kept = explain(sample, study, int(rng.integers(2**32)))
    return Prior(models=kept.models, carried=observed_rates(strata, decided_pairs(sample)))


def _audits(
    builder: FrameBuilder, priors: list[Prior], replicates: int, rng: np.random.Generator
) -> Audits:
    summaries = []
    for prior in priors:
        builder.stratify(0, prior)
        frame = builder.draw(None, depth=1000, link_rates=False)
        errors = builder.true_errors(_truth(builder.study))
        population = Population(frame.strata, errors.strata, rivals=errors.rivals)
        goal = Goal(builder.study.design)
        summaries.append(simulate(population, goal, replicates=replicates, rng=rng))
    return Audits(
        reviews=float(np.mean([each.reviews_mean for each in summaries])),
        true_cv=float(np.sqrt(np.mean([each.f.true_error_cv**2 for each in summaries]))),
        coverage=min(
            float(np.mean([each.measures[name].coverage for each in summaries]))
            for name in MEASURES
        ),
    )
