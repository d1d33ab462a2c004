"""The pairs that a release's design has asked for, matched with what its record says of them.

A pair is *drawn* if it lies within its stratum's size, and a *follow-up* if the verdict on a drawn
pair calls for it. It may be both, one after the other, and is reviewed once. So verdicts are
matched to pairs by their ids.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from linkqa.core.arrays import Codes
from linkqa.core.pairs import IDENTITY, Outcome
from linkqa.estimation.sample import FollowUps, Sample, Units
from linkqa.frame.model import Frame
from linkqa.sampling.follow_ups import Rivals, due_follow_ups, within_budget
from linkqa.sampling.strata import stratified_sample

NOT_ISSUED = -1
_OF_RIVALS = ["follows", "rank", "draw", "owner", "chance", "due", "costs"]


@dataclass(frozen=True, eq=False)
class SampledPairs:
    """`rounds` are the sizes so far, each with its `thinning` of the follow-ups.

    `issued` has each issued pair's ids, unit and outcome. The tables here have the reserve's
    columns, and in `issued_as` the pair's row of `issued`.
    """

    frame: Frame
    rounds: Sequence[Sequence[int]]
    thinning: Sequence[float]
    issued: pd.DataFrame

    @cached_property
    def drawn(self) -> pd.DataFrame:
        """The drawn pairs, by stratum and in draw order."""
        sizes = np.array(self.rounds[-1] if self.rounds else [0] * len(self.frame.strata))
        reserve = self.frame.reserve(depth=int(sizes.max(initial=0)))
        return self._matched(reserve[reserve["position"] < sizes[reserve["stratum"]]])

    @cached_property
    def follow_ups(self) -> pd.DataFrame | None:
        """The follow-ups that are `due`, or were before a verdict changed. None if none can be."""
        if not any(stratum.owned for stratum in self.frame.strata):
            return None
        rivals = self._matched(self.frame.rivals(self.drawn["unit"].tolist()))
        rivals["owner"] = pd.Index(self.drawn["unit"]).get_indexer(pd.Index(rivals["follows"]))
        columns = (rivals[name].to_numpy() for name in ("owner", "stratum", "rank", "draw"))
        sample = self._drawn_sample(self.issued["outcome"].to_numpy(np.int8))
        due, chance = due_follow_ups(sample, self.rounds, Rivals(*columns), self.thinning)
        is_drawn = _identities(rivals).isin(_identities(self.drawn))
        was_due = (rivals["issued_as"] != NOT_ISSUED) & ~is_drawn & (rivals["draw"] < chance)
        rivals = rivals.assign(due=due, chance=chance, costs=~is_drawn)[due | was_due]
        rivals = rivals.sort_values("due", ascending=False, kind="stable", ignore_index=True)
        return rivals.assign(costs=rivals["costs"] & ~rivals.duplicated(list(IDENTITY)))

    def sample(self, outcomes: NDArray[np.int8] | None = None) -> Sample:
        """What an estimator sees. `outcomes` may stand in for those of `issued`."""
        outcomes = self.issued["outcome"].to_numpy(np.int8) if outcomes is None else outcomes
        sample, rivals = self._drawn_sample(outcomes), self.follow_ups
        if rivals is None:
            return sample
        stratum, owner, chance, costs = (
            rivals[name].to_numpy() for name in ("stratum", "owner", "chance", "costs")
        )
        follow_ups = FollowUps(stratum, _outcomes(rivals, outcomes), owner, chance, costs)
        return replace(sample, follow_ups=follow_ups)

    def unissued(self, *, budget: int) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The drawn pairs that no batch has had, and the follow-ups that fit the budget."""
        drawn = self.drawn[self.drawn["issued_as"] == NOT_ISSUED]
        if (rivals := self.follow_ups) is None:
            return drawn, drawn.iloc[:0]
        new = rivals[rivals["costs"] & (rivals["issued_as"] == NOT_ISSUED)]
        room = budget - len(self.issued) - len(drawn)
        return drawn, new.iloc[
            within_budget(new["draw"].to_numpy(), new["chance"].to_numpy(), room)
        ]

    def table(self, sample: Sample) -> pd.DataFrame:
        """A row for each issued pair, with its `outcome` and `sampling_weight` in `sample`."""
        units = np.array([*self.issued["unit"], None], object)
        table = self.drawn.assign(outcome=sample.pairs.outcome, sampling_weight=sample.weights)
        if (rivals := self.follow_ups) is not None and sample.follow_ups is not None:
            followed = rivals.drop(columns=_OF_RIVALS).assign(
                outcome=sample.follow_ups.outcome,
                sampling_weight=sample.follow_up_weights,
                follows=units[self.drawn["issued_as"].to_numpy()[rivals["owner"]]],
            )
            table = pd.concat([table, followed[rivals["costs"]]], ignore_index=True)
            table = table.astype({"follows": "str"})
        table = table[table["issued_as"] != NOT_ISSUED].reset_index(drop=True)
        table["unit"] = pd.Series(units[table.pop("issued_as")], dtype="str")
        return table

    @property
    def strangers(self) -> int:
        """The issued pairs that were neither drawn nor called for. An intact record has none."""
        tables = [self.drawn] if self.follow_ups is None else [self.drawn, self.follow_ups]
        asked = np.concatenate([table["issued_as"] for table in tables])
        return len(np.setdiff1d(np.arange(len(self.issued)), asked))

    def _matched(self, pairs: pd.DataFrame) -> pd.DataFrame:
        rows = _identities(self.issued).get_indexer(_identities(pairs))
        return pairs.reset_index(drop=True).assign(issued_as=rows)

    def _drawn_sample(self, outcomes: NDArray[np.int8]) -> Sample:
        drawn = self.drawn
        pairs = Units(drawn["stratum"].to_numpy(), _outcomes(drawn, outcomes), None, dict(drawn))
        sample = stratified_sample(self.frame.strata, [])
        return replace(sample, pairs=pairs, has_non_links=self.frame.non_links is not None)


def _identities(pairs: pd.DataFrame) -> "pd.Index[str]":
    first, *others = (pairs[name].astype("str").fillna("") for name in IDENTITY)
    return pd.Index(sum((("\x1e" + other) for other in others), first))


def _outcomes(pairs: pd.DataFrame, outcomes: NDArray[np.int8]) -> NDArray[np.int8]:
    rows: Codes = pairs["issued_as"].to_numpy()
    return np.append(outcomes, np.int8(Outcome.UNREVIEWED))[rows]
