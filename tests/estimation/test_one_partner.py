"""Counts can refute one partner a record, though the sample holds no two matches of one record."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from linkqa.core.linkage import LinkageKind
from linkqa.core.pairs import RECORD_IS_LINKED
from linkqa.estimation.one_partner import refute_one_partner
from linkqa.sampling.methods import estimate_accuracy
from linkqa.sampling.strata import Stratum, stratified_sample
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
    sample, ids = stratified_sample(STRATA, outcomes), np.arange(1000).astype(str)
    known = pd.DataFrame({"id_l": ids, "id_r": ids}).assign(
        source_l="", source_r="", rank_group=group
    )
    sample = replace(sample, pairs=replace(sample.pairs, covariates=dict(known)))
    accuracy = estimate_accuracy(Design(), STRATA, sample)
    counts = {"linked_twice": twice, "most_matches": records}
    assert refute_one_partner(accuracy, LinkageKind.ONE_TO_ONE, **counts) == expected
