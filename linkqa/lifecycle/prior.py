"""Learn where a release's errors are likely to be, from verdicts that it will never count.

Strata formed from the verdicts that they weight would bias the estimates. These come from earlier
releases or a labels file, so a wrong model can cost reviews but cannot move an estimate.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from linkqa.core.errors import InputError
from linkqa.core.pairs import Side
from linkqa.frame.build import FrameBuilder
from linkqa.frame.model import FRAME, read_frame
from linkqa.predictors.explain import decided_pairs, fit_side, fitted_under, side_note
from linkqa.predictors.model import ERROR_NAMES, ErrorModel
from linkqa.predictors.prior import Prior
from linkqa.predictors.rates import observed_rates
from linkqa.release.folder import PREDICTORS, RESULTS, SAMPLE, Folder, numbered, read_json
from linkqa.release.integrity import is_as_logged
from linkqa.release.log import read_log
from linkqa.review.labels import read_splink_labels
from linkqa.study.design import Design
from linkqa.study.model import Study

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

    def models(self, study: Study) -> dict[Side, ErrorModel]:
        """The kept models, unless the study has since changed a setting that they depend on."""
        saved = read_json(self.revision_dir / PREDICTORS)
        if saved["fitted_under"] != fitted_under(study):
            return {}
        return {side: ErrorModel.from_dict(model) for side, model in saved["models"].items()}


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
        models = _kept_models(study, releases[-1], columns)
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
    refitted, notes = _refit(study, _pooled(samples, columns), skip=set(models))
    used = releases if refitted else releases[-1:]
    models |= refitted
    if not _takes_new_strata(study.design):
        models = {side: replace(model, split=None) for side, model in models.items()}
    return Prior(
        models,
        releases[-1].rates() if releases else {},
        tuple(release.name for release in used),
        labelled if refitted else 0,
        (*remarks, *notes),
    )


def _why_none(study: Study, earlier: Sequence[Path]) -> str:
    if not earlier:
        reason = "this is the study's first release and it has no predictors.labels"
    elif not study.predictors.use_earlier_releases:
        reason = "predictors.use_earlier_releases is off"
    else:
        reason = "no earlier release could be read"
    return f"No predictors were used: {reason}."


def _kept_models(study: Study, last: EarlierRelease, columns: set[str]) -> dict[Side, ErrorModel]:
    return {
        side: model
        for side, model in last.models(study).items()
        if all(set(term.variable.columns) <= columns for term in model.covariates)
    }


def _pooled(samples: Sequence[pd.DataFrame], columns: set[str]) -> pd.DataFrame:
    """Only covariates that this release and every sample have: a gap would pass for "missing"."""
    shared = columns.intersection(*(sample.columns for sample in samples))
    pairs = pd.concat(samples, ignore_index=True)
    named = [name for name in pairs.columns if name.startswith(("covariate:", "domain:"))]
    return pairs.drop(columns=[name for name in named if name not in shared])


def _refit(
    study: Study, pairs: pd.DataFrame, *, skip: set[Side]
) -> tuple[dict[Side, ErrorModel], list[str]]:
    models, notes = {}, []
    for side in ERROR_NAMES:
        if side not in skip and (pairs["side"] == side).any():
            fit = fit_side(pairs, side, study, _SEED)
            if fit.model is None:
                notes.append(side_note(side, fit))
            else:
                models[side] = fit.model
    return models, notes


def _takes_new_strata(design: Design) -> bool:
    """Strata that a study names, or gives rates for, are left as it asked.

    An inverse design reviews each stratum until it finds errors, so a clean one is its worst case.
    """
    has_rates = any(isinstance(rates, tuple | dict) for _, rates in design.rates)
    return design.method in ("adaptive", "neyman") and design.strata is None and not has_rates
