"""The type of all that is saved or printed as JSON."""

from typing import Any

Json = dict[str, Any]
