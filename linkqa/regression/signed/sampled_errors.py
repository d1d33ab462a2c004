"""The errors that a release's sample found, each with its unit and its weight."""

import math

import numpy as np
import pandas as pd

from linkqa.core.pairs import IDENTITY, Outcome
from linkqa.estimation.accuracy import Accuracy
from linkqa.estimation.lost import Lost
from linkqa.estimation.totals import Total
from linkqa.regression.signed.from_audit import ERROR_COLUMNS, SampledErrors
from linkqa.results.regression import Corrects

_MARGIN_OF_ONE_ERROR = 3
"""The allowance for one unseen error moves a limit by about this many times its weight."""


def sampled_errors(accuracy: Accuracy, sample: pd.DataFrame, lost: Lost | None) -> SampledErrors:
    """Gather the false links, the missed matches among the pairs, and those that the search found.

    The weights of each kind add up to the release's own estimate of it. So unsure pairs, stopping
    rules and the matches behind false links count here as they do in precision and recall.

    Args:
        accuracy: The estimates from the sample of pairs.
        sample: Its pairs, each with `unit`, `stratum`, `side`, `outcome` and `sampling_weight`. A
            pair that `follows` another unit belongs to that one's term of the variance.
        lost: The matches outside the frame, if records were searched.

    Returns:
        The errors. A kind with no estimate is known only where it was found, and has weight one.
    """
    pairs = _pair_errors(accuracy, sample, lost)
    missed, on_links = accuracy.missed_matches, (sample["side"] == "link").to_numpy()
    has_missed = missed is not None and not math.isnan(missed.estimate)
    has_lost = lost is not None and not math.isnan(lost.total.estimate)
    measured: Corrects = "errors_among_candidates" if has_missed else "false_links"
    if has_lost and (has_missed or missed is None):
        measured = "all_errors"

    weights = sample["sampling_weight"].to_numpy(float)
    parts = [_scaled(pairs[pairs["false"]], accuracy.false_links)]
    parts.append(_scaled(pairs[~pairs["false"]], missed))
    unseen = [_unseen(weights[~on_links].max(initial=1), missed)]
    if lost is not None:
        total = lost.total if measured == "all_errors" else None
        overlooked = lost.misses / (1 - lost.misses)
        matches = lost.weighted_matches().assign(false=False, overlooked=overlooked)
        parts.append(_scaled(matches, total))
        unseen.append(_unseen(lost.largest_weight, total))
    found = pd.concat([part.reindex(columns=ERROR_COLUMNS) for part in parts], ignore_index=True)
    return SampledErrors(
        found.astype(dict.fromkeys(IDENTITY, "str") | {"false": bool}),
        measured,
        unseen_false=_unseen(weights[on_links].max(initial=1), accuracy.false_links),
        unseen_missed=max(unseen),
    )


def _pair_errors(accuracy: Accuracy, sample: pd.DataFrame, lost: Lost | None) -> pd.DataFrame:
    errors = sample[sample["outcome"] == Outcome.ERROR]
    unit = errors["follows"].fillna(errors["unit"]) if "follows" in errors else errors["unit"]
    tally, stratum = accuracy.tally, sample["stratum"].to_numpy(np.intp)
    units = sample.set_index("unit")[["stratum", "sampling_weight"]].assign(
        decided=tally.decided[stratum], population=tally.population[stratum]
    )
    if lost and not unit.isin(units.index).all():
        overlooked = accuracy.sample.finds.overlooked if accuracy.sample.finds else 0
        units = pd.concat([units, lost.searches().assign(overlooked=overlooked)])
    drawn = units.loc[unit].set_axis(errors.index)
    weight = errors["sampling_weight"].astype(float)
    return (
        errors[list(IDENTITY)]
        .assign(
            false=errors["side"] == "link",
            weight=weight,
            chance=np.minimum(drawn.pop("sampling_weight") / np.maximum(weight, 1), 1),
            unit=unit,
        )
        .join(drawn)
    )


def _scaled(errors: pd.DataFrame, total: Total | None) -> pd.DataFrame:
    if total is None or math.isnan(total.estimate) or not errors["weight"].sum() > 0:
        return errors.assign(weight=1.0, population=errors["decided"])
    return errors.assign(weight=errors["weight"] * (total.estimate / errors["weight"].sum()))


def _unseen(largest_weight: float, total: Total | None) -> float:
    """What one more error could stand for, within the upper limit that the release gives."""
    if total is None or math.isnan(total.estimate):
        return 0.0
    return min(largest_weight - 1, (total.high - total.estimate) / _MARGIN_OF_ONE_ERROR)
