"""A study's releases in order: each learns from those before it, and is compared with them.

Names that differ only in their numbers, such as 2026-q3 and 2026-q4, give their own order. Others,
such as jan and feb, are in the order in which they began.
"""

import re
from collections.abc import Callable, Collection
from pathlib import Path

from linkqa.core.errors import InputError
from linkqa.release.folder import RESULTS, Folder
from linkqa.release.integrity import is_as_logged
from linkqa.release.log import Log, read_log
from linkqa.release.transaction import interrupted
from linkqa.study.load import (
    load_releases,
    load_study,
    release_order,
    series_folder,
    waiting_releases,
)
from linkqa.study.model import Study


def earlier_releases(study: Study) -> list[Path]:
    """The folders of the study's complete releases that precede this one, oldest first."""
    return _before(study, _is_complete)


def begun_before(study: Study) -> list[Path]:
    """As `earlier_releases`, with the open ones too."""
    return _before(study, _has_begun)


def lent_releases(study: Study) -> list[Path]:
    """The releases that `review.reuse_from` names, singly or by their study's folder."""
    found = []
    for folder in study.review.reuse_from:
        if not (within := [root for root in (folder, *folder.glob("*/")) if _has_begun(root)]):
            raise InputError(
                f"review.reuse_from names {folder}, which holds no release. Give WORKSPACE/STUDY "
                "or WORKSPACE/STUDY/RELEASE, or remove it."
            )
        found += _in_order(within)
    return [root for root in found if root.resolve().parent != study.release_dir.resolve().parent]


def has_damaged_results(root: Path) -> bool:
    """Whether a release is complete, but its log does not vouch for its results.

    While a commit is being moved into place, the results may be ahead of the log.
    """
    folder = Folder(root)
    return _is_complete(root) and not (interrupted(folder) or is_as_logged(folder, RESULTS))


def load_release(path: Path, release: str | None) -> Study:
    """The named release, or else the latest, as the study file and its own defaults describe it."""
    study = _as_written(path, release)
    return _readable_log(Folder(study.release_dir)).state.as_begun(study)


def _as_written(path: Path, release: str | None) -> Study:
    if release is None and (arrived := _arrived(path)):
        return arrived[-1]
    return load_study(path, release)


def releases_to_advance(path: Path) -> list[Study]:
    """The releases of a study file whose inputs have arrived, oldest first."""
    studies = _arrived(path)
    return [*map(_as_finished, studies[:-1]), *studies[-1:]]


def release_to_advance(path: Path, release: str | None) -> Study:
    """The named release, or else the latest. Even a finished one takes the file's regressions."""
    study = _as_written(path, release)
    if study.release not in [earlier.release for earlier in _arrived(path)[:-1]]:
        return study
    return _as_finished(study).model_copy(update={"regressions": study.regressions})


def every_release(path: Path) -> dict[Path, Study | None]:
    """The folder of each release that has begun or has any input, oldest first.

    Each has the settings by which it would be advanced, or None where it cannot be: an input is
    missing, or the study file now names another release.
    """
    series, live = series_folder(path), {one.release_dir: one for one in releases_to_advance(path)}
    begun = (root for root in series.glob("*/") if Folder(root).started)
    awaited = (series / name for name in waiting_releases(path))
    return {root: live.get(root) for root in _in_order({*live, *begun, *awaited})}


def _before(study: Study, counts: Callable[[Path], bool]) -> list[Path]:
    own = study.release_dir
    ordered = _in_order({own, *filter(counts, own.parent.glob("*/"))})
    return ordered[: ordered.index(own)]


def _has_begun(root: Path) -> bool:
    return Folder(root).started


def _is_complete(root: Path) -> bool:
    """Results that only the log has are lost, unless a commit is just now taking them away."""
    folder = Folder(root)
    if (root / RESULTS).exists():
        return True
    return not interrupted(folder) and RESULTS in _readable_log(folder).files()


def _arrived(path: Path) -> list[Study]:
    studies = {study.release_dir: study for study in load_releases(path)}
    return [studies[folder] for folder in _in_order(studies)]


def _in_order(folders: Collection[Path]) -> list[Path]:
    ordered = sorted(folders, key=lambda folder: release_order(folder.name))
    if len({re.sub(r"\d+", "0", folder.name) for folder in folders}) > 1:
        ordered.sort(key=_began)
    return ordered


def _as_finished(study: Study) -> Study:
    """A study file moves on with its newest release. A finished one keeps what it had fixed."""
    folder = Folder(study.release_dir)
    log = _readable_log(folder)
    if not log.state.revisions:
        return study
    logged = log.state.logged_study
    labels = logged.predictors.labels and study.predictors.labels
    files = {role: study.inputs.files().get(role) for role in logged.inputs.files()}
    return logged.model_copy(
        update={
            "workspace": study.workspace,
            "resources": study.resources,
            "review": logged.review.model_copy(
                update={"group": study.review.group, "reuse_from": study.review.reuse_from}
            ),
            "inputs": logged.inputs.model_copy(update=files),
            "predictors": logged.predictors.model_copy(update={"labels": labels}),
        }
    )


def _began(folder: Path) -> tuple[bool, str]:
    entries = _readable_log(Folder(folder)).entries
    return not entries, entries[0].time if entries else ""


def _readable_log(folder: Folder) -> Log:
    """A damaged release is refused when it is run. Until then it must hold up no other."""
    try:
        log = read_log(folder)
        return log if log.events else Log()
    except InputError:
        return Log()
