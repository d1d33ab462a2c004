"""What a folder holds, for telling whether anything in it has changed."""

import hashlib


def contents(root, *, work_area=True):
    """The digest of each file, by its name within the folder."""
    files = {path.relative_to(root).as_posix(): path for path in root.rglob("*") if path.is_file()}
    return {
        name: hashlib.sha256(path.read_bytes()).hexdigest()
        for name, path in files.items()
        if work_area or not name.startswith("review/")
    }
