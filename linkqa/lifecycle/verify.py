"""Whether a release folder is what its log says, and its figures follow from its verdicts."""

import json
import math
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from linkqa.core.errors import DamagedReleaseError, InputError
from linkqa.core.pairs import IDENTITY
from linkqa.estimation.estimators import ESTIMATOR_VERSION
from linkqa.frame.build import open_builder
from linkqa.frame.model import DRAW_VERSION, Frame
from linkqa.lifecycle.evidence import Evidence
from linkqa.lifecycle.framing import Framing, form_frame
from linkqa.lifecycle.prior import read_prior
from linkqa.release.digests import is_pinned
from linkqa.release.folder import LOG, LOG_HEAD, PINS, RESULTS, Folder, revision_file
from linkqa.release.integrity import differences, manifest_differences
from linkqa.release.log import Log, read_log
from linkqa.release.pins import read_pins
from linkqa.release.transaction import interrupted
from linkqa.results.inputs import InputDigest

# Quantiles may differ in their last digits between builds of SciPy.
_TOLERANCE = 1e-9
_PAIR = ["unit", *IDENTITY]
_DRAWN = ["stratum", "position", *IDENTITY]


@dataclass(frozen=True)
class Verification:
    """What was found to hold, and what differs. The checks stop at the first kind that fails."""

    held: list[str] = field(default_factory=list)
    differences: list[str] = field(default_factory=list)

    def check(self, claim: str, found: list[str]) -> bool:
        """Note a claim as held unless something was `found` against it, and say whether it held."""
        self.differences.extend(found)
        if not found:
            self.held.append(claim)
        return not found


def verify(root: Path, *, digest: str | None = None) -> Verification:
    """Check a release's record against its log, and recompute each revision from the verdicts.

    Args:
        root: A release folder, or a copy of one. Nothing is written to it.
        digest: A manifest's SHA-256 that was kept outside the folder.

    Returns:
        The claims that held and the differences found. With no differences, the release verifies.

    Raises:
        InputError: The folder is no release, is being written, or needs a newer linkqa.
    """
    folder, result = Folder(root), Verification()
    if not any((folder / name).exists() for name in (LOG, LOG_HEAD, PINS)):
        raise InputError(f"{root} is not a release folder. Give WORKSPACE/STUDY/RELEASE.")
    if interrupted(folder):
        raise InputError(f"{root}: a run is writing here, or was cut off. Run `linkqa run` first.")
    try:
        log = read_log(folder)
    except DamagedReleaseError as damage:
        return Verification(differences=[str(damage)])
    result.held.append(f"The log's {len(log.entries)} entries form an unbroken chain.")
    if not result.check(f"All {len(log.files())} files are as logged.", differences(folder, log)):
        return result
    pins = read_pins(folder)
    if pins.estimator_version > ESTIMATOR_VERSION or pins.draw_version > DRAW_VERSION:
        raise InputError(f"{root} was made under newer rules than this linkqa has. Upgrade linkqa.")
    disagreements = manifest_differences(folder, log)
    if not result.check("Manifests and seals agree with the log.", disagreements):
        return result
    _check_revisions(folder, log, result)
    if digest is not None:
        _check_digest(log, digest.strip().lower(), result)
    return result


def check_draw(root: Path, inputs: dict[str, Path], result: Verification) -> None:
    """Add to a verification by redrawing the sample from the inputs, given by role."""
    evidence = Evidence(Folder(root), read_log(Folder(root)))
    found = _redraw_differences(evidence, inputs)
    result.check("The pinned inputs and the seed give this sample.", found)


def _check_digest(log: Log, digest: str, result: Verification) -> None:
    revisions = {one.manifest_sha256: one.revision for one in log.state.revisions}
    number = revisions.get(digest)
    later = "" if number == len(revisions) else ", and vouches for no later one"
    result.check(
        f"The given digest is revision {number}'s{later}.",
        [] if number else ["No manifest has the given digest."],
    )


def _check_revisions(folder: Folder, log: Log, result: Verification) -> None:
    if not log.state.revisions:
        result.held.append("The release is not complete, so it has no results to recompute.")
    for then in log.at_each_revision():
        completed, evidence = then.state.revisions[-1], Evidence(folder, then)
        number = completed.revision
        name = revision_file(number, RESULTS)
        published, figures = json.loads((folder / name).read_bytes()), evidence.figures().as_json()
        recomputed = {key: figures.get(key) for key in ("estimates", "totals", "entities")}
        gate = evidence.gate()
        recomputed["gate"] = gate and {"result": gate.result}
        found = [f"{name}: {mismatch}" for mismatch in _mismatches(published, recomputed)]
        result.check(
            f"Revision {number}'s estimates follow from the verdicts. Its manifest's SHA-256 is "
            f"{completed.manifest_sha256}",
            found + _undrawn_pairs(evidence),
        )


def _undrawn_pairs(evidence: Evidence) -> list[str]:
    """The reviewed pairs must be the first of each stratum's reserve, or their follow-ups."""
    strangers = evidence.sampled.strangers
    return [f"{strangers:,} reviewed pairs are not the ones drawn."] if strangers else []


def _mismatches(published: Any, recomputed: Any, path: str = "") -> Iterator[str]:
    if isinstance(published, dict) and isinstance(recomputed, dict):
        for key, value in recomputed.items():
            yield from _mismatches(published.get(key), value, f"{path}.{key}".lstrip("."))
        return
    numbers = isinstance(published, int | float) and isinstance(recomputed, int | float)
    if published != recomputed and not (
        numbers and math.isclose(published, recomputed, rel_tol=_TOLERANCE, abs_tol=1e-12)
    ):
        yield f"{path} is {published}, but the verdicts give {recomputed}."


def find_inputs(root: Path, folders: Sequence[Path]) -> dict[str, Path]:
    """A release's inputs by role, looked for under their pinned names in the given folders."""
    pinned = read_pins(Folder(root)).inputs
    # What the labels taught is in the record, so the draw needs them no more.
    return {role: _find(role, file, folders) for role, file in pinned.items() if role != "labels"}


def _find(role: str, pinned: InputDigest, folders: Sequence[Path]) -> Path:
    name = pinned.name
    places = [folder / name for folder in folders if (folder / name).exists()]
    if not places:
        raise InputError(f"--inputs: no folder given holds {name}, the {role} file.")
    # Two inputs may share a name. The last place goes unread, since the redraw checks its choice.
    *others, last = places
    return next((path for path in others if is_pinned(path, pinned.sha256)), last)


def _redraw_differences(evidence: Evidence, inputs: dict[str, Path]) -> list[str]:
    """Each input that is not the pinned one or, if all are, how a fresh draw differs."""
    pins, roles = read_pins(evidence.folder), evidence.study.inputs.files()
    altered = [
        f"The {role} file is not the {pins.inputs[role].name} that the release pinned."
        for role in roles
        if role not in inputs or not is_pinned(inputs[role], pins.inputs[role].sha256)
    ]
    if altered:
        return altered
    located = evidence.study.inputs.model_copy(update={role: inputs[role] for role in roles})
    study, first = evidence.study.model_copy(update={"inputs": located}), evidence.frame
    # The copy under audit may be read-only, and a temporary folder is its owner's alone.
    with (
        tempfile.TemporaryDirectory() as scratch,
        open_builder(study, Path(scratch), first=first) as builder,
    ):
        frame = form_frame(Framing(builder, pins.seed, first.depth, prior=read_prior(first)))
        redrawn = _reserve(frame)
    sizes = [[stratum.population for stratum in one.strata] for one in (frame, first)]
    if sizes[0] != sizes[1]:
        return ["The inputs give strata of other sizes than the release's."]
    differing = len(redrawn ^ _reserve(first))
    return [f"{differing:,} pairs are in only one of the two draws."] if differing else []


def _reserve(frame: Frame) -> set[tuple[object, ...]]:
    return set(frame.reserve(_DRAWN).itertuples(index=False, name=None))
