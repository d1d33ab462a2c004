"""Two successive releases, audited many times: the second with and without predictors."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.sampling_runs import draw_rounds
from linkqa.estimation.measures import MEASURES
from linkqa.frame.cut_off import cut_off
from linkqa.frame.draw import draw
from linkqa.frame.ingest import ingest
from linkqa.frame.session import Session, open_session
from linkqa.frame.stratify import stratify
from linkqa.frame.truth import labelled_pairs, true_errors
from linkqa.frame.validate import validate
from linkqa.predictors.explain import decided_pairs, explain
from linkqa.predictors.prior import Prior
from linkqa.predictors.rates import observed_rates
from linkqa.sampling.goal import Goal
from linkqa.simulation.population import Population
from linkqa.simulation.simulate import simulate
from linkqa.study.model import Study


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
    rng = np.random.default_rng(0)
    with _framed(first) as session:
        stratify(session, 0)
        pairs = labelled_pairs(session, _truth(first))
        priors = [_audit_and_learn(session, pairs, rng) for _ in range(first_audits)]
    with _framed(second) as session:
        without = _audits(session, [Prior()], first_audits * replicates, rng)
        informed = _audits(session, priors, replicates, rng)
    return Comparison(without, informed, float(np.mean([bool(prior.risk) for prior in priors])))


def _truth(study: Study) -> Path:
    return study.inputs.files()["pairs"].with_name("truth.csv")


@contextmanager
def _framed(study: Study) -> Iterator[Session]:
    with open_session(study, Path(tempfile.gettempdir())) as session:
        ingest(session)
        validate(session)
        cut_off(session)
        yield session


def _audit_and_learn(session: Session, pairs: pd.DataFrame, rng: np.random.Generator) -> Prior:
    strata, goal = session.stratification.strata, Goal(session.study.design)
    drawn = draw_rounds(goal, strata, pairs, rng)
    weights = np.array([each.population for each in strata]) / [len(rows) for rows in drawn]
    sample = pairs.iloc[np.concatenate(drawn)]
    sample = sample.assign(
        outcome=sample["error"].astype(np.int8),
        position=np.arange(len(sample)),
        sampling_weight=weights[sample["stratum"]],
    )
    fits = explain(sample, session.study, int(rng.integers(2**32))).fits
    models = {side: fit.model for side, fit in fits.items() if fit.model}
    return Prior(models, observed_rates(strata, decided_pairs(sample)))


def _audits(
    session: Session, priors: list[Prior], replicates: int, rng: np.random.Generator
) -> Audits:
    summaries = []
    for prior in priors:
        with tempfile.TemporaryDirectory(dir=session.scratch) as folder:
            stratify(session, 0, prior.risk)
            frame = prior.with_rates(draw(session, 0, 1000, Path(folder)), Path(folder))
        population = Population(frame.strata, true_errors(session, _truth(session.study)).strata)
        goal = Goal(session.study.design)
        summaries.append(simulate(population, goal, replicates=replicates, rng=rng))
    return Audits(
        reviews=float(np.mean([each.reviews_mean for each in summaries])),
        true_cv=float(np.sqrt(np.mean([each.f.true_error_cv**2 for each in summaries]))),
        coverage=min(
            float(np.mean([each.measures[name].coverage for each in summaries]))
            for name in MEASURES
        ),
    )
