"""Reviewed pairs of one side, with errors that follow a known logistic model."""

import numpy as np
import pandas as pd
from scipy.special import expit


def reviewed_pairs(size, rng, *, island=0.0, old=0.0, conflict=0.0, intercept=-2.0):
    """The options are effects on the log odds: of the Isles, of age 65+, and of sex differing."""
    margin = rng.normal(0, 4, size)
    region = rng.choice(["North", "South", "East", "West", "Isles"], size)
    age = rng.integers(18, 90, size)
    sex_l = rng.choice(["F", "M"], size)
    differs = rng.random(size) < 0.2
    effects = island * (region == "Isles") + old * (age >= 65) + conflict * differs
    return pd.DataFrame(
        {
            "id_l": [f"a{row}" for row in range(size)],
            "id_r": [f"b{row}" for row in range(size)],
            "stratum": np.digitize(margin, [-3, 0, 3]),
            "margin": margin,
            "covariate:region_l": region,
            "covariate:age_l": age.astype(str),
            "covariate:sex_l": sex_l,
            "covariate:sex_r": np.where(differs == (sex_l == "F"), "M", "F"),
            "error": rng.random(size) < expit(intercept - 1.5 * (margin > 0) + effects),
            "sampling_weight": 1.0,
        }
    )
