"""The base of everything that linkqa saves or prints as JSON."""

import json
import math
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

_T = TypeVar("_T")


class Saved(BaseModel):
    """A value that is checked when it is built or read, and never changes.

    Its validator is built at first use, so that a quick command pays only for what it reads.
    """

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        defer_build=True,
        validate_by_name=True,
        serialize_by_alias=True,
    )

    def as_json(self) -> dict[str, Any]:
        """The JSON object that stands for this value. `model_validate` reads it back."""
        return self.model_dump(mode="json")

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read and check a file that `save` wrote."""
        return cls.model_validate_json(path.read_bytes())

    def save(self, path: Path) -> None:
        """Write strict JSON, which any reader takes: NaN is an error here rather than there."""
        text = json.dumps(self.as_json(), indent=2, allow_nan=False, ensure_ascii=False)
        path.write_text(f"{text}\n", encoding="utf-8", newline="\n")


def _finite(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


Number = Annotated[float | None, AfterValidator(_finite)]
"""A figure that may be unknown. NaN and infinity, which JSON lacks, become None."""

Omitted = Annotated[_T | None, Field(exclude_if=lambda value: value is None)]
"""A field whose key is left out of the JSON, rather than null, where it does not apply."""
