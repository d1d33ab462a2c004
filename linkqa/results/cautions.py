"""What limits the use of a release's figures, in the words used wherever they are shown."""

from typing import NamedTuple

from linkqa.core.wording import count, counted, listed, number, proportions_like, sentences
from linkqa.results.estimates import MEASURE_NAMES, TARGET_NAMES
from linkqa.results.figures import ReviewedFigures

_SIGNS_OF_A_CUT = {
    "no_non_links": "Every pair in the file is a link.",
    "no_low_scores": "No pair in the file has the low score of a plain non-match.",
    "few_non_links": "The file has few non-links, and they score as high as links do.",
    "stated": "The study says that the file lacks some candidate pairs.",
}
_REFUTATIONS = {
    "two_partners": "The verdicts give a record more than one partner",
    "too_few_false_links": "More records have a second link or match than false links can explain",
    "too_many_matches": "There are more matches than records to hold them",
}
_NEARLY_SPENT = 0.95
"""A last round holds back some of the budget for follow-ups, which may not be needed."""


class Caution(NamedTuple):
    """Something that limits what the figures can be used for."""

    title: str
    text: str


def cautions(figures: ReviewedFigures, *, closed: bool) -> list[Caution]:
    """List every caution that applies to a release.

    Args:
        figures: Its status or its figures. While it awaits review, the cautions that more reviews
            may lift are left out.
        closed: Whether an operator ended it before its design did.

    Returns:
        The cautions, gravest first.
    """
    complete = figures.state == "complete"
    found = (
        _pairs_cut(figures),
        _duplicates(figures) or _not_one_to_one(figures),
        _simulated(figures),
        complete and _closed(figures, closed=closed),
        complete and _unreviewed(figures),
        _lone(figures),
        complete and _in_doubt(figures),
        complete and _target(figures),
        _links_only(figures),
        _cut_off(figures),
    )
    return [caution for caution in found if isinstance(caution, Caution)]


def _pairs_cut(figures: ReviewedFigures) -> Caution | None:
    if not (sign := figures.pairs_cut):
        return None
    return Caution(
        "The pairs look cut at a threshold.",
        sentences(
            _SIGNS_OF_A_CUT[sign],
            "Matches among the pairs that were dropped cannot be seen, so recall and F among "
            "candidate pairs have upper limits only. Only a search for partners can pass a "
            "requirement on either.",
            "For the next release, save every pair that the linker scores, or give the records as "
            "inputs.left and inputs.right for a search.",
            "If no pair was dropped, set inputs.every_candidate to true."
            if sign in ("no_low_scores", "few_non_links")
            else None,
        ),
    )


def _duplicates(figures: ReviewedFigures) -> Caution | None:
    if not ((found := figures.duplicates) and found.confirmed):
        return None
    return Caution(
        f"There seem to be about {counted(round(found.estimate), 'duplicate record')}.",
        sentences(
            f"Clerks confirmed {counted(found.confirmed, 'match', 'matches')} whose record has a "
            "true link too, though the study says that it has at most one partner. Each such pair "
            "counts as a missed match.",
            "They are too many for links to rule other pairs out, so those pairs were sampled."
            if found.owned_pairs_sampled
            else "The limits allow for more that score too low to be sampled.",
            "The search was planned for one partner a record, so overall recall may be too high."
            if figures.search
            else None,
            "Remove the duplicates before linking, or change linkage if a record may rightly have "
            "several partners.",
        ),
    )


def _not_one_to_one(figures: ReviewedFigures) -> Caution | None:
    if not (refutation := figures.bounds.one_to_one_refuted):
        return None
    left, right = figures.linkage.one_partner
    which = "a record" if left and right else f"a {'left' if left else 'right'} record"
    return Caution(
        f"Not {figures.linkage.replace('_', ' ')}.",
        sentences(
            f"{_REFUTATIONS[refutation]}, though the study says that {which} has at most one "
            "partner. So the sizes of the files put no bound on recall.",
            "The search was planned for one partner a record, so overall recall may be too high."
            if figures.search
            else None,
            "Unless verdicts are wrong, set linkage to many_to_many for the next release.",
        ),
    )


def _simulated(figures: ReviewedFigures) -> Caution | None:
    if not figures.simulated:
        return None
    return Caution(
        "Simulated verdicts.",
        f"{'Some reviews' if figures.review.partly_simulated else 'Reviews'} were answered from a "
        "table of true pairs, not by clerks. The figures are only as right as that table.",
    )


def _closed(figures: ReviewedFigures, *, closed: bool) -> Caution | None:
    missing = figures.review.closed_outstanding
    if not (closed or missing):
        return None
    return Caution(
        "Closed early." if closed else "Reviews not returned.",
        sentences(
            "An operator closed the release before its design had finished."
            if closed
            else "An operator closed a round before all of it was back.",
            f"{counted(missing, 'review was', 'reviews were')} outstanding. The estimates assume "
            "that unreturned pairs are no harder than returned ones."
            if missing
            else None,
        ),
    )


def _unreviewed(figures: ReviewedFigures) -> Caution | None:
    if not (strata := figures.target.strata_without_reviews):
        return None
    unsearched = sum(bool(row.faint and row.total.estimate is None) for row in figures.strata)
    return Caution(
        "Some figures have limits but no estimate.",
        sentences(
            f"{counted(strata - unsearched, 'stratum has', 'strata have')} no review. The limits "
            "allow for anything from none to all of those pairs being errors."
            if strata > unsearched
            else None,
            "Too few record searches were answered to estimate the matches among the faintest "
            "pairs. Return the searches, or raise design.budget to have those pairs sampled."
            if unsearched
            else None,
        ),
    )


def _lone(figures: ReviewedFigures) -> Caution | None:
    if not figures.review.lone_reviewer:
        return None
    return Caution(
        "One reviewer.",
        "No verdict is known to have been checked by a second person. Mistakes that one person "
        "repeats pass for linkage errors or hide them. "
        + (
            "The intervals allow for half of their slips recurring, and the estimates do not."
            if figures.review.allows_for_slips
            else "The intervals do not allow for that."
        ),
    )


def _in_doubt(figures: ReviewedFigures) -> Caution | None:
    review = figures.review
    states = {
        "unsure": review.unsure,
        "disputed": review.disputed,
        "waiting for a repeat": review.pending,
    }
    doubts = [f"{count(pairs)} {state}" for state, pairs in states.items() if pairs]
    if not doubts:
        return None
    best, worst = review.sensitivity.get("best_case", {}), review.sensitivity.get("worst_case", {})
    cases = []
    for name in ("precision", "recall"):
        if best.get(name) != worst.get(name):
            form = proportions_like([worst[name]])
            cases.append(
                f"{MEASURE_NAMES[name]} is {form(best[name])} at best "
                f"and {form(worst[name])} at worst"
            )
    return Caution(
        "Verdicts in doubt.",
        sentences(
            f"The reviewed pairs include {listed(doubts)}.",
            f"Taking them all as correct or all as errors, {listed(cases)}." if cases else None,
            "The intervals allow for an unsure or waiting pair going either way."
            if review.unsure or review.pending
            else None,
        ),
    )


def _target(figures: ReviewedFigures) -> Caution | None:
    target = figures.target
    if target.met is not False or not figures.reviewed:
        return None
    aim = (
        f"The design aimed for a coefficient of variation of {target.target_cv:g} "
        f"on {TARGET_NAMES[target.measure]}"
    )
    if target.error_cv is not None:
        reached = f"{aim} and reached {number(target.error_cv)}."
    elif target.strata_without_reviews:
        reached = f"{aim}, which cannot be judged without an estimate."
    elif any(row.errors for row in figures.strata):
        reached = f"{aim}, which cannot be judged while strata have all their reviews alike."
    else:
        reached = f"{aim}, which no sample reaches while it finds no errors."
    used = sum(row.issued + (row.follow_ups or 0) for row in figures.strata)
    spent = used >= _NEARLY_SPENT * target.budget
    state = "spent" if used >= target.budget else "all but spent"
    budget = f"The budget of {count(target.budget)} reviews is {state}."
    return Caution(
        "Less precise than planned.",
        sentences(
            reached,
            f"{budget} Ask for more with raise-budget." if spent else None,
            "If the sittings or the decisions ran out, raise design.sittings or design.decisions."
            if figures.sittings and not spent and target.method == "adaptive"
            else None,
            "Searches cover the faintest pairs, so raising design.search_records may help."
            if any(row.faint for row in figures.strata)
            else None,
            "That is not a verdict on the linkage: the intervals are wider, but still hold.",
        ),
    )


def _links_only(figures: ReviewedFigures) -> Caution | None:
    if figures.non_links is not None:
        return None
    return Caution(
        "Links only.",
        "No non-links were given, so recall among candidate pairs cannot be estimated.",
    )


def _cut_off(figures: ReviewedFigures) -> Caution | None:
    if not (size := figures.cut_off.size):
        return None
    return Caution(
        "Cut-off.",
        f"{counted(size, 'non-link was', 'non-links were')} never sampled. Recall among candidate "
        "pairs takes none of them for a match.",
    )
