"""SHA-256 of the files that a release holds and of the inputs that it pins."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from linkqa.errors import InputError


def digest_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def digest_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest_input(path: Path) -> str:
    """The digest of a file or, for a folder of parts, of the lines that sha256sum prints."""
    if path.is_file():
        return digest_file(path)
    lines = (f"{digest_file(part)}  {part.relative_to(path).as_posix()}\n" for part in parts(path))
    return digest_bytes("".join(lines).encode())


def fingerprint(files: Iterable[Path]) -> str:
    """What changes whenever one of the files does, and costs no reading.

    It holds the inode's change time, which a program cannot set back as it can the modified time.
    """
    stats = []
    for file in files:
        # Editors' lock files come and go while the inbox is being listed.
        with suppress(FileNotFoundError):
            stats.append((file.name, file.stat()))
    marks = [(name, s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino) for name, s in stats]
    return digest_bytes(repr(marks).encode())


def parts(path: Path) -> list[Path]:
    """The files of an input, without the markers and checksums that Spark leaves beside parts."""
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise InputError(f"{path}: no such file. Put it there, or mend its path in the study file.")
    found = (part for part in path.rglob("*") if part.is_file() and part.name[0] not in "._")
    return sorted(found, key=Path.as_posix)
