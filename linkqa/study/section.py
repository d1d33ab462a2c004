"""What every section of a study file has in common."""

import os
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo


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
    folder: Path = (info.context or {}).get("folder", Path())
    return folder / home_expanded(path)


StudyPath = Annotated[Path, AfterValidator(_beside_study)]
"""A path that is relative to the study file, whose folder is the validation context."""
