"""Learn where a release's errors are likely to be, from verdicts that it will never count.

Strata formed from the verdicts that they weight would bias the estimates. These come from earlier
releases or a labels file, so a wrong model can cost reviews but cannot move an estimate.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from linkqa.core.errors import InputError
from linkqa.core.pairs import Side
from linkqa.frame.build import FrameBuilder
from linkqa.frame.model import FRAME, Frame, read_frame
from linkqa.predictors.explain import KeptModels, decided_pairs, fit_sides, fitted_under, side_note
from linkqa.predictors.model import ErrorModel
from linkqa.predictors.prior import Prior
from linkqa.predictors.rates import observed_rates
from linkqa.release.folder import PREDICTORS, RESULTS, SAMPLE, Folder, numbered
from linkqa.release.integrity import is_as_logged
from linkqa.release.log import read_log
from linkqa.review.labels import read_splink_labels
from linkqa.study.design import Design
from linkqa.study.model import Study

PRIOR = "prior.json"
MOST_RELEASES = 4
# The balanced samples are random, but the same verdicts should always give the same strata.
_SEED = 0


@dataclass(frozen=True)
class EarlierRelease:
    """The latest revision of a complete release, and the frame that it was drawn from."""

    name: str
    revision_dir: Path
    frame_dir: Path

    @cached_property
    def pairs(self) -> pd.DataFrame:
        return decided_pairs(pd.read_parquet(self.revision_dir / SAMPLE))

    def rates(self) -> dict[str, float]:
        return observed_rates(read_frame(self.frame_dir).strata, self.pairs)

    def models(self, study: Study, columns: set[str]) -> dict[Side, ErrorModel]:
        """The kept models that still suit the study, and need no column but these."""
        kept = KeptModels.load(self.revision_dir / PREDICTORS)
        return _usable(kept.models, columns) if kept.fitted_under == fitted_under(study) else {}


def open_earlier(root: Path) -> EarlierRelease | None:
    """None if a file that is needed has been changed or removed, as a retention rule may demand."""
    folder = Folder(root)
    if not is_as_logged(folder, RESULTS):
        return None
    log = read_log(folder)
    revision, frame = numbered("revisions", len(log.state.revisions)), log.state.frame_name
    needed = (f"{revision}/{SAMPLE}", f"{revision}/{PREDICTORS}", f"{frame}/{FRAME}")
    if not is_as_logged(folder, *needed):
        return None
    return EarlierRelease(root.name, folder / revision, folder / frame)


def learn(builder: FrameBuilder, earlier: Sequence[Path]) -> Prior:
    """The prior for a frame whose cut-off is known. `earlier` are release folders, oldest first.

    Each side takes the model that the last release kept. If there is none, or there are labels, it
    is fitted afresh to the labels and the last few releases together.
    """
    study = builder.study
    wanted = earlier[-MOST_RELEASES:] if study.predictors.use_earlier_releases else []
    opened = {root.name: open_earlier(root) for root in wanted}
    releases = [release for release in opened.values() if release is not None]
    remarks = [
        f"Release {name} was passed over, because a file of it is missing or altered."
        for name, release in opened.items()
        if release is None
    ]
    if not releases and study.predictors.labels is None:
        return Prior(remarks=(*remarks, _why_none(study, earlier)))

    columns = builder.columns()
    samples, labelled = [release.pairs for release in releases], 0
    if study.predictors.labels is None:
        models = releases[-1].models(study, columns)
    else:
        path = study.predictors.labels
        labels = builder.join_labels(read_splink_labels(path), path.name)
        models, labelled = {}, len(labels.pairs)
        if not labelled and not releases:
            raise InputError(
                f"{path.name} has no verdict on any pair that this release "
                "samples. Check that its ids are those of the pairs, left and right the same way "
                "round, or remove predictors.labels."
            )
        samples.append(labels.pairs)
        remarks += labels.remarks
    pairs = _pooled(samples, columns)
    fits = fit_sides(pairs[~pairs["side"].isin(models)], study, _SEED)
    refitted = {side: fit.model for side, fit in fits.items() if fit.model}
    remarks += [side_note(side, fit) for side, fit in fits.items() if not fit.model]
    used = releases if refitted else releases[-1:]
    return Prior(
        models=_as_designed(models | refitted, study.design),
        carried=releases[-1].rates() if releases else {},
        releases=tuple(release.name for release in used),
        labelled_pairs=labelled if refitted else 0,
        remarks=tuple(remarks),
    )


def read_prior(frame: Frame) -> Prior:
    """The prior that steered a release's frame."""
    return Prior.load(frame.folder / PRIOR)


def suited(prior: Prior, builder: FrameBuilder) -> Prior:
    """An earlier release's prior, less what this release's columns or design cannot take."""
    models = _as_designed(_usable(prior.models, builder.columns()), builder.study.design)
    return prior.model_copy(update={"models": models})


def _usable(models: dict[Side, ErrorModel], columns: set[str]) -> dict[Side, ErrorModel]:
    return {
        side: model
        for side, model in models.items()
        if all(set(term.columns) <= columns for term in model.covariates)
    }


def _as_designed(models: dict[Side, ErrorModel], design: Design) -> dict[Side, ErrorModel]:
    if _takes_new_strata(design):
        return models
    return {side: one.model_copy(update={"split": None}) for side, one in models.items()}


def _why_none(study: Study, earlier: Sequence[Path]) -> str:
    if not earlier:
        reason = "this is the study's first release and it has no predictors.labels"
    elif not study.predictors.use_earlier_releases:
        reason = "predictors.use_earlier_releases is off"
    else:
        reason = "no earlier release could be read"
    return f"No predictors were used: {reason}."


def _pooled(samples: Sequence[pd.DataFrame], columns: set[str]) -> pd.DataFrame:
    """Only covariates that this release and every sample have: a gap would pass for "missing"."""
    shared = columns.intersection(*(sample.columns for sample in samples))
    pairs = pd.concat(samples, ignore_index=True)
    named = [name for name in pairs.columns if name.startswith(("covariate:", "domain:"))]
    return pairs.drop(columns=[name for name in named if name not in shared])


def _takes_new_strata(design: Design) -> bool:
    """Strata that a study names, or gives rates for, are left as it asked.

    An inverse design reviews each stratum until it finds errors, so a clean one is its worst case.
    """
    has_rates = any(isinstance(rates, tuple | dict) for _, rates in design.rates)
    return design.method in ("adaptive", "neyman") and design.strata is None and not has_rates
