"""Whether a linkage has changed from one release to the next by more than sampling error."""

import math
from collections.abc import Sequence

from linkqa.core.json_object import Json
from linkqa.estimation.measures import MEASURES

_FOLLOWED = (*MEASURES, "recall_overall", "f_overall")


def trend(results: Sequence[Json]) -> Json:
    """Each release's estimates, oldest first, with the change since the release before it.

    `results` holds the earlier releases' results and then this one's. A change is left out where
    either release lacks the measure.
    """
    releases = [_summary(result) for result in results]
    for index, release in enumerate(releases[1:], start=1):
        before = releases[index - 1]["estimates"]
        release["changes"] = {
            measure: change(before[measure], after)
            for measure, after in release["estimates"].items()
            if measure in before
        }
        release["cautions"] = _cautions(results[index - 1], results[index])
    return {"releases": releases}


def change(before: Json, after: Json) -> Json:
    """The difference between two independent estimates, with its interval.

    The limits are recovered from each estimate's own (Zou and Donner's MOVER), so they keep the
    skew of those intervals and stay wide where a sample found no errors.

    >>> change(
    ...     {"estimate": 0.99, "low": 0.98, "high": 0.995},
    ...     {"estimate": 0.95, "low": 0.94, "high": 0.96},
    ... )["direction"]
    'fell'
    """
    difference = after["estimate"] - before["estimate"]
    low = difference - math.hypot(
        after["estimate"] - after["low"], before["high"] - before["estimate"]
    )
    high = difference + math.hypot(
        after["high"] - after["estimate"], before["estimate"] - before["low"]
    )
    direction = "rose" if low > 0 else "fell" if high < 0 else None
    return {
        "estimate": difference,
        "low": low,
        "high": high,
        "exceeds_sampling_error": direction is not None,
        "direction": direction,
    }


def _summary(result: Json) -> Json:
    estimates = result["estimates"]
    return {
        "release": result["release"],
        "links": result["links"],
        "simulated": bool(result.get("simulated")),
        "estimates": {
            measure: {key: estimates[measure][key] for key in ("estimate", "low", "high")}
            for measure in _FOLLOWED
            if (estimates.get(measure) or {}).get("estimate") is not None
        },
        "changes": {},
        "cautions": [],
    }


def _cautions(before: Json, after: Json) -> list[str]:
    """What differs between two audits, and could pass for a change in the linkage."""
    settings = [result.get("settings", {}) for result in (before, after)]
    differs = {
        "simulated": bool(before.get("simulated")) != bool(after.get("simulated")),
        "cut_off": settings[0].get("cut_off") != settings[1].get("cut_off"),
    }
    return [name for name, different in differs.items() if different]
