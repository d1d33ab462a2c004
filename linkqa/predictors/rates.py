"""Prior error rates for strata: predicted by a model, or carried from the last release."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from linkqa.core.arrays import Floats
from linkqa.sampling.strata import Stratum

FLOOR_SHARE = 0.2
HIGHEST_RATE = 0.95


def stratum_keys(strata: Sequence[Stratum]) -> list[str]:
    """A name for each stratum that means the same in the next release. Twins share one.

    Bands are counted from the clean end of their group, where each holds a fixed share of it. A
    larger release adds bands at the risky end.
    """
    labels = list(dict.fromkeys((each.side, each.group, each.label) for each in strata))
    seen: Counter[tuple[str, str]] = Counter()
    keys = {}
    for side, group, label in reversed(labels):
        seen[side, group] += 1
        keys[side, group, label] = (
            f"{side}/{group}/{seen[side, group]}" if group else f"{side}/{label}"
        )
    return [keys[each.side, each.group, each.label] for each in strata]


def observed_rates(strata: Sequence[Stratum], pairs: pd.DataFrame) -> dict[str, float]:
    """Each stratum's rate by key, with half an error added: a few reviews prove little."""
    errors = pairs["error"].groupby(np.array(stratum_keys(strata))[pairs["stratum"].to_numpy()])
    rates = (errors.sum() + 0.5) / (errors.size() + 1)
    return {str(key): float(rate) for key, rate in rates.items()}


def with_floor(rates: Floats, population: Floats) -> Floats:
    """No stratum is known to be clean, so each is credited with a part of an even share of errors.

    The floors add at most FLOOR_SHARE to a side's expected errors, or to one error if it has none.
    """
    errors_each = FLOOR_SHARE * max(float(rates @ population), 1) / len(rates)
    return np.minimum(np.maximum(rates, errors_each / np.maximum(population, 1)), HIGHEST_RATE)
