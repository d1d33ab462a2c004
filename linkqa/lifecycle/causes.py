"""Why errors happen: the records of a revision's reviewed pairs and lost matches, compared."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import get_args

import pandas as pd

from linkqa.breakdowns.blocking import advise, lost_by_blocking
from linkqa.breakdowns.partition import Partition
from linkqa.breakdowns.patterns import by_field, error_patterns, field_shares
from linkqa.core.disclosure import common_values
from linkqa.core.pairs import IDENTITY, Outcome, Side
from linkqa.estimation.accuracy import Accuracy
from linkqa.estimation.domains import Domain, errors_within
from linkqa.estimation.lost import Lost
from linkqa.estimation.totals import Total, no_more_than
from linkqa.frame.agreement import agreements, comparable_fields, sample_candidates, sample_fields
from linkqa.frame.model import Frame
from linkqa.results.causes import BlockingRule, Causes, PairKind, Pattern
from linkqa.study.model import Study

MOST_CORRECT_PAIRS = 10_000
"""The pairs with no error that are looked up, to set the errors against."""


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """A revision's evidence, with `sample` as sample.parquet has it."""

    study: Study
    frame: Frame
    accuracy: Accuracy
    sample: pd.DataFrame
    lost: Lost | None
    scratch: Path

    def causes(self) -> Causes | None:
        """What the errors have in common. None if the two records share no field."""
        if self._agreement.columns.empty:
            return None
        fields = [
            row
            for kind, weights in self._weights.items()
            if self._are_many(weights)
            for row in by_field(kind, field_shares(self._agreement, weights))
        ]
        return Causes(
            fields=fields,
            false_links=self.patterns("link"),
            missed_matches=self.patterns("non_link"),
            blocking_rules=self.blocking_rules(),
        )

    def patterns(self, side: Side) -> list[Pattern]:
        """The agreement patterns behind most errors of one side."""
        errors = self._weights["false_links" if side == "link" else "missed_matches"]

        drawn = self.accuracy.sample
        of_side = self.accuracy.false_links if side == "link" else self.accuracy.missed_matches
        strata = len(drawn.population)
        whole = replace(Domain.empty(strata), sizes=drawn.population)

        def total(rows: "pd.Index[int]") -> Total:
            labels = pd.Series(self.sample.index.isin(rows)).astype("str")
            domain = Partition.unsized(labels, strata=strata).domains(labels, self.sample)["True"]
            found = errors_within(drawn.tally, domain, whole, side).total
            return no_more_than(found, (of_side or found).high)

        return error_patterns(
            self._agreement,
            self._pairs,
            errors,
            self._weights["true_links"],
            total=total,
            minimum_cell=self.study.report.minimum_cell,
        )

    def blocking_rules(self) -> list[BlockingRule]:
        """The rules that would propose most of the matches that blocking lost."""
        weights, lost, frame = self._weights["lost_by_blocking"], self.lost, self.frame
        if lost is None or not self._are_many(weights):
            return []
        left, right = (records.loc[weights.index] for records in self._records)
        files = sample_fields(self.study, list(left.columns), frame, self.scratch)
        candidates = sample_candidates(self.study, list(left.columns), frame, self.scratch)
        return advise(lost, (left, right), files, candidates, self.accuracy.false_links)

    @cached_property
    def _pairs(self) -> pd.DataFrame:
        """Each pair's ids, `kind` and `weight`. Reviewed pairs keep their rows of the sample."""
        sample = self.sample
        is_error = sample["outcome"].isin([Outcome.ERROR, Outcome.PENDING_ERROR])
        kinds = sample["side"].map({"link": "true_links"})
        kinds[is_error] = sample["side"].map({"link": "false_links", "non_link": "missed_matches"})
        pairs = sample[list(IDENTITY)].assign(kind=kinds, weight=sample["sampling_weight"])
        correct = pairs[sample["outcome"] == Outcome.CORRECT]
        correct = correct.sample(min(len(correct), MOST_CORRECT_PAIRS), random_state=0)
        parts = [pairs[is_error], correct]
        if self.lost:
            found = lost_by_blocking(self.lost)
            parts.append(found.assign(kind="lost_by_blocking").set_axis(-1 - found.index))
        return pd.concat(parts)

    @cached_property
    def _weights(self) -> "dict[PairKind, pd.Series[float]]":
        pairs = self._pairs[self._pairs["weight"] > 0]
        return {kind: pairs.loc[pairs["kind"] == kind, "weight"] for kind in get_args(PairKind)}

    @cached_property
    def _records(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        return comparable_fields(self.study, self._pairs, self.frame, self.scratch)

    @cached_property
    def _agreement(self) -> pd.DataFrame:
        return agreements(*self._records)

    def _are_many(self, weights: "pd.Series[float]") -> bool:
        """Whether so many records are behind some pairs that they describe no one person."""
        pairs = self._pairs.loc[weights.index]
        return bool(common_values(pairs, "kind", max(self.study.report.minimum_cell, 2)))
