"""File modes keep personal data private, on a disk that honours them."""

import stat
import tempfile
from contextlib import suppress
from pathlib import Path

from linkqa.core.errors import InputError


def require_file_modes(parent: Path, setting: str) -> None:
    """Refuse a folder, named by the study's `setting`, on a disk that does not keep file modes."""
    with tempfile.NamedTemporaryFile(dir=parent) as file:
        # A disk that ignores modes shows one for every file, and that one may look private.
        if not all(takes_mode(Path(file.name), mode) for mode in (0o640, 0o600)):
            raise InputError(
                f"{parent} is on a disk that ignores file modes, as Windows drives and some "
                "network shares do, so records could not be kept private there. "
                f"Set {setting} in the study file to a folder on another disk."
            )


def takes_mode(path: Path, mode: int) -> bool:
    """Set a mode, and say whether the disk kept it."""
    # Some disks refuse a change of mode, and others accept it and do nothing.
    with suppress(OSError):
        path.chmod(mode)
    return stat.S_IMODE(path.stat().st_mode) == mode
