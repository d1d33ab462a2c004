"""Who may open a release: its owner alone, and a named group in the work area."""

import shutil
import stat
import sys
from pathlib import Path

from linkqa.core.errors import InputError
from linkqa.core.file_modes import require_file_modes, takes_mode
from linkqa.release.folder import Folder


def require_posix() -> None:
    """Refuse to work on a release under Windows, where nothing here could keep it private."""
    if sys.platform.startswith("win"):
        raise InputError(
            "This needs a POSIX system, such as Linux or macOS, whose file modes keep a release's "
            "records private. On Windows, run linkqa in WSL, with the workspace on its Linux disk."
        )


def make_folder(folder: Folder) -> None:
    """Create the release folder and its work area, if need be, for the owner alone."""
    require_posix()
    # Clerks must pass through the folders above a release. They need not list them.
    for parent in reversed([path for path in folder.root.parents if not path.exists()]):
        parent.mkdir(exist_ok=True)
        takes_mode(parent, 0o711)
    for path in (folder.root, folder.private.parent, folder.private, folder.outbox, folder.inbox):
        path.mkdir(mode=0o700, exist_ok=True)
    require_file_modes(folder.private, "workspace")


def share_work_area(folder: Folder, group: str | None) -> None:
    """Let the group read the outbox and write to the inbox, or shut everyone out again."""
    _set(folder.root, 0o710, group)
    _set(folder.private.parent, 0o750, group)
    _set(folder.inbox, 0o770 | stat.S_ISGID, group)
    for path in [folder.outbox, *folder.outbox.rglob("*")]:
        if not path.is_symlink():
            restrict(path, group)


def restrict(path: Path, group: str | None) -> None:
    """Leave a file or folder to its owner, and readable by the group if there is one."""
    _set(path, 0o750 if path.is_dir() else 0o640, group)


def _set(path: Path, mode: int, group: str | None) -> None:
    if group is None:
        mode &= 0o700
    elif not _belongs_to(path, group):
        try:
            shutil.chown(path, group=group)
        except (LookupError, PermissionError):
            raise InputError(
                f"review.group: cannot give the work area to '{group}'. Name a group of this "
                "machine that your account belongs to."
            ) from None
    if stat.S_IMODE(path.stat().st_mode) != mode:
        path.chmod(mode)


def _belongs_to(path: Path, group: str) -> bool:
    try:
        return path.group() == group
    except KeyError:
        return False
