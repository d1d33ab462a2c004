"""The matches that no sample of candidate pairs can see: lost by blocking, or cut off."""

from linkqa.core.wording import (
    at_least,
    count,
    counted,
    interval,
    listed,
    percent,
    proportion,
    sentences,
)
from linkqa.report import names
from linkqa.report.blocks import Block, Heading, Section
from linkqa.report.table import Column, Table
from linkqa.results.cautions import Caution
from linkqa.results.estimates import MEASURE_NAMES
from linkqa.results.release import Results
from linkqa.results.search import Search


def outside_the_sample(results: Results) -> Section:
    blocks: list[Block] = [
        "Recall among candidate pairs ignores every match that the linker never compared. Overall "
        "recall includes them, and needs a search for the partners of sampled records.",
        *(_search(results, results.search) if results.search else [_no_search(results)]),
        sentences(_floor(results), *_break_even(results)),
    ]
    if results.non_links:
        blocks += [Heading("Cut-off"), _cut_off(results, results.non_links)]
    return Section("outside", "Matches lost by blocking or cut off", blocks)


def cut_off_rules(results: Results) -> str:
    """The study's cut-off, to complete "non-links with ..."."""
    rules = results.recorded.cut_off
    scores = {
        "match probability": rules.below_probability,
        "match weight": rules.below_weight,
        "score": rules.below_score,
    }
    below = [f"a {score} below {limit:g}" for score, limit in scores.items() if limit is not None]
    return listed([*below, *(f"different {column}" for column in rules.differ)], "or")


def _search(results: Results, search: Search) -> list[Block]:
    file = names.record_file(search.file, results)
    behind = search.behind_links
    blocks: list[Block] = [
        sentences(
            f"The search covered {count(search.searched)} of the "
            f"{counted(search.records, 'record')} in {file}, and found "
            f"{counted(search.found, 'match', 'matches')} {names.outside(results)}.",
            f"Of those, {count(search.found_in_cut_off)} lay in the cut-off."
            if search.found_in_cut_off
            else None,
            f"Weighted up, the total is {interval(search.lost, count)}.",
            f"That includes {interval(behind, count)} whose record is falsely linked to another."
            if behind and behind.high
            else None,
            f"{counted(search.unsure, 'search', 'searches')} ended unsure, which widens the "
            "interval."
            if search.unsure
            else None,
        ),
        Caution("Only as good as the search.", search.caveat),
    ]
    if surplus := search.contradict_one_to_one:
        blocks.append(
            Caution(
                f"Not {results.linkage.replace('_', ' ')}.",
                f"{counted(surplus, 'searched record has', 'searched records have')} more than one "
                "partner, though the study says that a record has at most one. Overall recall may "
                "be too high.",
            )
        )
    columns = [
        Column("label", "Stratum"),
        Column("population", "Records", count),
        Column("searched", "Searched", count),
        Column("unsure", "Unsure", count),
        Column("lost_partners", "Lost matches found", count),
    ]
    return [*blocks, Table("record_search", "The search for partners.", columns, search.strata)]


def _no_search(results: Results) -> str:
    if not results.records:
        return "No search was made, because the study gives no files of records."
    if not results.recorded.design.search_records:
        return "No search was made, because design.search_records is 0."
    return "No search was returned."


def _floor(results: Results) -> str | None:
    bounds = results.bounds
    if not bounds.recall_at_least:
        return None
    return (
        f"A one-to-one linkage has no more matches than the {count(bounds.most_matches)} "
        "records of its smaller file. So with true links at their lower limit, whatever blocking "
        f"lost, overall recall is at least {at_least(bounds.recall_at_least)}."
    )


def _break_even(results: Results) -> list[str]:
    said, where = [], names.outside(results)
    for name, point in results.bounds.break_even.items():
        measure = MEASURE_NAMES["f_overall" if name == "f" else "recall_overall"]
        needed = f"the estimate of {measure} below the required {point.required:.10g}"
        if point.lost:
            lost = counted(point.lost, "match", "matches")
            said.append(f"More than {lost} {where} would put {needed}.")
        elif point.lost is not None:
            said.append(f"Any match at all {where} would put {needed}.")
    return said


def _cut_off(results: Results, non_links: int) -> str:
    cut_off, rules = results.cut_off, cut_off_rules(results)
    if not cut_off.size:
        cause = f"No non-link has {rules}" if rules else "The study has no cut-off"
        return f"{cause}, so every non-link could be sampled."
    size = (
        f"The cut-off holds the {counted(cut_off.size, 'non-link')} with {rules}: "
        f"{percent(cut_off.size / non_links)} of all non-links. None was reviewed."
    )
    if cut_off.recall is None:
        return size
    return (
        f"{size} If they held matches at {percent(cut_off.rate)}, the upper limit for the least "
        f"risky stratum of non-links, there would be {count(cut_off.matches)} more missed "
        f"matches. Recall among candidate pairs would then be {proportion(cut_off.recall)}, and "
        f"F {proportion(cut_off.f)}. That is an assumption, not a bound."
    )
