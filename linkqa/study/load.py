"""From a study file to its releases.

A study names one release, or has `{release}` in its input paths, and then each match on disk is a
release. The files of a new release seldom arrive together.
"""

import glob
import re
from pathlib import Path

from pydantic import JsonValue, ValidationError

from linkqa.core.errors import InputError
from linkqa.study.document import RELEASE, Document, read_document
from linkqa.study.model import Study
from linkqa.study.section import home_expanded

_ONLY_RELEASE = "1"


def load_study(path: Path, release: str | None = None) -> Study:
    """Read a study file, and return the settings of one of its releases.

    Args:
        path: The study file. Paths within it are relative to its folder.
        release: The release's name. Left out, it is the last by name whose files have all arrived.

    Returns:
        The settings, validated and with every path resolved.

    Raises:
        InputError: If the file is faulty or has no such release. The message gives the line.
    """
    document = read_document(path)
    if release is not None and _patterns(document):
        study = _study(document, release)
        if study.release_dir.exists() or release in _matches(document):
            return study
    studies = _studies(document)
    if release is not None:
        studies, others = [study for study in studies if study.release == release], studies
        if not studies:
            known = ", ".join(study.release for study in others) or "none"
            raise InputError(f"{path.name} has no release {release}. Its releases: {known}.")
    if not studies:
        raise document.error(("inputs",), f"no file matches {' or '.join(_patterns(document))}.")
    return ([study for study in studies if not _awaited(document, study)] or studies)[-1]


def load_releases(path: Path) -> list[Study]:
    """The releases in the order of their names, without those in `waiting_releases`."""
    document = read_document(path)
    return [study for study in _studies(document) if not _awaited(document, study)]


def waiting_releases(path: Path) -> dict[str, list[Path]]:
    """The matches of `{release}` that have only some of their files, and the files awaited."""
    document = read_document(path)
    awaited = {study.release: _awaited(document, study) for study in _studies(document)}
    return {release: files for release, files in awaited.items() if files}


def study_name(path: Path) -> str:
    """The name in a valid study file, even while none of its releases has arrived."""
    return series_folder(path).name


def series_folder(path: Path) -> Path:
    """The folder that holds the folders of a study's releases."""
    document = read_document(path)
    return _study(document, document.release or _ONLY_RELEASE).release_dir.parent


def release_order(release: str) -> tuple[list[str | int], str]:
    """A sort key that puts 2026-9 before 2026-10."""
    parts = re.split(r"(\d+)", release.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], release


def _studies(document: Document) -> list[Study]:
    named = document.release
    # Validating first reports a faulty study file even while no release has arrived.
    study = _study(document, named or _ONLY_RELEASE)
    if named or not _patterns(document):
        return [study]
    return [_study(document, name) for name in sorted(_matches(document), key=release_order)]


def _study(document: Document, release: str) -> Study:
    settings = _substitute(document.settings | {"release": RELEASE}, release)
    try:
        return Study.model_validate(settings, context={"folder": document.path.absolute().parent})
    except ValidationError as failure:
        raise document.explain(failure) from None


def _substitute(value: JsonValue, release: str) -> JsonValue:
    if isinstance(value, dict):
        return {key: _substitute(item, release) for key, item in value.items()}
    return value.replace(RELEASE, release) if isinstance(value, str) else value


def _patterns(document: Document) -> list[str]:
    inputs = document.settings.get("inputs")
    values = inputs.values() if isinstance(inputs, dict) else ()
    return [value for value in values if isinstance(value, str) and RELEASE in value]


def _matches(document: Document) -> set[str]:
    names = set()
    for pattern in _patterns(document):
        full = document.path.absolute().parent / home_expanded(pattern)
        first, *others = full.as_posix().split(RELEASE)
        rest = "(?P=name)".join(map(re.escape, others))
        shape = re.compile(rf"{re.escape(first)}(?P<name>\w[\w .+-]*){rest}")
        wildcard = "*".join(map(glob.escape, [first, *others])).removeprefix(full.anchor)
        paths = Path(full.anchor).glob(re.sub(r"\*\*+", "*", wildcard))
        names |= {match["name"] for path in paths if (match := shape.fullmatch(path.as_posix()))}
    return names


def _awaited(document: Document, study: Study) -> list[Path]:
    if not _patterns(document):
        return []
    # Spark keeps a _temporary folder beside the parts until it has written them all.
    files = study.inputs.files().values()
    return [path for path in files if not path.exists() or (path / "_temporary").exists()]
