import numpy as np
import pytest
from pydantic_core import to_json

from linkqa.core.errors import InputError
from linkqa.regression.model import Model
from linkqa.regression.publishing.release import RECORDS
from linkqa.report import regression_plots as plots
from linkqa.report.images import png_data_uri
from tests.support.regression import as_release, audited_links

LINKS = audited_links(audited=100)


def everything(fitted):
    return to_json(fitted).decode()


def test_three_fits_and_any_named_stand_side_by_side():
    fitted = as_release(LINKS, {"formula": "y ~ x", "estimators": ["Best linear", "mle", "typo"]})
    assert list(fitted.fits) == ["naive", "corrected", "robust", "Best linear"]
    assert fitted.fits["naive"] == Model("y ~ x", LINKS).fit().coefficients()
    assert fitted.fits["naive"]["x"].high < 2.8
    for name in ("corrected", "robust"):
        assert fitted.fits[name]["x"].low < 3 < fitted.fits[name]["x"].high
    assert "complete registers" in fitted.details.refusals["mle"]
    assert "Choose from" in fitted.details.refusals["typo"]
    assert "as random partners would" in everything(fitted)


def test_a_refused_correction_gives_its_reason_beside_the_naive_fit():
    fitted = as_release(LINKS, "y ~ x", precision={"estimate": 0.55, "low": 0.49, "high": 0.6})
    assert list(fitted.fits) == ["naive"]
    assert set(fitted.details.refusals) == {"corrected", "robust"}
    assert "lower limit of 0.49" in fitted.details.refusals["corrected"]
    assert plots.false_line_plot(*fitted) is None
    assert plots.sensitivity_plot(*fitted) is None


def test_a_wholly_false_stratum_does_not_stop_an_exchangeable_fit():
    links = audited_links(false_rates=(1, 0.05, 0, 0), audited=50)
    fitted = as_release(links, {"formula": "y ~ x", "estimators": ["best_linear"]})
    assert fitted.fits["best_linear"]["x"].low < 3 < fitted.fits["best_linear"]["x"].high
    assert fitted.details.notes["best_linear"][0].startswith("325 links were left out")


def test_lower_precision_means_a_larger_correction():
    fitted = as_release(LINKS, "y ~ x")
    low, middle, high = (point.estimates["x"] for point in fitted.details.sensitivity)
    assert middle == fitted.fits["corrected"]["x"].estimate
    assert low > middle > high


def test_a_stratum_with_no_review_widens_the_interval():
    blind = LINKS.assign(verdict=LINKS["verdict"].mask(LINKS["stratum"] == 2))
    seen, unseen = (as_release(links, "y ~ x").fits["corrected"]["x"] for links in (LINKS, blind))
    assert unseen.high - unseen.low > seen.high - seen.low


def test_a_yes_or_no_response_is_corrected_but_has_no_robust_fit():
    fitted = as_release(LINKS, {"formula": "I(y > 35) ~ x", "family": "logistic"})
    assert fitted.fits["corrected"]["x"].estimate > fitted.fits["naive"]["x"].estimate
    assert not fitted.details.refusals


def test_rare_categories_are_pooled_and_never_named():
    links = LINKS.copy()
    links.loc[500:505, "group"], links.loc[600:605, "group"] = "Aardvark", "secret"
    fitted = as_release(links, "y ~ x + group")
    assert "group[T.(rare categories)]" in fitted.fits["corrected"]
    assert "secret" not in everything(fitted)
    assert "Aardvark" not in everything(fitted)


def test_a_pool_that_is_still_small_is_dropped_and_counted():
    links = LINKS.assign(group=LINKS["group"].mask(LINKS.index > 1496, "secret"))
    fitted = as_release(links, "y ~ x + C(group)")
    assert fitted.details.dropped["rare_category"] == 3
    assert list(fitted.fits["naive"]) == ["Intercept", "x", "C(group)[T.b]", "C(group)[T.c]"]


def test_one_person_with_many_links_is_a_rare_category():
    links = LINKS.assign(**{RECORDS[0]: 2 * np.minimum(LINKS.index, 1450)})
    links.loc[1450:, "group"] = "secret"
    assert "secret" not in everything(as_release(links, "y ~ x + group"))


def test_a_small_cell_of_an_interaction_is_withheld():
    town = np.where((LINKS["group"] != "c") & (LINKS.index % 2 == 0), "west", "east")
    town[np.flatnonzero(LINKS["group"] == "c")[-2:]] = "west"
    fitted = as_release(LINKS.assign(town=town), "y ~ x + group * town")
    assert fitted.details.withheld_terms == 1
    assert "group[T.b]:town[T.west]" in fitted.fits["naive"]
    assert "group[T.c]:town[T.west]" not in everything(fitted)


@pytest.mark.parametrize(
    ("group", "shown"),
    [
        ("a", {"x"}),
        ("b", {"Intercept", "x", "group[T.c]", "town[T.west]", "group[T.c]:town[T.west]"}),
    ],
)
def test_terms_that_would_give_away_a_small_reference_cell_are_withheld(group, shown):
    town = np.where((LINKS["group"] != group) & (LINKS.index % 2 == 0), "east", "west")
    town[np.flatnonzero(LINKS["group"] == group)[-1]] = "east"
    fitted = as_release(LINKS.assign(town=town), "y ~ x + group * town")
    assert [set(fit) for fit in fitted.fits.values()] == [shown] * 3


@pytest.mark.parametrize("codes", [(0, 1), (1, 2)])
def test_an_intercept_that_describes_the_few_without_a_trait_is_withheld(codes):
    fitted = as_release(LINKS.assign(adult=np.where(LINKS.index > 1496, *codes)), "y ~ x + adult")
    assert list(fitted.fits["naive"]) == list(fitted.details.diagnostic.false_line) == ["x"]
    assert len(plots.false_line_plot(*fitted).axes) == 1


@pytest.mark.parametrize("verdict", [0, 1])
def test_a_category_of_false_links_or_found_matches_cannot_hide_its_one_other_link(verdict):
    judged = LINKS.index.isin(LINKS.index[LINKS["verdict"] == verdict][:11])
    group = LINKS["group"].mask(judged | (LINKS.index == 1000), "secret")
    fitted = as_release(LINKS.assign(group=group, found=judged & (verdict == 1)), "y ~ x + group")
    assert fitted.details.withheld_terms == 1
    assert "secret" not in everything(fitted)


def test_small_cells_that_no_coefficient_describes_withhold_nothing():
    town = np.random.default_rng(0).integers(80, size=len(LINKS))
    fitted = as_release(LINKS.assign(town=town), "y ~ x + group + C(town)")
    assert fitted.details.withheld_terms == 0


def test_a_column_of_names_is_refused_without_quoting_one():
    links = LINKS.assign(name=[f"secret {n}" for n in LINKS.index])
    with pytest.raises(InputError, match="No category of name has 10") as refusal:
        as_release(links, "y ~ name")
    assert "secret" not in str(refusal.value)


def test_plots_show_every_term_and_keep_labels_as_text():
    links = LINKS.assign(group=LINKS["group"].replace("b", r"$\broken$"))
    fitted = as_release(links, "y ~ x + group")
    figures = [
        plots.coefficient_plot(fitted.fits),
        plots.sensitivity_plot(*fitted),
        plots.false_line_plot(*fitted),
    ]
    for figure in figures[:2]:
        assert {axes.get_title() for axes in figure.axes} == set(fitted.fits["naive"])
    assert all(png_data_uri(figure).startswith("data:image/png") for figure in figures)
