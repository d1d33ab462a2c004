"""The matches that no sample of candidate pairs can see, from a search of sampled records."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from linkqa.core.pairs import IDENTITY
from linkqa.estimation.lost_partners import Searched, count_total, halved, one_partner_total
from linkqa.estimation.records import RecordSample
from linkqa.estimation.totals import Total
from linkqa.results.search import Search, SearchedStratum

CAVEAT = (
    "Overall recall depends on the search finding partners. A partner that the search missed is "
    "not counted, so the true recall can be lower than its interval."
)


@dataclass(frozen=True, eq=False)
class Lost:
    """The matches outside the frame. `behind_links` is the part that false links hide."""

    records: RecordSample
    total: Total
    behind_links: Total | None = None

    @property
    def found(self) -> pd.DataFrame:
        """The lost matches that the search turned up, each once, with the `unit` that named it."""
        rows = [
            (id_l, id_r, source_l, source_r, answer.unit)
            for ((source_l, id_l), (source_r, id_r)), answer in self.records.lost_matches.items()
        ]
        return pd.DataFrame(sorted(rows), columns=[*IDENTITY, "unit"], dtype="str")

    def summary(self) -> Search:
        """The search as results hold it: counts and estimates, and no id."""
        records, plan, strata = self.records, self.records.plan, _tally(self.records)
        return Search(
            file=plan.side,
            records=sum(stratum.population for stratum in strata),
            searched=len(records.answers),
            unsure=sum(stratum.unsure for stratum in strata),
            found=len(records.lost_matches),
            found_in_cut_off=len(records.matches_in_cut_off),
            contradict_one_to_one=sum(one.surplus for one in strata if plan.linkage.one_to_one),
            lost=self.total.as_total(),
            behind_links=self.behind_links.as_total() if self.behind_links else None,
            strata=[
                SearchedStratum(
                    label=planned.label,
                    population=stratum.population,
                    searched=stratum.answered,
                    unsure=stratum.unsure,
                    lost_partners=int(stratum.lost.sum()),
                )
                for planned, stratum in zip(plan.strata, strata, strict=True)
            ],
            caveat=CAVEAT,
        )


def estimate_lost(records: RecordSample, false_links: Total, one_partner: bool) -> Lost:
    """Estimate the matches that blocking or the cut-off lost.

    Args:
        records: The answered searches.
        false_links: From the review of pairs. With `one_partner`, it bounds the matches that links
            can hide.
        one_partner: Whether a record is taken to have at most one partner.

    Returns:
        Their total, and with `one_partner` the part of it behind false links.
    """
    strata = _tally(records)
    if one_partner:
        return Lost(records, *one_partner_total(strata, false_links))
    total = count_total(strata)
    if records.plan.linkage.one_file:
        total = halved(total, len(records.lost_matches))
    return Lost(records, total)


def _tally(records: RecordSample) -> list[Searched]:
    strata = []
    for number, stratum in enumerate(records.plan.strata):
        here = [answer for answer in records.answers if answer.stratum == number]
        decided = [answer for answer in here if answer.partners is not None]
        lost = [len(answer.lost) for answer in decided]
        several = [len(answer.partners or ()) > 1 for answer in decided]
        hides = records.plan.linkage.one_to_one and stratum.linked
        strata.append(
            Searched(
                stratum.population,
                np.array(lost, np.int64),
                unsure=len(here) - len(decided),
                linked=stratum.linked,
                mislinked=sum(answer.mislinked for answer in decided if hides),
                surplus=int(np.count_nonzero(np.multiply(lost, several))),
            )
        )
    return strata
