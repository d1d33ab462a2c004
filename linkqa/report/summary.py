"""The top of a report: what a reader must know even if they read no further."""

from dataclasses import dataclass

from linkqa.core import wording as numbers
from linkqa.core.wording import count, counted, listed, sentences
from linkqa.report import names
from linkqa.report.sections.entities import in_brief
from linkqa.report.sections.history import changes
from linkqa.report.shown import shown_intervals
from linkqa.results.estimates import Interval, measure_title
from linkqa.results.release import Results

MOST_FINDINGS = 3
_MEANINGS = {
    "precision": "The share of links that are true matches.",
    "recall": "The share of matches linked, among pairs that the linker compared.",
    "recall_overall": "The share of all matches linked. It depends on the search finding partners.",
    "f": "The harmonic mean of precision and recall among candidate pairs.",
    "f_overall": "The harmonic mean of precision and overall recall.",
    "bcubed_precision": "The share of a record's cluster that is its own person, on average.",
    "bcubed_recall": "The share of a record's person that is in its cluster, on average.",
}


@dataclass(frozen=True)
class Headline:
    """One headline figure."""

    title: str
    value: str
    limits: str
    meaning: str


def opening(results: Results) -> list[str]:
    """A few plain paragraphs: how many links are wrong, how many matches are missed, and whose."""
    accuracy = sentences(_precision(results), _recall(results), _overall(results))
    findings = sentences(_standing_out(results), changes(results))
    return [text for text in (in_brief(results), accuracy, findings, _basis(results)) if text]


def headlines(results: Results) -> list[Headline]:
    """Every measure that the release estimates."""
    found = []
    for name, (estimate, level) in shown_intervals(results).items():
        form = numbers.proportions_like([estimate.estimate])
        ends = numbers.limits(estimate, form)
        limits = f"{level}: {ends}" if ends not in ("", "exact") else ends
        if results.pairs_cut and name in ("recall", "f") and estimate.high is not None:
            limits = f"at most {numbers.at_most(estimate.high)}"
        found.append(
            Headline(measure_title(name), form(estimate.estimate), limits, _MEANINGS[name])
        )
    return found


def _about(total: Interval, noun: str, plural: str) -> str:
    """An estimated count as the subject of a sentence."""
    if total.low == total.high:
        return counted(total.low, noun, plural)
    if total.estimate == 0:
        return f"up to {counted(total.high, noun, plural)} (95% interval; none was found)"
    ends = numbers.limits(total, count)
    return f"an estimated {counted(total.estimate, noun, plural)} (95% interval {ends})"


def _precision(results: Results) -> str:
    made = f"The linkage made {counted(results.links, 'link')}"
    false_links = results.totals.false_links
    if false_links.estimate is None:
        return f"{made}. Too few were reviewed to estimate how many are false."
    return f"{made}, including {_about(false_links, 'false link', 'false links')}."


def _recall(results: Results) -> str | None:
    missed = results.totals.missed_matches
    if missed is None:
        return None
    if results.pairs_cut:
        hidden = (
            "Its pairs look cut at a threshold, which hides missed matches, so recall among "
            "candidate pairs is not estimated."
        )
        if not missed.estimate:
            return hidden
        return f"{hidden} It missed {_about(missed, 'match', 'matches')} among the pairs kept."
    if missed.estimate is None:
        return "Too few non-links were reviewed to estimate how many matches it missed."
    pairs = "the pairs that it compared" + ", cut-off apart" * bool(results.cut_off.size)
    return f"It missed {_about(missed, 'match', 'matches')} among {pairs}."


def _overall(results: Results) -> str:
    search, floor = results.search, results.bounds.recall_at_least
    if search and search.lost.estimate is not None:
        lost = _about(search.lost, "match", "matches")
        if results.non_links is None:
            return f"A search for partners shows that it missed {lost}."
        if results.pairs_cut:
            return f"A search for partners shows that it missed {lost} {names.outside(results)}."
        where = "never compared" + ", or that were cut off" * bool(results.cut_off.size)
        return f"A search for partners shows that it also missed {lost} that it {where}."
    searched = "too few records were" if search else "no records were"
    unknown = f"Overall recall is not estimated, since {searched} searched for partners"
    if floor:
        return f"{unknown}, but the sizes of the files put it at {numbers.at_least(floor)} or more."
    if results.non_links is None or results.pairs_cut:
        return f"{unknown}."
    return f"{unknown}. It may be much lower than recall among candidate pairs."


def _standing_out(results: Results) -> str:
    """The subgroups and passes that fare clearly worse than the rest, worst first."""
    breakdowns = results.breakdowns
    groups = [
        (f"where {subgroup.variable} is {names.category(row.category, subgroup.pooled)}", row)
        for subgroup in breakdowns.subgroups
        for row in subgroup.categories
    ] + [(f"in the pass {names.quoted(row.category)}", row) for row in breakdowns.passes]
    said = []
    for name in ("recall_overall", "recall", "precision"):
        lower = [
            (where, found)
            for where, row in groups
            if (found := row.estimates.get(name)) and found.notable
        ]
        lower.sort(key=lambda item: item[1].high or 0)
        places = [f"{where} ({_brief(found)})" for where, found in lower[:MOST_FINDINGS]]
        if len(lower) > MOST_FINDINGS:
            places.append(f"in {counted(len(lower) - MOST_FINDINGS, 'more group')}")
        if places:
            said.append(f"{measure_title(name)} is clearly lower {listed(places)}.")
    return sentences(*said)


def _brief(found: Interval) -> str:
    form = numbers.proportions_like([found.estimate])
    ends = numbers.limits(found, form)
    value = form(found.estimate)
    return f"exactly {value}" if ends == "exact" else f"{value}, interval {ends}"


def _basis(results: Results) -> str:
    framed = sum(row.population for row in results.strata)
    review, kind = results.review, "simulated reviews" if results.simulated else "clerical reviews"
    if review.partly_simulated:
        kind = "reviews"
    if not results.reviewed:
        return "No pair was reviewed."
    share = "all" if results.reviewed == framed else f"{count(results.reviewed)} of the"
    pairs = counted(framed, "pair") + " outside the cut-off" * bool(results.cut_off.size)
    parts = [f"{kind} of {share} {pairs}"]
    if results.search:
        parts.append(f"a search for the partners of {counted(results.search.searched, 'record')}")
    by_clerks = (review.by_clerks or 0) + (review.reused_from_clerks or 0)
    mixed = f"Clerks gave {count(by_clerks)} of the verdicts, and the rest were simulated."
    return sentences(f"These figures rest on {listed(parts)}.", mixed * review.partly_simulated)
