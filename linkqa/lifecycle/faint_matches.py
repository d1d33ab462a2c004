"""The faint pairs that a release's searches named as matches."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from linkqa.core.pairs import IDENTITY, Outcome
from linkqa.estimation.faint import Finds
from linkqa.estimation.lost import as_matches
from linkqa.estimation.records import RecordSample
from linkqa.estimation.sample import Sample
from linkqa.frame.model import Frame


@dataclass(frozen=True, eq=False)
class FaintMatches:
    """`pairs` has a row for each find, with the reserve's columns and the search it `follows`."""

    pairs: pd.DataFrame
    finds: Finds

    @classmethod
    def of(cls, frame: Frame, records: RecordSample, misses: float) -> Self:
        """Look up the partners that the searches named. They may miss a share `misses` of them."""
        units = pd.Index([answer.unit for answer in records.answers])
        pairs, named = frame.faint_pairs(units.tolist()), records.matches
        pairs = pairs.loc[np.array([match in named for match in as_matches(pairs)], np.bool_)]
        search = units.get_indexer(pd.Index(pairs["follows"]))
        return cls(pairs, Finds.of(records, pairs["stratum"].to_numpy(np.intp), search, misses))

    def added_to(self, issued: pd.DataFrame, sample: Sample) -> pd.DataFrame:
        """A table of the issued pairs, and then of the matches that count in this sample."""
        found = self.pairs.assign(outcome=np.int8(Outcome.ERROR), sampling_weight=self.finds.weight)
        found = found[sample.left_to_search[self.finds.stratum]]
        if found.empty:
            return issued
        # Such a match may have been drawn too, in a round that was closed unanswered.
        both = pd.concat([issued, found], ignore_index=True).astype({"follows": "str"})
        return both.drop_duplicates(list(IDENTITY), keep="last", ignore_index=True)
