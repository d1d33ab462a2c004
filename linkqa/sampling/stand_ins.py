"""How far the default design lets follow-ups and searches stand in for samples of pairs.

Links own the pairs that they rule out, and the record search covers the faint ones. Neither kind of
stratum is drawn from, unless the verdicts show that its stand-in will not do.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from linkqa.core.arrays import Counts
from linkqa.estimation.gamma import UNSEEN_IN_WEIGHTS
from linkqa.estimation.owned import find_duplicates, joint_total, rough_errors
from linkqa.estimation.sample import Sample
from linkqa.sampling.follow_ups import DEEPEST_RANK, LEAVING_OUT, MOST_THINNING
from linkqa.sampling.goal import Goal
from linkqa.sampling.objective import influences
from linkqa.sampling.outlook import USUAL_ERRORS
from linkqa.sampling.strata import Stratum, owned_per_link

MOST_DUPLICATES, MOST_HIDDEN = 0.25, 0.03
"""Past these shares of all errors, duplicates are too many for links to rule pairs out.

The second also limits the records that unsure searches may stand for.
"""
FEWEST_FAINT = 0.05
"""Faint pairs below this share of those that are drawn from cost too little to risk a miss."""
HEAVIEST_SEARCH = 1.0
"""The most records that a search may stand for, in standard errors of the target."""
FOLLOW_UP_SHARE = 0.2
"""Follow-ups are thinned if they would otherwise be more than about this share of the draw."""
SAFE_THINNING = 2
"""The most where false links are common, so that the allowance for an unseen error only doubles."""
MOST_FALSE_IN_CVS = 5
"""Pairs are left out only if all that false links could hide is within so many standard errors."""


def drawn_from(goal: Goal, sample: Sample) -> Sample:
    """The sample, with the strata open to the draw whose stand-ins cannot be trusted with them."""
    design = goal.design
    census = design.target_cv is None and design.budget >= sample.population.sum()
    if sample.left_to_search.any() and (census or not _search_will_do(goal, sample)):
        sample = replace(sample, faint=None)
    if sample.unsampled.any() and (census or not _links_will_do(goal, sample)):
        sample = replace(sample, owned=None)
    return sample


def _links_will_do(goal: Goal, sample: Sample) -> bool:
    duplicates, errors, tally = find_duplicates(sample), sum(rough_errors(sample)), sample.tally
    many = (
        duplicates.estimate > MOST_DUPLICATES * errors or duplicates.hidden > MOST_HIDDEN * errors
    )
    # Limits of no width must not rest on an assumption.
    rest_is_known = (tally.issued == tally.population).all()
    return goal.follow_ups and not (many or rest_is_known or sample.is_drawn_from(sample.owned))


def _search_will_do(goal: Goal, sample: Sample) -> bool:
    """Whether searches may stand in for the faint pairs. docs/strata.md gives the cases."""
    design, finds = goal.design, sample.finds
    faint = int(sample.population[sample.left_to_search].sum())
    if faint < FEWEST_FAINT * sample.tally.population.sum():
        return False
    if not sample.reviews:
        # The searches go out with the first round, and only a later one could make up for them.
        return design.searches > 0 and goal.rounds_left != 1
    if finds is None or not finds.is_whole or sample.is_drawn_from(sample.faint):
        return False
    weight_with_half_the_budget = faint / max((design.budget - sample.reviews) / 2, 1)
    if max(finds.heaviest, finds.unanswered / UNSEEN_IN_WEIGHTS) <= weight_with_half_the_budget:
        return True
    if design.measure == "precision":
        return True
    # The finds have no say, or high ones would be thrown out and low ones kept.
    others = replace(sample, finds=finds.with_none_found())
    # A draw cannot be undone, so an early estimate gets the benefit of one standard error.
    errors = sum(rough_errors(others)) + np.nan_to_num(joint_total(others, 1, 1).se)
    is_light = finds.heaviest <= HEAVIEST_SEARCH * (design.target_cv or 0) * errors
    return bool(is_light and finds.unanswered <= MOST_HIDDEN * errors)


def thinning(goal: Goal, strata: Sequence[Stratum], sample: Sample, sizes: Counts) -> float:
    """How many times less often a false link's poorest pairs are followed up, at these sizes.

    A match among them then stands for more pairs than any drawn one. But a false link hides about
    one match at most, so where false links are few, that cannot widen the interval much.
    """
    has_gate = goal.require is not None and bool(goal.require.recall or goal.require.f)
    if has_gate or goal.design.target_cv is None or not sample.unsampled.any():
        return 1
    owned = owned_per_link(strata)
    if not sample.reviews and goal.rounds_left != 1 and owned > DEEPEST_RANK:
        return LEAVING_OUT  # A later round can ask for more, once the false links are known.
    drawn = (sizes > 0) & ~sample.confirmed
    heaviest = float((sample.population[drawn] / sizes[drawn]).max(initial=1))
    false_links, missed = rough_errors(sample)
    false_links = false_links if sample.reviews else USUAL_ERRORS * sample.tally.links
    wanted = false_links * owned / heaviest / max(sizes.sum(), 1) / FOLLOW_UP_SHARE
    aimed_se = goal.design.target_cv * (false_links + missed)
    _, per_missed = influences("f", sample.tally.links, false_links, missed)
    if wanted > MOST_THINNING and per_missed * false_links <= MOST_FALSE_IN_CVS * aimed_se:
        return LEAVING_OUT
    are_few = false_links <= UNSEEN_IN_WEIGHTS * SAFE_THINNING * heaviest
    return round(float(np.clip(wanted, 1, MOST_THINNING if are_few else SAFE_THINNING)), 2)
