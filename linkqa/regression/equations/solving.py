"""The estimating equations that every estimator solves, and their sandwich variance.

An estimator sets a sum over links, sum g(x) psi(y, x; b, rates), to zero. With A its derivative in
b, B its variance at known rates, and a_h its derivative in the audited rate of stratum h,

    Var(b) = A^-1 (B + sum_h var(rate_h) a_h a_h') A^-T.

Everything is a sum of p by p products, so time and memory are linear in the number of links.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy import optimize, stats

from linkqa.core.arrays import Codes, Floats, Mask
from linkqa.core.errors import InputError
from linkqa.results.regression import FalseLinkTests, WaldTest

MAX_PASSES = 500
TOLERANCE = 1e-8
SCALE_FLOOR = 1e-6
"""The least residual scale, as a share of the response's spread."""

_CHUNK = 8192


@dataclass(frozen=True)
class AuditDoubt:
    """A rate near 1 can be much too high but hardly too low, which skews an estimate's error.

    For each stratum, `moves` is the estimate's slope in the rate. `offset` and `third` are the
    mean and third central moment of the true rate less the audited one.
    """

    moves: Floats
    offset: Floats
    third: Floats


@dataclass(frozen=True)
class Fit:
    """An estimate in the working basis. Intervals use Student's t with `df`, for all terms or each.

    `variance` is that of the right links' residuals. Elsewhere in this package `scale` is its root.
    `centres` are other estimates, one a row, whose intervals this one's must take in.
    """

    params: Floats
    covariance: Floats
    rows: int
    variance: float | None = None
    df: float | Floats = np.inf
    notes: tuple[str, ...] = ()
    diagnostic: FalseLinkTests = field(default_factory=FalseLinkTests)
    false_line: "Fit | None" = None
    suspect: Mask | None = None
    audit: AuditDoubt | None = None
    centres: Floats | None = None


def chunks(rows: int) -> Iterator[slice]:
    """Runs of rows whose temporaries fit in the processor's cache."""
    return (slice(start, start + _CHUNK) for start in range(0, rows, _CHUNK))


def cross(left: Floats, weights: Floats, right: Floats | None = None) -> Floats:
    """sum_i weights_i left_i right_i', with no temporary as large as the rows."""
    right = left if right is None else right
    total = np.zeros((left.shape[1], right.shape[1]))
    for rows in chunks(len(left)):
        total += (left[rows].T * weights[rows]) @ right[rows]
    return total


def group_sums(rows: Floats, weights: Floats | float, codes: Codes, groups: int) -> Floats:
    """sum_i weights_i rows_i within each group."""
    return np.column_stack([np.bincount(codes, column * weights, groups) for column in rows.T])


def solve(matrix: Floats, right: Floats) -> Floats:
    """matrix^-1 right, or a refusal if the equations do not fix every coefficient."""
    sizes = np.abs(matrix).max(axis=1, keepdims=True)
    usable = np.isfinite(sizes).all() and sizes.all()
    balanced = matrix / sizes if usable else matrix
    if not usable or np.linalg.cond(balanced / (np.abs(balanced).max(axis=0) + 1e-300)) > 1e14:
        raise InputError(
            "The links that carry weight in this fit do not determine every coefficient: among "
            "them the terms are collinear. Leave out a term, or group its categories."
        )
    return np.linalg.solve(balanced, (right.T / sizes.ravel()).T).astype(np.float64)


def iterate(step: Callable[[Floats], Floats], start: Floats, unit: float) -> Floats:
    """Add `step(params)` until it is negligible beside `unit`, the scale of a coefficient."""
    params, last, damping = start, np.zeros_like(start), 1.0
    for _ in range(MAX_PASSES):
        change = step(params)
        if not np.isfinite(change).all():
            break
        if np.abs(change).max() <= TOLERANCE * unit + 1e-13 * np.abs(params).max():
            return params + change
        # Weights that depend on the estimate can make it swing between two values.
        if change @ last < -0.5 * (last @ last):
            damping = max(damping / 2, 1 / 16)
        params, last = params + damping * change, change
    raise InputError(
        f"No convergence in {MAX_PASSES} passes. A term may predict the response perfectly, or "
        "too few links may bear on one. Try a simpler formula."
    )


def bounded(step: Floats) -> Floats:
    """Fisher scoring overshoots from a poor start, so no step moves x'b by more than about 2."""
    return step / max(1.0, float(np.linalg.norm(step)) / 2)


def positive_part(matrix: Floats) -> Floats:
    """A symmetric matrix without its negative eigenvalues."""
    values, vectors = np.linalg.eigh(matrix)
    return cross(vectors.T, np.maximum(values, 0))


def sandwich(bread: Floats, meat: Floats) -> Floats:
    """A^-1 B A^-T."""
    covariance = solve(bread, solve(bread, meat).T)
    return (covariance + covariance.T) / 2


def residual_variance(
    squares: Floats, known: Floats, df: float, floor: float, share: Floats | float = 1.0
) -> float:
    """The s >= floor that solves sum squares / (share s + known) = df."""

    def excess(variance: float) -> float:
        return df / max(float((squares / (share * variance + known)).sum()), 1e-300) - 1

    ceiling = float((squares / share).sum()) / df
    if excess(floor) >= 0:
        return floor
    # The reciprocal is nearly linear in s, so the root takes few passes over the rows.
    return optimize.brentq(excess, floor, ceiling * (1 + 1e-9), xtol=floor * 1e-10, rtol=1e-10)


def wald_test(difference: Floats, covariance: Floats, df: float = np.inf) -> WaldTest:
    """Whether a vector is zero, on the directions in which it has any variance."""
    values, vectors = np.linalg.eigh(covariance)
    varies = values > max(1e-12 * values.max(initial=0), 0)
    rank = int(varies.sum())
    if not rank:
        return {"statistic": None, "df": 0, "p_value": None}
    statistic = float(((difference @ vectors[:, varies]) ** 2 / values[varies]).sum())
    tail = (
        stats.chi2.sf(statistic, rank) if np.isinf(df) else stats.f.sf(statistic / rank, rank, df)
    )
    return {"statistic": statistic, "df": rank, "p_value": float(tail)}
