"""Several fits of one model side by side, in a form that is safe to publish."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from linkqa.core.errors import InputError
from linkqa.core.json_object import Json
from linkqa.regression.model import Model
from linkqa.regression.publishing.disclosure import only_terms
from linkqa.regression.results import Results


@dataclass(frozen=True)
class Published:
    """`fits` is fit -> term -> estimate, se, low, high. `details` is all that goes beside them."""

    fits: Json
    details: Json


def fit_each(
    names: Iterable[str], fit: Callable[[str], Results]
) -> tuple[dict[str, Results], dict[str, str]]:
    """The fits that stand, and the reason for each that is refused. `naive` must stand."""
    results, refusals = {}, {}
    for name in dict.fromkeys(names):
        try:
            results[name] = fit(name)
        except InputError as refusal:
            if name == "naive":
                raise
            refusals[name] = str(refusal)
    return results, refusals


def publish(
    model: Model, results: dict[str, Results], shown: list[str], **details: object
) -> Published:
    """The `shown` terms of each fit, with the details that every regression has and these."""
    design = model.design
    common = {
        "formula": design.coding.formula.text,
        "family": model.links.family.name,
        "rows": len(design.y),
        "dropped": dict(design.dropped),
        "withheld_terms": len(design.coding.names) - len(shown),
        "notes": {name: list(fit.notes) for name, fit in results.items() if fit.notes},
    }
    fits = {name: only_terms(fit, shown) for name, fit in results.items()}
    return Published(fits, common | details)
