"""The base of everything that linkqa saves or prints as JSON."""

import math
from typing import Annotated, Any, TypeVar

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


def _finite(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


Number = Annotated[float | None, AfterValidator(_finite)]
"""A figure that may be unknown. NaN and infinity, which JSON lacks, become None."""

Omitted = Annotated[_T | None, Field(exclude_if=lambda value: value is None)]
"""A field whose key is left out of the JSON, rather than null, where it does not apply."""
