"""What every section of a study file has in common."""

import os
import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo

_LONGEST_NAME, _LONGEST_PATH = 255, 3000


class Section(BaseModel):
    """Settings that cannot change once read. A misspelt key is an error, never a default."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        str_strip_whitespace=True,
        coerce_numbers_to_str=True,
        populate_by_name=True,
        allow_inf_nan=False,
    )


def home_expanded(path: str | Path) -> Path:
    """A path with ~ or ~user spelt out. A ~ that names no user is part of a file's name."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def _beside_study(path: Path, info: ValidationInfo) -> Path:
    if re.search(r"[\x00-\x1f]", str(path)):
        raise ValueError(
            "the path holds a control character, as \\n and \\t are within double quotes. "
            "Write it with / or without the double quotes"
        )
    names = [len(os.fsencode(name)) for name in path.parts]
    if max(names, default=0) > _LONGEST_NAME or len(os.fsencode(path)) > _LONGEST_PATH:
        raise ValueError("the path is longer than a file system allows")
    folder: Path = (info.context or {}).get("folder", Path())
    return folder / home_expanded(path)


StudyPath = Annotated[Path, AfterValidator(_beside_study)]
"""A path that is relative to the study file, whose folder is the validation context."""
