"""The matches that no sample of candidate pairs can see, from a search of sampled records."""

from collections.abc import Container
from dataclasses import dataclass

import numpy as np
import pandas as pd

from linkqa.core.pairs import IDENTITY
from linkqa.estimation.lost_partners import (
    Searched,
    count_total,
    halved,
    one_partner_total,
    part_of_one_partner_total,
    with_misses,
)
from linkqa.estimation.records import Match, RecordSample
from linkqa.estimation.totals import Total
from linkqa.results.search import Search, SearchedStratum

_NO_ALLOWANCE = (
    "Overall recall depends on the search finding partners. A partner that the search missed is "
    "not counted, so the true recall can be lower than its interval."
)
_ALLOWANCE = (
    "Overall recall depends on the search finding partners. The estimate counts only those that "
    "were found, and the lower limit allows for a search that misses {:.0%} of the lost ones."
)


@dataclass(frozen=True, eq=False)
class Lost:
    """The matches outside the frame. `behind_links` is the part that false links hide.

    The upper limits allow for a search that `misses` this share of the lost partners.
    """

    records: RecordSample
    total: Total
    behind_links: Total | None = None
    misses: float = 0.0

    @property
    def found(self) -> pd.DataFrame:
        """The lost matches that the search turned up, each once, with the `unit` that named it.

        `lost_by_blocking` is false for one that was a candidate pair, but in the cut-off.
        """
        in_cut_off = self.records.matches_in_cut_off
        rows = [
            (*_identity(match), answer.unit, match not in in_cut_off)
            for match, answer in self.records.lost_matches.items()
        ]
        found = pd.DataFrame(sorted(rows), columns=[*IDENTITY, "unit", "lost_by_blocking"])
        return found.astype("str").assign(lost_by_blocking=found["lost_by_blocking"].astype(bool))

    @property
    def largest_weight(self) -> float:
        """The most records that one search stands for."""
        return max(self.records.weights)

    def searches(self) -> pd.DataFrame:
        """By unit, each search's `stratum` and `sampling_weight`, and that stratum's counts."""
        records, strata = self.records, [answer.stratum for answer in self.records.answers]
        of_strata = {
            "stratum": [f"r{number}" for number in range(len(records.decided))],
            "decided": records.decided,
            "population": [stratum.population for stratum in records.plan.strata],
            "sampling_weight": records.weights,
        }
        return pd.DataFrame(of_strata).take(strata).set_axis([one.unit for one in records.answers])

    def weighted_matches(self) -> pd.DataFrame:
        """A row each time that a search named a lost match, with the matches that it stands for.

        One found behind a link would stand for thousands, where the false links allow few. So it
        stands for itself, and the weights add up to `total` only once they are scaled to it.
        """
        records, plan = self.records, self.records.plan
        rows = []
        for answer in (answer for answer in records.answers if answer.lost):
            stratum, decided = plan.strata[answer.stratum], records.decided[answer.stratum]
            hidden = self.behind_links is not None and stratum.linked
            population = decided if hidden else stratum.population
            weight = population / decided / (2 if plan.linkage.one_file else 1)
            design = (answer.unit, f"r{answer.stratum}", decided, population, weight)
            partners = len(answer.partners or ())
            rows += [
                (*_identity(records.match(answer, one)), *design, partners) for one in answer.lost
            ]
        design_columns = ["unit", "stratum", "decided", "population", "weight"]
        return pd.DataFrame(rows, columns=[*IDENTITY, *design_columns, f"partners_{plan.side[0]}"])

    def among(self, matches: Container[Match], false_links: Total) -> Total:
        """Estimate the lost matches of one group.

        Args:
            matches: The group's, among those that the search turned up.
            false_links: The group's false links, which bound the matches hidden behind links.

        Returns:
            Their total. The estimates of groups that share out the matches add up to the whole.
        """
        strata, hidden = _tally(self.records, matches), self.behind_links
        if hidden is None:
            found = sum(match in matches for match in self.records.lost_matches)
            total = count_total(strata)
            total = halved(total, found) if self.records.plan.linkage.one_file else total
        else:
            total = part_of_one_partner_total(strata, _tally(self.records), hidden, false_links)
        return with_misses(total, self.misses)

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
            contradict_one_to_one=sum(one.surplus for one in strata if plan.one_partner),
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
            caveat=_ALLOWANCE.format(self.misses) if self.misses else _NO_ALLOWANCE,
            misses_allowed=self.misses or None,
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


def as_matches(pairs: pd.DataFrame) -> list[Match]:
    """The two records of each row of a table such as `Lost.found`."""
    left, right = (zip(pairs[f"source_{end}"], pairs[f"id_{end}"], strict=True) for end in "lr")
    return list(zip(left, right, strict=True))


def _identity(match: Match) -> tuple[str, str, str, str]:
    (source_l, id_l), (source_r, id_r) = match
    return id_l, id_r, source_l, source_r


def _tally(records: RecordSample, among: Container[Match] | None = None) -> list[Searched]:
    strata = []
    for number, stratum in enumerate(records.plan.strata):
        here = [answer for answer in records.answers if answer.stratum == number]
        decided = [answer for answer in here if answer.partners is not None]
        lost = [
            sum(among is None or records.match(answer, one) in among for one in answer.lost)
            for answer in decided
        ]
        several = [len(answer.partners or ()) > 1 for answer in decided]
        hides = records.plan.one_partner and stratum.linked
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
