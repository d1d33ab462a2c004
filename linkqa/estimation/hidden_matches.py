"""Recall and F where the pairs were cut at a threshold, and so hide some missed matches.

Any number may be hidden. So neither measure has an estimate or a lower limit above 0, but more
missed matches could only lower them, and their upper limits hold.
"""

from typing import Any

from linkqa.core.json_object import Json

_AFFECTED = ("recall", "f")


def upper_limits_only(figures: Json) -> Json:
    """A copy of `figures` in which every `recall` and `f`, at any depth, keeps only its `high`."""
    return {
        key: _upper_limit(value) if key in _AFFECTED else _within(value)
        for key, value in figures.items()
    }


def _within(value: Any) -> Any:
    if isinstance(value, list):
        return [_within(item) for item in value]
    return upper_limits_only(value) if isinstance(value, dict) else value


def _upper_limit(found: Json | float | None) -> Json | None:
    if not isinstance(found, dict):
        return None
    marks = {"unreliable": True, "notable": False}
    high = 1.0 if found["high"] is None else found["high"]
    return {key: marks.get(key) for key in found} | {"low": 0.0, "high": high}
