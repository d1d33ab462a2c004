from benchmarks import regression_references as references


def misses(gaps):
    gaps = list(gaps)
    assert gaps
    return [(name, gap) for name, gap, allowed in gaps if not gap <= allowed]


def test_the_worked_example_matches_to_four_decimals():
    assert not misses(references.worked_example())


def test_coefficients_match_postlink_on_brfss(linkages):
    assert not misses(references.postlink(linkages))


def test_fits_match_statsmodels_where_every_link_is_right():
    assert not misses(references.statsmodels_fits())
