"""SHA-256 of the files that a release holds and of the inputs that it pins."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from linkqa.tables.folders import parts


def digest_bytes(content: bytes) -> str:
    """The SHA-256 of some bytes, in hexadecimal."""
    return hashlib.sha256(content).hexdigest()


def digest_file(path: Path) -> str:
    """The SHA-256 of a file, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest_input(path: Path, *, hidden_folders: bool = False) -> str:
    """The digest of a file or, for a folder of parts, of the lines that sha256sum prints."""
    if path.is_file():
        return digest_file(path)
    found = parts(path, hidden_folders=hidden_folders)
    lines = (f"{digest_file(part)}  {part.relative_to(path).as_posix()}\n" for part in found)
    return digest_bytes("".join(lines).encode())


def pins_hidden_folders(path: Path, pinned: str) -> bool:
    """Whether `pinned` is the digest of a folder of parts together with its hidden folders.

    Version 0.1.0 read those as parts, and pinned them.
    """
    has_hidden = parts(path, hidden_folders=True) != parts(path)
    return has_hidden and digest_input(path, hidden_folders=True) == pinned


def is_pinned(path: Path, pinned: str) -> bool:
    """Whether an input is the one whose digest a release holds."""
    return digest_input(path) == pinned or pins_hidden_folders(path, pinned)


def fingerprint(files: Iterable[Path]) -> str:
    """What changes whenever one of the files does, and costs no reading.

    It holds the inode's change time, which a program cannot set back as it can the modified time.
    """
    stats = []
    for file in files:
        # Editors' lock files come and go while the inbox is being listed.
        with suppress(FileNotFoundError):
            stats.append((file.name, file.stat()))
    facts = [(name, s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino) for name, s in stats]
    return digest_bytes(repr(facts).encode())
