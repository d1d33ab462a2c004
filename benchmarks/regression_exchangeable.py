"""The simulation of Chambers, Salvati, Fabrizi, Ranalli and Wang, and a harder one.

    python -m benchmarks.regression_exchangeable [REPLICATES]

Errors are exchangeable within blocks, and the analyst has a sample with the blocks' moments. The
reference figures come from a separate implementation of the same estimators, at 1,000 replicates.
"""

import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchmarks.regression_scoring import score, summarise
from linkqa.regression.blocks import BlockMeans
from linkqa.regression.linkage import Linkage
from linkqa.regression.model import Model

TRUTH = {"Intercept": 1.0, "x": 3.0}
REFERENCE_REPLICATES = 1000

FITS = {
    "least squares": ("naive", {}),
    "Huber": ("huber", {}),
    "biweight": ("biweight", {}),
    "ratio": ("ratio", {}),
    "Lahiri-Larsen": ("lahiri_larsen", {}),
    "best linear": ("best_linear", {}),
    "best linear, pooled": ("best_linear", {"pooled": True}),
    "published robust, Huber": ("robust_best_linear", {"psi": "huber", "centred": False}),
    "published robust, biweight": ("robust_best_linear", {"centred": False}),
    "centred robust, Huber": ("robust_best_linear", {"psi": "huber"}),
    "centred robust, biweight": ("robust_best_linear", {}),
    "MLE": ("mle", {}),
    "robust MLE, Huber": ("robust_mle", {"psi": "huber", "centred": False}),
    "robust MLE, biweight": ("robust_mle", {"centred": False}),
    "mixture": ("mixture", {}),
}


@dataclass(frozen=True)
class Setting:
    """`reference` gives each fit's slope as bias, RMSE and coverage in percent."""

    name: str
    precision: tuple[float, ...]
    x_mean: tuple[float, ...]
    size: int
    sampled: int
    reference: dict[str, tuple[float, float, float]]
    outliers: float = 0.0
    audited: int | None = None


_THIRTY = {
    "precision": (1.0,) * 20 + (0.9,) * 6 + (0.7,) * 4,
    "x_mean": (10.0,) * 20 + (5.0,) * 6 + (2.0,) * 4,
    "size": 50,
    "sampled": 5,
}
_BOTH = {
    "least squares": ((-0.107, 0.194, 86), (-0.243, 0.316, 72)),
    "Huber": ((-0.061, 0.163, 92), (-0.103, 0.189, 90)),
    "biweight": ((-0.044, 0.158, 93), (-0.045, 0.161, 93)),
    "ratio": ((0.006, 0.165, 96), (-0.136, 0.247, 88)),
    "Lahiri-Larsen": ((0.005, 0.160, 96), (-0.142, 0.244, 88)),
    "best linear": ((0.002, 0.153, 95), (-0.134, 0.229, 89)),
    "published robust, Huber": ((0.016, 0.156, 94), (-0.030, 0.164, 94)),
    "published robust, biweight": ((0.018, 0.157, 94), (0.009, 0.159, 94)),
    "centred robust, Huber": ((0.002, 0.154, 94), (-0.044, 0.166, 94)),
    "centred robust, biweight": ((0.001, 0.155, 94), (-0.007, 0.157, 94)),
    "MLE": ((0.002, 0.062, 96), (-0.312, 0.324, 3)),
    "robust MLE, Huber": ((0.004, 0.063, 95), (-0.301, 0.314, 4)),
    "robust MLE, biweight": ((0.004, 0.063, 95), (-0.286, 0.300, 7)),
    "mixture": ((0.002, 0.145, 94), (0.005, 0.147, 94)),
}
CLEAN = Setting("(a) no outliers", **_THIRTY, reference={k: v[0] for k, v in _BOTH.items()})
OUTLIERS = Setting(
    "(b) outliers", **_THIRTY, reference={k: v[1] for k, v in _BOTH.items()}, outliers=0.05
)
HARDER = Setting(
    "harder",
    precision=(0.7, 0.75, 0.8, 0.85, 0.9),
    x_mean=(10.0,) * 5,
    size=2000,
    sampled=600,
    audited=50,
    reference={
        "least squares": (-0.600, 0.603, 0),
        "ratio": (-0.002, 0.114, 96),
        "Lahiri-Larsen": (-0.014, 0.110, 95),
        "best linear": (-0.031, 0.108, 93),
        "best linear, pooled": (-0.001, 0.112, 96),
        "published robust, biweight": (0.167, 0.191, 73),
        "centred robust, biweight": (-0.011, 0.074, 97),
        "MLE": (-0.031, 0.107, 94),
        "robust MLE, biweight": (0.166, 0.190, 73),
        "mixture": (-0.009, 0.054, 95),
    },
)


def mislink(y: np.ndarray, precision: float, rng: np.random.Generator) -> np.ndarray:
    """Pass the responses of some of a block's records round a ring."""
    count = rng.binomial(len(y), 1 - precision)
    ring = rng.choice(len(y), rng.choice([0, 2]) if count == 1 else count, replace=False)
    linked = y.copy()
    linked[ring] = y[np.roll(ring, 1)]
    return linked


def draw_model(setting: Setting, rng: np.random.Generator) -> Model:
    precision, shape = np.array(setting.precision), (len(setting.precision), setting.size)
    x = rng.normal(np.array(setting.x_mean)[:, None], 4, shape)
    outlying = (rng.random(shape) < setting.outliers) & (precision[:, None] < 1)
    y = 1 + 3 * x + np.where(outlying, rng.normal(50, 6, shape), rng.normal(0, 8, shape))
    y = np.array([mislink(block, rate, rng) for block, rate in zip(y, precision, strict=True)])
    sample = pd.DataFrame(
        {
            "x": x[:, : setting.sampled].ravel(),
            "y": y[:, : setting.sampled].ravel(),
            "block": np.repeat(np.arange(len(x)), setting.sampled),
        }
    )
    means = BlockMeans(
        table=pd.DataFrame({"size": setting.size, "x": x.mean(axis=1), "y": y.mean(axis=1)}),
        covariances=dict(enumerate(x.var(axis=1))),
    )
    if setting.audited is None:
        linkage = Linkage(block="block", precision=dict(enumerate(precision)), variance=0)
    else:
        seen = rng.binomial(setting.audited, precision) / setting.audited
        linkage = Linkage(block="block", precision=dict(enumerate(seen)), audited=setting.audited)
    return Model("y ~ x", sample, linkage, population=means)


def simulate(setting: Setting, replicates: int, rng: np.random.Generator) -> pd.DataFrame:
    rows = []
    for _ in range(replicates):
        model = draw_model(setting, rng)
        for name in setting.reference:
            estimator, options = FITS[name]
            rows += score(name, model.fit(estimator, **options).coefficients(), TRUTH)
    return summarise(rows)


def distances(setting: Setting, found: pd.DataFrame, replicates: int) -> pd.DataFrame:
    """How far each slope figure is from its reference, in Monte Carlo errors of the difference."""
    ours = found.xs("x", level="term")
    theirs = pd.DataFrame(setting.reference, index=["bias", "rmse", "coverage"]).T
    both = np.sqrt(1 / replicates + 1 / REFERENCE_REPLICATES)
    share = (theirs.coverage / 100).clip(0.01, 0.99)
    # The reference is rounded, to half a point of coverage and half a thousandth of slope.
    gaps = (ours[theirs.columns] * [1, 1, 100] - theirs).abs() - [0.0005, 0.0005, 0.5]
    errors = {
        "bias": ours.sd * both,
        "rmse": ours.rmse_sd * both,
        "coverage": 100 * np.sqrt(share * (1 - share)) * both,
    }
    return gaps.clip(lower=0) / pd.DataFrame(errors)


def main(replicates: int = 500) -> None:
    for number, setting in enumerate((CLEAN, OUTLIERS, HARDER)):
        found = simulate(setting, replicates, np.random.default_rng(number))
        apart = distances(setting, found, replicates).max(axis=1)
        print(f"\n{setting.name}: bias / RMSE / coverage\n")
        print("| Fit | Intercept | Slope | Reference slope | Monte Carlo errors apart |")
        print("|---|---|---|---|---|")
        for name, (bias, rmse, coverage) in setting.reference.items():
            a, b = found.loc[name, "Intercept"], found.loc[name, "x"]
            print(
                f"| {name} | {a.bias:+.2f} / {a.rmse:.2f} / {100 * a.coverage:.0f} "
                f"| {b.bias:+.3f} / {b.rmse:.3f} / {100 * b.coverage:.0f} "
                f"| {bias:+.3f} / {rmse:.3f} / {coverage} | {apart[name]:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
