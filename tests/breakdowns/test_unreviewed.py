"""Pairs that no review reached have limits, but no rate."""

import numpy as np

from linkqa.breakdowns.calibration import calibration
from linkqa.breakdowns.groups import group_rows
from linkqa.breakdowns.thresholds import thresholds
from linkqa.estimation.domains import Domain
from linkqa.sampling.strata import Stratum, tally_outcomes

TALLY = tally_outcomes([Stratum("link", "all", 1000)], [np.array([1] * 5 + [0] * 45, np.int8)])
BINS = {
    "0": Domain(np.array([990]), np.array([[45, 5, 0, 0, 0]])),
    "12": Domain(np.array([10]), np.zeros((1, 5), np.int64)),
}


def test_a_group_a_range_and_a_threshold_with_no_review_show_no_rate():
    rates = [
        [row.estimates["precision"] for row in group_rows(TALLY, BINS, with_recall=False)],
        [row.matches for row in calibration(TALLY, BINS)],
        [row.estimates["precision"] for row in thresholds(TALLY, BINS, with_recall=False)],
    ]
    for reviewed, *_, unreviewed in rates:
        assert 0.89 < reviewed.estimate < 0.91
        assert (unreviewed.estimate, unreviewed.low, unreviewed.high) == (None, 0, 1)
