"""The files that clerks have left, taken as they are at one moment.

Clerks may be saving a file while a run reads it. So it is copied first, and the copy is what is
read, hashed and kept.
"""

import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from linkqa.core.errors import InputError
from linkqa.release.digests import digest_bytes
from linkqa.tables.rows import MAX_BYTES

# Office's locks, the marks that file managers leave, and files that are still on their way.
_IGNORED_STARTS = (".", "~", "__macosx")
_IGNORED_ENDS = (".tmp", ".part", ".partial", ".filepart", ".crdownload", "~", ".ini", "thumbs.db")


@dataclass(frozen=True)
class Returned:
    """A private copy of a returned file. `name` is its path within the inbox."""

    name: str
    copy: Path
    sha256: str


def list_files(folder: Path) -> Iterator[Path]:
    """The regular files in a folder and the folders within it. No link is followed."""
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not _is_ignored(name))
        # The walk would pass over these in silence, whereas taking one reports it.
        yield from (
            path
            for path in (Path(parent, name) for name in folders)
            if not path.is_symlink() and not os.access(path, os.R_OK)
        )
        for path in (Path(parent, name) for name in sorted(files) if not _is_ignored(name)):
            if path.is_file() and not path.is_symlink():
                yield path


def take(path: Path, folder: Path, scratch: Path) -> Returned | None:
    """Copy a file of `folder`, unless it has just gone or is no longer a regular file."""
    name = printable(path.relative_to(folder).as_posix())
    try:
        # Should it have become a link or a pipe since it was listed, neither follow nor wait.
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except PermissionError:
        raise InputError(f"{name} cannot be read. Let this account read it.") from None
    except OSError:
        return None
    facts = os.fstat(descriptor)
    if not stat.S_ISREG(facts.st_mode):
        os.close(descriptor)
        return None
    with os.fdopen(descriptor, "rb") as file:
        if facts.st_size > MAX_BYTES:
            raise InputError(
                f"{name} is larger than {MAX_BYTES // 2**20} MB, the limit for a sheet. "
                "Split it, or move it out of the inbox."
            )
        content = file.read(MAX_BYTES + 1)
    return keep(name, content, scratch)


def keep(name: str, content: bytes, scratch: Path) -> Returned:
    """Save a returned file's content under `scratch`, where no clerk can change it."""
    sha256 = digest_bytes(content)
    copy = scratch / sha256 / Path(name).name
    copy.parent.mkdir(parents=True, exist_ok=True)
    copy.write_bytes(content)
    return Returned(name, copy, sha256)


def printable(name: str) -> str:
    """A file's name without what would disturb a terminal or a log."""
    return "".join(character if character.isprintable() else "_" for character in name)


def _is_ignored(name: str) -> bool:
    return name.lower().startswith(_IGNORED_STARTS) or name.lower().endswith(_IGNORED_ENDS)
