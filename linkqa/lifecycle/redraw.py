"""Drawing a release's sample again from its inputs and its seed."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from linkqa.core.errors import InputError
from linkqa.core.pairs import IDENTITY
from linkqa.frame.build import open_builder
from linkqa.frame.model import Frame
from linkqa.lifecycle.evidence import Evidence
from linkqa.lifecycle.framing import Framing, form_frame, read_prior
from linkqa.release.digests import is_pinned
from linkqa.release.folder import Folder
from linkqa.release.pins import read_pins
from linkqa.results.inputs import InputDigest

_DRAWN = ["stratum", "position", *IDENTITY]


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


def redraw_differences(evidence: Evidence, inputs: dict[str, Path]) -> list[str]:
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
