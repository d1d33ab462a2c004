"""What limits the use of a release's figures. These stand beside the headline figures."""

from linkqa.core.json_object import Json
from linkqa.core.wording import count, counted, listed, number, proportions_like
from linkqa.report import names, premises
from linkqa.report.blocks import Caution, sentences


def cautions(results: Json) -> list[Caution]:
    """Every caution that applies, gravest first."""
    checks = (
        premises.pairs_cut,
        premises.not_one_to_one,
        _simulated,
        _closed,
        _unreviewed,
        _lone,
        _in_doubt,
        _target,
        _links_only,
        _cut_off,
    )
    return [caution for check in checks if (caution := check(results))]


def _simulated(results: Json) -> Caution | None:
    if not results["simulated"]:
        return None
    return Caution(
        "Simulated verdicts.",
        "Reviews were answered from a table of true pairs, not by clerks. The figures are only as "
        "right as that table.",
    )


def _closed(results: Json) -> Caution | None:
    missing = results["review"]["closed_outstanding"]
    if not (results["closed"] or missing):
        return None
    return Caution(
        "Closed early." if results["closed"] else "Reviews not returned.",
        sentences(
            "An operator closed the release before its design had finished."
            if results["closed"]
            else "An operator closed a round before all of it was back.",
            f"{counted(missing, 'review was', 'reviews were')} outstanding. The estimates assume "
            "that unreturned pairs are no harder than returned ones."
            if missing
            else None,
        ),
    )


def _unreviewed(results: Json) -> Caution | None:
    if not (strata := results["target"]["strata_without_reviews"]):
        return None
    return Caution(
        "Some figures have limits but no estimate.",
        f"{counted(strata, 'stratum has', 'strata have')} no review. The limits allow for anything "
        "from none to all of those pairs being errors.",
    )


def _lone(results: Json) -> Caution | None:
    if not results["review"]["lone_reviewer"]:
        return None
    return Caution(
        "One reviewer.",
        "No verdict is known to have been checked by a second person. Mistakes that one person "
        "repeats pass for linkage errors or hide them, and the intervals do not allow for that.",
    )


def _in_doubt(results: Json) -> Caution | None:
    review = results["review"]
    states = {"unsure": "unsure", "disputed": "disputed", "pending": "waiting for a repeat"}
    doubts = [f"{count(review[key])} {state}" for key, state in states.items() if review[key]]
    if not doubts:
        return None
    best, worst = (review["sensitivity"].get(case, {}) for case in ("best_case", "worst_case"))
    cases = []
    for name in ("precision", "recall"):
        if best.get(name) != worst.get(name):
            form = proportions_like([worst[name]])
            cases.append(
                f"{names.MEASURES[name]} is {form(best[name])} at best "
                f"and {form(worst[name])} at worst"
            )
    return Caution(
        "Verdicts in doubt.",
        sentences(
            f"The reviewed pairs include {listed(doubts)}.",
            f"Taking them all as correct or all as errors, {listed(cases)}." if cases else None,
            "The intervals allow for an unsure or waiting pair going either way."
            if review["unsure"] or review["pending"]
            else None,
        ),
    )


def _target(results: Json) -> Caution | None:
    target = results["target"]
    if target["met"] is not False or not results["reviewed"]:
        return None
    aim = (
        f"The design aimed for a coefficient of variation of {target['target_cv']:g} "
        f"on {names.TARGETS[target['measure']]}"
    )
    if target["error_cv"] is not None:
        reached = f"{aim} and reached {number(target['error_cv'])}."
    elif target["strata_without_reviews"]:
        reached = f"{aim}, which cannot be judged without an estimate."
    elif any(row["errors"] for row in results["strata"]):
        reached = f"{aim}, which cannot be judged while strata have all their reviews alike."
    else:
        reached = f"{aim}, which no sample reaches while it finds no errors."
    spent = sum(row["issued"] for row in results["strata"]) >= target["budget"]
    return Caution(
        "Target not met.",
        sentences(
            reached,
            f"The budget of {count(target['budget'])} reviews is spent." if spent else None,
            "The intervals still hold, but are wider than planned.",
        ),
    )


def _links_only(results: Json) -> Caution | None:
    if results["non_links"] is not None:
        return None
    return Caution(
        "Links only.",
        "No non-links were given, so recall among candidate pairs cannot be estimated.",
    )


def _cut_off(results: Json) -> Caution | None:
    if not (size := results["cut_off"]["size"]):
        return None
    return Caution(
        "Cut-off.",
        f"{counted(size, 'non-link was', 'non-links were')} never sampled. Recall among candidate "
        "pairs takes none of them for a match.",
    )
