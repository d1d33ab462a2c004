"""The report's main charts, as images in Markdown. Import it late: Matplotlib is slow to load."""

from matplotlib.figure import Figure

from linkqa.report import charts
from linkqa.report import regression_plots as plots
from linkqa.report.images import png_data_uri
from linkqa.results.regression import Fits, RegressionDetails
from linkqa.results.release import Results
from linkqa.tasks.markdown import image


def of_estimates(results: Results) -> list[str]:
    """The estimates, and the errors by stratum."""
    return _images({"Estimates": charts.headline(results), "Strata": charts.strata(results)})


def of_regression(fits: Fits, details: RegressionDetails) -> list[str]:
    """The coefficients and, where a fit has them, its two checks."""
    return _images(
        {
            "Coefficients": plots.coefficient_plot(fits),
            "How false links behave": plots.false_line_plot(fits, details),
            "Sensitivity to precision": plots.sensitivity_plot(fits, details),
        }
    )


def _images(figures: dict[str, Figure | None]) -> list[str]:
    return [image(title, png_data_uri(figure)) for title, figure in figures.items() if figure]
