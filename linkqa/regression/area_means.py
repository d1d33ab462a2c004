"""Means for small areas, from a linked sample and the register that it was drawn from."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from linkqa.core.arrays import Floats
from linkqa.core.errors import InputError
from linkqa.regression.blocks import BlockMeans
from linkqa.regression.equations.solving import group_sums
from linkqa.regression.estimators.small_areas.eblup import eblup, robust_eblup
from linkqa.regression.estimators.small_areas.mixed_model import Areas
from linkqa.regression.formulas.formula import find_column
from linkqa.regression.linkage import Linkage, group_codes
from linkqa.regression.model import Model
from linkqa.regression.results import Results

_CELL = "(cell)"


@dataclass(frozen=True)
class AreaMeans:
    """`means` has a row for each area of the population: estimate, mse and the links sampled."""

    means: pd.DataFrame
    regression: Results
    effect_variance: float


def area_means(
    formula: str,
    data: pd.DataFrame,
    linkage: Linkage,
    *,
    area: str,
    population: pd.DataFrame | BlockMeans,
    robust: bool = False,
    replicates: int = 200,
    rng: np.random.Generator | int | None = None,
) -> AreaMeans:
    """Predict each area's mean response, correcting for false links inside area-by-block cells.

    Args:
        formula: The fixed part of the model, in R's notation.
        data: The linked sample, one row a link.
        linkage: How often its links are right.
        area: The column that holds each row's area.
        population: The register, or BlockMeans indexed by (area, block), or by area where the
            linkage has no blocks.
        robust: Whether to resist outliers, and bootstrap the MSE.
        replicates: The size of that bootstrap.
        rng: Its source of randomness, or a seed.

    Returns:
        Each area's estimate and MSE, the regression, and the variance of the areas' effects.

    References:
        Prasad, N. G. N. and Rao, J. N. K. (1990). The estimation of the mean squared error of
            small-area estimators. Journal of the American Statistical Association, 85, 163-171.
        Sinha, S. K. and Rao, J. N. K. (2009). Robust small area estimation. Canadian Journal of
            Statistics, 37(3), 381-399.

    Examples:
        Five links are sampled in each of three areas. The fourth gets the regression's prediction.

        >>> rng = np.random.default_rng(0)
        >>> register = pd.DataFrame({"area": np.arange(200) // 50, "x": rng.normal(size=200)})
        >>> sample = register[:150:10].assign(y=lambda rows: 2 * rows["x"] + rng.normal(size=15))
        >>> linkage = Linkage(precision=0.95, audited=100)
        >>> found = area_means("y ~ x", sample, linkage, area="area", population=register)
        >>> found.means["sampled"].tolist()
        [5, 5, 5, 0]
    """
    keys = [area, *([linkage.block] if linkage.block else [])]
    if linkage.stratum is None and not isinstance(linkage.precision, int | float):
        linkage = replace(linkage, stratum=linkage.block)
    if isinstance(population, pd.DataFrame):
        population = _with_cells(population, keys)
    data = _with_cells(data, keys)
    model = Model(formula, data, replace(linkage, block=_CELL), population=population)
    labels, means = _population_means(model, population, area)
    code = labels.get_indexer(pd.Index(data[find_column(area, data.columns)]))[model.design.kept]
    links = model.links.without_false()
    areas = Areas(code[~model.links.rates.false], means)
    sampled = np.bincount(areas.code, minlength=len(labels))
    if (sampled > 0).sum() < 3 or sampled.max() < 2:
        raise InputError("Too few rows: the sample needs three areas, and one with two links.")
    if robust:
        fitted = robust_eblup(links, areas, replicates=replicates, rng=np.random.default_rng(rng))
    else:
        fitted = eblup(links, areas)
    table = pd.DataFrame({"estimate": fitted.means, "mse": fitted.mse, "sampled": sampled}, labels)
    name = "robust_eblup" if robust else "eblup"
    regression = model.results(name, fitted.fit)
    return AreaMeans(table.rename_axis(area), regression, fitted.effect_variance)


def _with_cells(data: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    for key in keys:
        group_codes(data, key)  # Refuses a missing label, which a tuple would hide.
    columns = [data[find_column(key, data.columns)] for key in keys]
    cells = columns[0] if len(keys) == 1 else pd.MultiIndex.from_arrays(columns).to_flat_index()
    return data.assign(**{_CELL: cells.to_numpy()})


def _population_means(
    model: Model, population: pd.DataFrame | BlockMeans, area: str
) -> tuple["pd.Index[Any]", Floats]:
    coding = model.design.coding
    if isinstance(population, BlockMeans):
        table = population.table.assign(Intercept=1.0)
        code, labels = pd.factorize(table.index.get_level_values(0), sort=True)
        x = table[list(coding.names)].to_numpy(dtype=float) @ coding.basis
        sizes = table["size"].to_numpy(dtype=float)
    else:
        code, labels = group_codes(population, area)
        x, sizes = coding.encode(population), np.ones(len(population))
    sizes = np.where(np.isnan(x[:, 0]), 0, sizes)
    totals = np.bincount(code, sizes, len(labels))
    if not (totals > 0).all():
        raise InputError(f"{(~(totals > 0)).sum():,} areas have no record with every covariate.")
    sums = group_sums(np.nan_to_num(x), sizes, code, len(labels))
    return pd.Index(labels), sums / totals[:, None]
