"""Counts can refute one partner a record, though the sample holds no two matches of one record."""

import numpy as np
import pandas as pd
import pytest

from linkqa.core.pairs import RECORD_IS_LINKED
from linkqa.estimation.accuracy import estimate_accuracy
from linkqa.frame.model import Frame
from linkqa.sampling.strata import Stratum
from linkqa.search.one_partner import refute_one_partner
from linkqa.study.design import Design

STRATA = (Stratum("link", "all", 10_000), Stratum("non_link", "all", 10_000))


@pytest.mark.parametrize(
    ("group", "twice", "records", "expected"),
    [
        ("", 0, 20_000, None),
        ("", 50, 20_000, None),
        ("", 500, 20_000, "too_few_false_links"),
        (RECORD_IS_LINKED, 0, 20_000, "too_few_false_links"),
        ("", 0, 10_500, "too_many_matches"),
    ],
)
def test_counts_that_one_partner_a_record_cannot_give(group, twice, records, expected):
    """No false link in 500 allows about 73 in all. 100 missed matches in 500 are about 2,000."""
    outcomes = [np.zeros(500, np.int8), (np.arange(500) < 100).astype(np.int8)]
    accuracy = estimate_accuracy(
        STRATA, outcomes, design=Design(), links=10_000, has_non_links=True
    )
    ids = np.arange(1000).astype(str)
    sample = pd.DataFrame({"id_l": ids, "id_r": ids, "outcome": np.concatenate(outcomes)}).assign(
        source_l="",
        source_r="",
        stratum=np.repeat([0, 1], 500),
        side=np.repeat(["link", "non_link"], 500),
        rank_group=group,
    )
    sizes, findings = {"left": records, "right": 30_000}, {"records_linked_twice": twice}
    frame = Frame(STRATA, 10_000, 10_000, 0, 500, 2, ("l", "r"), sizes, findings=findings)
    assert refute_one_partner(frame, accuracy, sample, ()) == expected
