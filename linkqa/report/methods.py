"""The methods of this release's audit, in words that can go into a publication as they are."""

from linkqa.core.wording import (
    capitalised,
    count,
    counted,
    interval,
    listed,
    number,
    percent,
    sentences,
)
from linkqa.report import names
from linkqa.report.blocks import Section
from linkqa.report.sections import entities
from linkqa.report.sections.coverage import cut_off_rules
from linkqa.results.estimates import MEASURE_NAMES, TARGET_NAMES
from linkqa.results.release import Results

_ALLOCATIONS = {
    "adaptive": "adaptively, by Neyman allocation on the error rates found in earlier rounds",
    "neyman": "by Neyman allocation",
    "inverse": "by inverse sampling, which continues until a set number of errors is found",
    "stratified_inverse": "by stratified inverse sampling, which continues in each stratum until a "
    "set number of errors is found",
}
_RANKINGS = {
    "one_to_one": "the rank of each pair's score against rival pairs for the same records",
    "many_to_one": "the rank of each pair's score against rival pairs for its left record",
    "one_to_many": "the rank of each pair's score against rival pairs for its right record",
    "many_to_many": "the rank of each pair's score",
    "dedupe": "the rank of each pair's score and, for non-links, whether the two records were "
    "linked to a common third",
}
_RANKINGS["across_sources"] = _RANKINGS["dedupe"]


def methods(results: Results) -> Section:
    paragraph = sentences(
        _frame(results),
        _sample(results),
        _verdicts(results),
        _spared(results),
        _estimator(results),
        _search(results),
        entities.method(results),
        _found(results),
        _gate(results),
    )
    return Section("methods", "Methods, for publication", [paragraph])


def _is_census(results: Results) -> bool:
    return all(row.reviewed == row.population for row in results.strata)


def _frame(results: Results) -> str:
    pairs = counted(results.links, "link")
    if results.non_links is not None:
        pairs += f" and {counted(results.non_links, 'candidate pair')} left unlinked"
    size = results.cut_off.size
    return sentences(
        f"We assessed the accuracy of a {names.LINKAGES[results.linkage]} with {pairs}, "
        f"using linkqa {results.linkqa_version}.",
        f"We excluded {counted(size, 'unlinked pair')} with {cut_off_rules(results)}, and assumed "
        "that none was a match."
        if size
        else None,
        "The pairs appeared to have been cut at a threshold, so recall among candidate pairs could "
        "not be estimated."
        if results.pairs_cut
        else None,
    )


def _sample(results: Results) -> str:
    strata, design = results.strata, results.recorded.design
    reviewed = [
        counted(sum(row.reviewed + (row.follow_ups or 0) for row in rows), noun)
        for side, noun in (("link", "link"), ("non_link", "unlinked pair"))
        if (rows := [row for row in strata if row.side == side])
    ]
    if _is_census(results):
        return f"All {listed(reviewed)} were reviewed."
    target = results.target
    aim = f"within a budget of {counted(target.budget, 'pair')}"
    if target.target_cv is not None:
        aim = (
            f"aiming for a coefficient of variation of {target.target_cv:g} on "
            f"{TARGET_NAMES[target.measure]} {aim}"
        )
    return sentences(
        f"Pairs were divided into {counted(len(strata), 'stratum', 'strata')} {_strata(results)}.",
        "The ranking also drew on how alike the two records of a pair were."
        if results.findings.second_opinion
        else None,
        "Each stratum was one random half of a group, and the other half's verdicts guided its "
        "allocation."
        if design.twins
        else None,
        f"A random sample was drawn without replacement in each, in "
        f"{counted(results.round, 'round')}.",
        _follow_ups(results),
        _faint_pairs(results),
        f"Reviews were allocated {_ALLOCATIONS[design.method]}, {aim}.",
        "Error rates expected before any review informed the allocation."
        if any(row.prior_rate is not None for row in strata) and "inverse" not in design.method
        else None,
        "The allocation also served the accuracy requirement." if results.gate else None,
        "The allocation also served the study's analyses, which depend on the errors found."
        if results.recorded.regressions and results.non_links
        else None,
        f"In all, {listed(reviewed)} were reviewed.",
        "The target was not met." if target.met is False else None,
    )


def _follow_ups(results: Results) -> str | None:
    owned = sum(row.population for row in results.strata if row.owned)
    if not owned:
        return None
    return sentences(
        f"An exception was {counted(owned, 'unlinked pair')} that a link would rule out if it "
        "were true. These were subsampled, with known probabilities, behind each sampled link that "
        "seemed false, and such a link and its pairs were treated as a cluster.",
        f"Only a link's {results.followed_to_rank} likeliest pairs could be chosen, and the limits "
        "allow for a match among the rest."
        if results.followed_to_rank
        else None,
    )


def _faint_pairs(results: Results) -> str | None:
    rows = [row for row in results.strata if row.faint]
    if not rows:
        return None
    pairs = counted(sum(row.population for row in rows), "low-ranking pair")
    how = "were estimated from the search of sampled records"
    if rows[0].total.estimate is None:
        how = "were not estimated, since too few searches of records were answered"
    return f"No sample was drawn from {pairs} of unlinked records. The matches among those {how}."


def _spared(results: Results) -> str:
    known, reuse = results.known, results.reuse
    return sentences(
        f"Pairs that {known.source} settled formed separate strata, in which reviewers checked a "
        "random sample. Where those agreed with the linker and no check failed, we took the "
        "decisions to be right."
        if known
        else None,
        f"Verdicts from earlier audits were used for "
        f"{counted(reuse.pairs, 'pair')} with unchanged records."
        if reuse and reuse.pairs
        else None,
    )


def _strata(results: Results) -> str:
    design = results.recorded.design
    given = [one.column for one in design.strata or []]
    if design.strata is None and design.method != "inverse":
        given = ["rivals"]
    scored = results.own_scale or results.breakdowns.calibration
    ranked = _RANKINGS[results.linkage] if scored else "pass"
    if scored and results.findings.links_without_score:
        ranked += " (or, for unscored links, their pass)"
    by = [] if results.non_links is None else ["link status"]
    by += [ranked if column == "rivals" else column for column in given]
    split = results.predictors.used.strata_split_by
    if learned := list(dict.fromkeys(name for side in split.values() for name in side)):
        by.append(f"risk predicted from earlier reviews (using {listed(learned)})")
    return f"by {', then by '.join(by)}" if by else "of all links"


def _verdicts(results: Results) -> str:
    review, settings = results.review, results.recorded.review
    missing = review.closed_outstanding
    clerks = len(review.by_reviewer)
    who = counted(clerks, "clerical reviewer") if clerks > 1 else "clerical review"
    if review.lone_reviewer and clerks:
        who = "a single clerical reviewer"
    judged = f"Pairs were judged by {who}, blind to their score and link status."
    if not review.reviews:
        judged = ""
    elif results.simulated:
        share = "Some verdicts" if review.lone_reviewer or clerks else "Verdicts"
        judged = f"{share} were simulated from a table of true pairs, not given by clerks."
    kappa = "" if review.kappa is None else f" (Cohen's kappa {number(review.kappa, 2)})"
    return sentences(
        judged,
        f"Verdicts that contradicted the linker, and {settings.repeat_share * 100:g}% of the "
        f"others, were sent for a second review, and disagreements for a third; first and second "
        f"reviews agreed for {percent(review.agreement)} of pairs{kappa}."
        if review.reviewed_twice
        else None,
        f"The audit was closed with {counted(missing, 'review')} outstanding." if missing else None,
    )


def _estimator(results: Results) -> str | None:
    unsure = results.review.unsure
    errors = "False links" if results.non_links is None else "False links and missed matches"
    inverse = "inverse" in results.recorded.design.method
    rate = (
        "each stratum's error rate (Haldane's estimate)" if inverse else "each stratum's error rate"
    )
    return sentences(
        None
        if _is_census(results) or not results.reviewed
        else f"{errors} were estimated by weighting {rate} by its size, with 95% intervals from a "
        "finite-population form of the Fay\N{EN DASH}Feuer gamma interval.",
        "The limits also allow for reviewers' slips that no repeat caught."
        if results.review.allows_for_slips and results.review.overturned
        else None,
        f"The {counted(unsure, 'pair')} left unsure counted as correct for one limit and as "
        "errors for the other."
        if unsure
        else None,
    )


def _search(results: Results) -> str:
    search = results.search
    if search is None:
        return "Matches that the linker never compared were not estimated."
    how = "looked up in the same table" if results.simulated else "searched for"
    if results.review.partly_simulated:
        how = f"searched for or {how}"
    assumes = "overall recall assumes that this found every partner"
    if search.misses_allowed:
        assumes = (
            "the lower limit of overall recall allows for this missing "
            f"{search.misses_allowed * 100:g}% of them"
        )
    return (
        "To include matches that the linker never compared, the partners of a stratified random "
        f"sample of {count(search.searched)} of {counted(search.records, 'record')} were "
        f"{how}; {assumes}."
    )


def _found(results: Results) -> str | None:
    found = [
        f"{MEASURE_NAMES[name]} {'was ' if name == 'precision' else ''}{interval(estimate)}"
        for name, estimate in names.estimates_in_order(results).items()
        if estimate.estimate is not None
    ]
    if not found:
        return "No measure could be estimated."
    exact = all(one.low == one.high for one in results.estimates.values())
    return capitalised(f"{'' if exact else 'with 95% intervals, '}{listed(found)}.")


def _gate(results: Results) -> str | None:
    if (gate := results.gate) is None:
        return None
    required = [
        f"{MEASURE_NAMES[one.judged_on]} of at least {one.required:.10g}"
        for one in gate.measures.values()
    ]
    outcome = {"pass": "was met", "fail": "was not met", "inconclusive": "was left undecided"}
    return (
        f"The requirement, set before any review, for {listed(required)} "
        f"{outcome[gate.result]}, judged on {gate.level} intervals."
    )
