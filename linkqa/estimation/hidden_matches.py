"""Recall and F where the pairs were cut at a threshold, and so hide some missed matches.

Any number may be hidden. So neither measure has an estimate or a lower limit above 0, but more
missed matches could only lower them, and their upper limits hold.
"""

from typing import TypeVar, cast

from linkqa.core.saved import Saved
from linkqa.estimation.estimate import CONFIDENCE
from linkqa.results.breakdowns import Threshold
from linkqa.results.estimates import Interval

_T = TypeVar("_T")


def upper_limits_only(figures: _T) -> _T:
    """A copy of `figures` in which every `recall` and `f`, at any depth, keeps only its `high`."""
    return cast(_T, _within(figures))


def _within(value: object) -> object:
    if isinstance(value, Threshold):
        # With F unknown, no threshold is shown to raise it.
        value = value.model_copy(update={"better": None})
    if isinstance(value, Saved):
        return value.model_copy(update=upper_limits_only(dict(value)))
    if isinstance(value, dict):
        return {
            k: _upper(one) if k in ("recall", "f") else _within(one) for k, one in value.items()
        }
    return [*map(_within, value)] if isinstance(value, list) else value


def _upper(found: object) -> Interval | None:
    if not isinstance(found, Interval):
        return None

    def limits(confidence: float = CONFIDENCE) -> tuple[float, float]:
        _, high = found.interval(confidence)
        return 0.0, 1.0 if high is None else high

    low, high = limits()
    notable = None if getattr(found, "notable", None) is None else False
    kept = {"low": low, "high": high, "unreliable": True, "notable": notable}
    return found.model_validate({name: kept.get(name) for name, _ in found}).with_limits(limits)
