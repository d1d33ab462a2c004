"""What a release knows of its errors before any of its pairs is reviewed."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from pydantic import Field

from linkqa.core.arrays import Floats
from linkqa.core.pairs import Side
from linkqa.core.saved import Saved
from linkqa.core.wording import listed
from linkqa.predictors.model import ERROR_NAMES, ErrorModel
from linkqa.predictors.rates import stratum_keys, with_floor
from linkqa.results.predictors import PriorUsed
from linkqa.sampling.strata import Stratum

_PAIRS_FOR_A_RATE = 1000


class Prior(Saved):
    """Models of error, the last release's rates by stratum, and where they came from.

    `remarks` are sentences for the user, such as why there is no model. A release that keeps an
    earlier draw order has its `seed`. `rotation` is how far the series' order has rotated.
    """

    models: dict[Side, ErrorModel] = Field(default_factory=dict)
    carried: dict[str, float] = Field(default_factory=dict)
    releases: tuple[str, ...] = ()
    labelled_pairs: int = 0
    remarks: tuple[str, ...] = ()
    seed: int | None = None
    rotation: float = 0

    @property
    def informed(self) -> bool:
        """Whether any earlier verdict will steer this release's sample."""
        return bool(self.models or self.carried)

    @property
    def splitting(self) -> dict[Side, ErrorModel]:
        """The models that have classes of risk worth their own strata."""
        return {side: model for side, model in self.models.items() if model.split is not None}

    def with_rates(
        self, given: Sequence[Stratum], reserve: Callable[[], pd.DataFrame]
    ) -> tuple[Stratum, ...]:
        """The strata, with a prior rate on every side that has a source for them."""
        strata: list[Stratum] = []
        for side in ERROR_NAMES:
            own = [stratum for stratum in given if stratum.side == side]
            rates = self._rates(own, len(strata), reserve) if own else None
            if rates is not None:
                floored = with_floor(rates, np.array([each.population for each in own], float))
                own = [
                    replace(stratum, prior_rate=float(f"{rate:.6g}"))
                    for stratum, rate in zip(own, floored, strict=True)
                ]
            strata += own
        return tuple(strata)

    def _rates(
        self, strata: Sequence[Stratum], first: int, reserve: Callable[[], pd.DataFrame]
    ) -> Floats | None:
        """Each stratum's last rate, unless it had none or a model has redrawn the strata."""
        model = self.models.get(strata[0].side)
        rates = np.array([self.carried.get(key, np.nan) for key in stratum_keys(strata)])
        if model is not None:
            predicted = _predicted(model, range(first, first + len(strata)), reserve())
            return np.where(np.isnan(rates) | (model.split is not None), predicted, rates)
        if np.isnan(rates).all():
            return None
        # A stratum that is new is taken to be like the next safer one, or else the last known.
        return pd.Series(rates).bfill().ffill().to_numpy()

    def summary(self) -> PriorUsed:
        """What the log and the results say of this prior."""
        split_by = {
            ERROR_NAMES[side]: [term.name for term in model.covariates]
            for side, model in self.splitting.items()
        }
        return PriorUsed(
            message=" ".join([*self._sentences(split_by), *self.remarks]),
            releases=list(self.releases),
            labelled_pairs=self.labelled_pairs,
            strata_split_by=split_by,
        )

    def _sentences(self, split_by: dict[str, list[str]]) -> list[str]:
        if not self.informed:
            return []
        sources = [f"release {name}" for name in self.releases]
        if self.labelled_pairs:
            sources.append(f"{self.labelled_pairs:,} labelled pairs")
        splits = [
            f"{listed(names)} for {errors.replace('_', ' ')}" for errors, names in split_by.items()
        ]
        return [
            f"Prior error rates come from {listed(sources)}.",
            f"Strata are split by {', and by '.join(splits)}."
            if splits
            else "No predictor splits the strata.",
        ]


def _predicted(model: ErrorModel, numbers: range, reserve: pd.DataFrame) -> Floats:
    """The reserve is a random sample of each stratum, so its mean stands for the stratum's."""
    wanted = reserve["stratum"].isin(numbers) & (reserve["position"] < _PAIRS_FOR_A_RATE)
    reserve = reserve[wanted].reset_index(drop=True)
    rates = pd.Series(model.rates(reserve)).groupby(reserve["stratum"].to_numpy()).mean()
    return np.asarray(rates.reindex(numbers, fill_value=0.0), dtype=np.float64)
