import pytest

from benchmarks.predictors import synthetic_releases
from benchmarks.predictors_releases import compare


@pytest.mark.parametrize(("covariates_matter", "most"), [(True, 0.9), (False, 1.1)])
@pytest.mark.slow
def test_predictors_save_reviews_where_they_can_and_cost_few_where_they_cannot(
    tmp_path, covariates_matter, most
):
    first, second = synthetic_releases(tmp_path, persons=5000, covariates_matter=covariates_matter)
    found = compare(first, second, first_audits=3, replicates=50)
    assert found.informed.reviews < most * found.without.reviews
    assert found.informed.true_cv < 0.11
    assert found.informed.coverage >= 0.94
