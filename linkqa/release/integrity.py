"""Whether a release's record is, file for file, what its log says."""

from contextlib import suppress

from linkqa.core.errors import DamagedReleaseError
from linkqa.release.digests import digest_file
from linkqa.release.folder import (
    LOG,
    LOG_HEAD,
    MANIFEST,
    REPORT,
    RESULTS,
    WORK_AREA,
    Folder,
    Manifest,
    revision_file,
    seal_name,
)
from linkqa.release.log import Log, read_log
from linkqa.results.release import Seal


def differences(folder: Folder, log: Log) -> list[str]:
    """Each file that was changed, removed or added outside the work area."""
    expected = log.files()
    present = {
        path.relative_to(folder.root).as_posix()
        for top in folder.root.iterdir()
        if top.name not in (WORK_AREA, LOG, LOG_HEAD)
        for path in [top, *top.rglob("*")]
        if path.is_symlink() or not path.is_dir()
    }
    found = [f"{name} is not named in the log." for name in sorted(present - set(expected))]
    for name, digest in sorted(expected.items()):
        if name not in present:
            found.append(f"{name} is missing.")
        elif (folder / name).is_symlink() or digest_file(folder / name) != digest:
            found.append(f"{name} has changed.")
    return found


def manifest_differences(folder: Folder, log: Log) -> list[str]:
    """Where a revision's manifest, or a seal on it, disagrees with the log."""
    files, found = log.files(), []
    for then in log.at_each_revision():
        completed = then.state.revisions[-1]
        name = revision_file(completed.revision, MANIFEST)
        manifest = Manifest.load(folder / name)
        if files.get(name) != completed.manifest_sha256:
            found.append(f"{name} does not have the digest that the log announced.")
        if manifest.log_head != then.entries[-1].previous:
            found.append(f"{name} was written for a different log.")
        found += [
            f"{path} is not the file that {name} lists."
            for path, digest in manifest.files.items()
            if files.get(path) != digest
        ]
    for name in (RESULTS, REPORT):
        original = revision_file(len(log.state.revisions), name)
        if name in files and files[name] != files.get(original):
            found.append(f"{name} is not a copy of {original}.")
    for logged in log.state.seals:
        name = seal_name(logged.revision)
        seal = Seal.load(folder / name)
        if seal.manifest_sha256 != files.get(revision_file(logged.revision, MANIFEST)):
            found.append(f"{name} seals a different manifest.")
    return found


def is_as_logged(folder: Folder, *names: str) -> bool:
    """Whether the folder's log is whole, and each of the named files is the one that it lists."""
    with suppress(DamagedReleaseError, OSError):
        digests = read_log(folder).files()
        return all(digest_file(folder / name) == digests.get(name) for name in names)
    return False


def require_intact(folder: Folder, log: Log) -> None:
    """Refuse to build on, or to sign, a record that has been altered."""
    if found := differences(folder, log):
        raise DamagedReleaseError(
            f"{folder.root} has been altered: {' '.join(found[:5])} Restore what was changed from "
            "a backup, and move anything added out of the folder."
        )
