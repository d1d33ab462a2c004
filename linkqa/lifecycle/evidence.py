"""What a release's verdicts say, as of a point in its log.

It is read from the record alone, so a run and an auditor reach their figures by the same code.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from linkqa.core.json_object import Json
from linkqa.core.pairs import IDENTITY, Outcome, Outcomes
from linkqa.estimation.accuracy import Accuracy, estimate_accuracy
from linkqa.estimation.gate import judge
from linkqa.estimation.hidden_matches import upper_limits_only
from linkqa.estimation.totals import Total
from linkqa.frame.model import RESERVE, Frame, read_frame
from linkqa.release.folder import Folder
from linkqa.release.log import Log
from linkqa.results.review import ReviewSummary
from linkqa.review.ledger import Ledger, read_ledger
from linkqa.review.outcomes import Outstanding, outstanding, unit_outcomes
from linkqa.review.sensitivity import sensitivity
from linkqa.review.summary import summarise
from linkqa.search.allocate import search_units
from linkqa.search.estimate import Lost, estimate_lost, lost_from_answers, overall
from linkqa.search.one_partner import Refutation, refute_one_partner
from linkqa.study.model import Study

# Neither a search that was never answered, nor pairs that were cut at a threshold, may leave the
# gate to recall among candidate pairs.
_UNSEARCHED = Total(estimate=math.nan, low=0, high=math.inf, variance=math.nan)
_UNIT = ["unit", "stratum", "position", "side", *IDENTITY]


@dataclass(frozen=True)
class Evidence:
    """Each part is worked out when it is first asked for."""

    folder: Folder
    log: Log

    @cached_property
    def study(self) -> Study:
        """The settings in force. Its paths are bare names."""
        return self.log.state.study

    @property
    def frame_dir(self) -> Path:
        return self.folder / self.log.state.frame_name

    @cached_property
    def frame(self) -> Frame:
        return read_frame(self.frame_dir)

    @cached_property
    def ledger(self) -> Ledger:
        return read_ledger(self.folder, self.log)

    @cached_property
    def outstanding(self) -> Outstanding:
        return outstanding(self.ledger, self.study.review, self.log)

    @cached_property
    def _units(self) -> pd.DataFrame:
        units = unit_outcomes(self.ledger, self.study.review)
        return units.sort_values(["stratum", "position"], ignore_index=True)

    @property
    def pairs(self) -> pd.DataFrame:
        """The pairs that were issued, with their outcomes, by stratum and in draw order."""
        return self._units[self._units["kind"] == "pair"]

    @property
    def records(self) -> pd.DataFrame:
        """The records that were issued for a search, with the partners found."""
        return self._units[self._units["kind"] == "record"]

    @cached_property
    def outcomes(self) -> Outcomes:
        strata, outcomes = self.pairs["stratum"].to_numpy(), self.pairs["outcome"].to_numpy(np.int8)
        return [outcomes[strata == number] for number in range(len(self.frame.strata))]

    @property
    def issued(self) -> NDArray[np.int64]:
        """How many pairs of each stratum were issued."""
        return np.array([len(outcomes) for outcomes in self.outcomes], dtype=np.int64)

    @cached_property
    def unissued(self) -> pd.DataFrame:
        """The units that the latest round and the record search call for, and no batch has had."""
        parts, issued, rounds = [], self.issued, self.log.state.rounds
        wanted = np.array(rounds[-1]) if rounds else issued
        if (wanted > issued).any():
            reserve = pd.read_parquet(self.frame_dir / RESERVE, columns=_UNIT)
            stratum, position = reserve["stratum"], reserve["position"]
            new = (issued[stratum] <= position) & (position < wanted[stratum])
            parts.append(reserve[new].assign(kind="pair"))
        if self.frame.records and (size := self.study.design.search_records):
            parts.append(search_units(self.frame_dir, size=size, issued=self.records))
        columns = [*_UNIT, "kind"]
        filled = [part[columns] for part in parts if len(part)]
        return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame(columns=columns)

    @cached_property
    def accuracy(self) -> Accuracy:
        return self._accuracy_of(self.outcomes)

    def _accuracy_of(self, outcomes: Outcomes) -> Accuracy:
        return estimate_accuracy(
            self.frame.strata,
            outcomes,
            design=self.study.design,
            links=self.frame.links,
            has_non_links=self.frame.non_links is not None,
        )

    @cached_property
    def lost(self) -> Lost | None:
        """The matches outside the frame, if records were searched."""
        lost = self._lost_as_planned
        if lost and self.frame.doubts_one_partner and self.refutation:
            false_links = self.accuracy.false_links
            return lost_from_answers(lost.plan, lost.answers, false_links, refuted=True)
        return lost

    @cached_property
    def refutation(self) -> Refutation | None:
        """What shows that a linkage which the study calls one to one is not."""
        if not self.study.linkage.one_to_one:
            return None
        found = self._lost_as_planned.matches if self._lost_as_planned else ()
        return refute_one_partner(self.frame, self.accuracy, self.sample(), found)

    @cached_property
    def _lost_as_planned(self) -> Lost | None:
        if self.records.empty:
            return None
        return estimate_lost(self.frame_dir, self.records, self.accuracy.false_links)

    def figures(self) -> Json:
        """The estimates and all that stands beside them."""
        within = self.accuracy.to_dict()
        beyond = overall(self.frame, self.accuracy, self.lost, self.study, self.refutation)
        return {
            **within,
            **beyond,
            "estimates": self.as_far_as_seen(within["estimates"]) | beyond["estimates"],
            "cut_off": self.as_far_as_seen(beyond["cut_off"]),
            "pairs_cut": self.frame.pairs_cut,
            "own_scale": self.frame.score_edges is not None,
        }

    def as_far_as_seen(self, figures: Json) -> Json:
        """The figures, with upper limits alone for recall and F if the pairs were cut."""
        return upper_limits_only(figures) if self.frame.pairs_cut else figures

    def review(self) -> ReviewSummary:
        """How far the clerks agree, and what the estimates would be where there is doubt."""
        settings, strata = self.study.review, len(self.frame.strata)
        cases = sensitivity(self.ledger, settings, strata=strata, estimate=self._accuracy_of)
        return summarise(self.ledger, settings, self.log, self.as_far_as_seen(cases))

    def gate(self) -> Json | None:
        if self.study.require is None:
            return None
        lost = None
        if self.frame.pairs_cut or not self.records.empty:
            lost = self.lost.total if self.lost else _UNSEARCHED
        return judge(self.study.require, self.accuracy, look=self.log.state.look, lost=lost)

    def sample(self) -> pd.DataFrame:
        """The issued pairs as the reserve describes them, with outcomes and sampling weights."""
        reserve = pd.read_parquet(self.frame_dir / RESERVE)
        sample = self.pairs[["unit", "outcome"]].merge(reserve, on="unit", validate="one_to_one")
        weights = np.asarray(self.accuracy.weights, dtype=float)[sample["stratum"]]
        # The reviewed pairs of a stratum stand for all of it, so one that never came back has none.
        weights[sample["outcome"] == Outcome.UNREVIEWED] = 0
        return sample[[*reserve.columns, "outcome"]].assign(sampling_weight=weights)
