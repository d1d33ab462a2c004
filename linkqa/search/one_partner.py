"""Whether the verdicts refute a study's claim that a record has at most one partner."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal

import numpy as np
import pandas as pd

from linkqa.core.pairs import RECORD_IS_LINKED, Outcome
from linkqa.estimation.accuracy import Accuracy
from linkqa.estimation.totals import estimate_total
from linkqa.frame.model import Frame
from linkqa.search.reserve import Record

Refutation = Literal["two_partners", "too_few_false_links", "too_many_matches"]


def refute_one_partner(
    frame: Frame, accuracy: Accuracy, sample: pd.DataFrame, found: Iterable[tuple[Record, Record]]
) -> Refutation | None:
    """What shows that some record has two partners, or None if nothing does.

    `sample` has the issued pairs, with their `outcome` and `rank_group`. `found` has the matches
    that a search named, left record first. Counts are taken at the limits that favour the claim.
    """
    is_link, outcome = sample["side"] == "link", sample["outcome"]
    missed = ~is_link & (outcome == Outcome.ERROR)
    verdicts = sample[missed | (is_link & (outcome == Outcome.CORRECT))]
    left, right = (zip(verdicts[f"source_{e}"], verdicts[f"id_{e}"], strict=True) for e in "lr")
    matches = {*zip(left, right, strict=True), *found}
    for records in zip(*matches, strict=True):
        if max(Counter(records).values()) > 1:
            return "two_partners"

    # A record with two links, or with a link and a missed match, must have a false link. One false
    # link can account for this at both of its records.
    tally, strata = accuracy.tally, len(frame.strata)
    behind_links = sample.loc[missed & (sample["rank_group"] == RECORD_IS_LINKED), "stratum"]
    errors = np.bincount(behind_links.to_numpy(np.int64), minlength=strata)
    clashes = estimate_total(tally.population, tally.reviewed, errors).low
    twice = frame.findings.get("records_linked_twice", 0)
    if max(clashes, twice) > 2 * accuracy.false_links.high:
        return "too_few_false_links"

    fewest = accuracy.links - accuracy.false_links.high
    fewest += accuracy.missed_matches.low if accuracy.missed_matches else 0
    return "too_many_matches" if fewest > min(frame.records.values(), default=fewest) else None
