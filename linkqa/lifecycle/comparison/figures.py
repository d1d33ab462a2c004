"""A comparison's figures, from its reviewed differences and its base."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from linkqa.breakdowns.build import divide
from linkqa.breakdowns.partition import Partition
from linkqa.estimation.comparison import Base, Changes, difference
from linkqa.estimation.domains import Domain, domain_errors
from linkqa.estimation.tally import Tally
from linkqa.frame.differences import PASSES
from linkqa.lifecycle.evidence import Evidence
from linkqa.report.names import category
from linkqa.results.comparison import Difference, GroupDifference
from linkqa.results.estimates import Interval
from linkqa.results.release import Results


def differences(
    reviewed: Evidence, base: Results, *, base_is_new: bool
) -> tuple[Difference, list[GroupDifference]]:
    """The change overall, and in each subgroup that the base's report shows."""
    tally, sample, frame = reviewed.accuracy.tally, reviewed.sample(), reviewed.frame
    # The base's groups are used, so that its bands and its pooled categories are these too.
    partitions = divide(frame.domains(), base.who_is_missed, strata=len(frame.strata))
    nothing = Domain.empty(len(frame.strata))

    def changes(variable: str, group: str | None = None) -> Changes:
        """Of one group, or of all a variable's groups together."""
        parts = _by_pass(partitions[variable], variable, sample, tally)
        domains = (p.get(group, nothing) if group else sum(p.values(), nothing) for p in parts)
        return Changes(*(domain_errors(tally, domain, "link") for domain in domains))

    seen = not base.pairs_cut
    whole = Base(base.links, base.totals.false_links, base.totals.missed_matches if seen else None)
    groups = [
        GroupDifference(
            variable=subgroup.variable,
            category=category(row.category, subgroup.pooled),
            difference=difference(
                Base(row.links, row.false_links, row.missed_matches if seen else None),
                changes(subgroup.variable, row.category),
                base_is_new=base_is_new,
            ),
        )
        for subgroup in base.breakdowns.subgroups
        if subgroup.variable in reviewed.study.report.subgroups
        for row in subgroup.categories
    ]
    return difference(whole, changes("score"), base_is_new=base_is_new), groups


def no_difference() -> Difference:
    """That of two versions with the same links."""
    return Difference(**dict.fromkeys(Difference.model_fields, Interval(estimate=0, low=0, high=0)))


def _by_pass(
    partition: Partition, variable: str, sample: pd.DataFrame, tally: Tally
) -> Iterator[dict[str, Domain]]:
    """A variable's groups within each kind of difference.

    A stratum holds one kind, unless all of it is in the sample, as known verdicts are.
    """
    census = tally.reviewed == tally.population
    for name in PASSES:
        rows = sample[sample["pass"] == name]
        held = np.isin(np.arange(len(census)), rows["stratum"])
        yield {
            group: Domain(np.where(census, one.outcomes.sum(1), one.sizes * held), one.outcomes)
            for group, one in partition.domains(rows[f"domain:{variable}"], rows).items()
        }
