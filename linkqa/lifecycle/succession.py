"""Whether a release keeps the draw order of the one before, or learns from it.

It cannot do both. A pair that was found wrong would shape the strata and rates, and then be drawn
again for sure, so that errors would get too little weight. Keeping the order saves far more reviews
than predictors do, so the order is kept, with the prior that came with it, while enough of the last
sample is unchanged.
"""

import secrets
from dataclasses import dataclass
from pathlib import Path

from linkqa.core.pairs import IDENTITY
from linkqa.frame.build import FrameBuilder
from linkqa.frame.model import Frame, read_frame
from linkqa.lifecycle.prior import PRIOR, learn, read_prior, suited
from linkqa.predictors.prior import Prior
from linkqa.release.digests import is_pinned
from linkqa.release.folder import Folder, Pins
from linkqa.release.integrity import is_as_logged
from linkqa.release.log import Log, read_log
from linkqa.release.pins import read_pins
from linkqa.release.series import begun_before, earlier_releases
from linkqa.review.cards import as_cards, field_names
from linkqa.review.ledger import read_ledger
from linkqa.review.seen import views
from linkqa.review.standing import is_sound, read_seen, record_roles
from linkqa.study.model import Study

LEAST_REUSABLE = 0.25
"""The share of the last sample below which a new order costs less than predictors can save."""
_PAIRS_COMPARED = 1000


@dataclass(frozen=True)
class Predecessor:
    """The study's last intact release before this one, whether complete or not."""

    folder: Folder
    log: Log
    pins: Pins
    frame: Frame


def predecessor(study: Study) -> Predecessor | None:
    """None for the first release of a series."""
    for root in filter(is_sound, reversed(begun_before(study))):
        folder = Folder(root)
        log = read_log(folder)
        frame = read_frame(folder / log.state.frame_name)
        return Predecessor(folder, log, read_pins(folder), frame)
    return None


def series_seed(study: Study) -> int:
    """For a study that states no seed: that of its last release, or else a new one."""
    last = predecessor(study)
    return last.pins.seed if last else secrets.randbits(48)


def choose_prior(builder: FrameBuilder) -> Prior:
    """The prior and the place in the series' rotation, for a frame whose cut-off is known."""
    study, last = builder.study, predecessor(builder.study)
    if last and _is_worth_following(builder, last):
        prior = _kept(builder, last)
    else:
        prior = learn(builder, earlier_releases(study))
    rotation = round(last.frame.rotation + study.design.rotation, 9) if last else 0
    return prior.model_copy(update={"rotation": rotation})


def _is_worth_following(builder: FrameBuilder, last: Predecessor) -> bool:
    study, state = builder.study, last.log.state
    if study.design.seed not in (None, last.pins.seed):
        return False
    if not is_as_logged(last.folder, f"{state.frame_name}/{PRIOR}"):
        return False
    if _has_new_labels(study, last) and not state.revisions:
        return False
    return (1 - study.design.rotation) * _share_unchanged(builder, last) >= LEAST_REUSABLE


def _share_unchanged(builder: FrameBuilder, last: Predecessor) -> float:
    """Of the pairs that the last release issued. No verdict has a say in this."""
    ledger = read_ledger(last.folder, last.log)
    pairs = ledger.units[ledger.units["kind"] == "pair"]
    pairs = pairs.iloc[:: len(pairs) // _PAIRS_COMPARED + 1].assign(proposal=0)
    if pairs.empty:
        return 0
    cards = as_cards(pairs, builder.present_fields(pairs[list(IDENTITY)], last.frame))
    fields = field_names(cards)
    seen, now = read_seen(builder.study, last.folder, ledger, fields), views(cards, fields)
    if not seen.any():
        return float(_has_same_records(builder.study, last))
    then = zip(pairs["unit"], seen[pairs.index], strict=True)
    unchanged = [now[unit].is_unchanged(digests, ()) for unit, digests in then]
    return sum(unchanged) / len(unchanged)


def _has_same_records(study: Study, last: Predecessor) -> bool:
    files = study.inputs.files()
    return all(_is_as_pinned(files.get(role), role, last) for role in record_roles(last.pins))


def _has_new_labels(study: Study, last: Predecessor) -> bool:
    labels = study.predictors.labels
    return labels is not None and not _is_as_pinned(labels, "labels", last)


def _is_as_pinned(path: Path | None, role: str, last: Predecessor) -> bool:
    pinned = last.pins.inputs.get(role)
    return bool(path and pinned and is_pinned(path, pinned.sha256))


def _kept(builder: FrameBuilder, last: Predecessor) -> Prior:
    study = builder.study
    remarks = [
        f"This release keeps the draw order of release {last.folder.root.name}, so that earlier "
        "verdicts count again. It learns nothing from those, which would bias its estimates."
    ]
    if _has_new_labels(study, last):
        remarks.append(
            "The new predictors.labels wait for a new order, which a release with "
            "design.rotation: 1 takes."
        )
    wanted = study.predictors.use_earlier_releases or study.predictors.labels
    prior = suited(read_prior(last.frame), builder) if wanted else Prior()
    return prior.model_copy(update={"seed": last.log.state.draws[0].seed, "remarks": (*remarks,)})
