"""A release's headline figures and their caveats, in the words of the terminal and of Prefect."""

from linkqa.core import wording as numbers
from linkqa.core.json_object import Json
from linkqa.report import names, premises

ESTIMATE_COLUMNS = ("Measure", "Estimate", "95% interval", "cv", "cv of the error")
PLACES = 4


def estimate_rows(status: Json) -> list[tuple[str, ...]]:
    """A row under ESTIMATE_COLUMNS for each measure, in the order of `status["estimates"]`."""
    return [
        (
            names.title(measure),
            numbers.proportion(found["estimate"], PLACES),
            " to ".join(numbers.proportion(found[end], PLACES) for end in ("low", "high")),
            *(numbers.cv(found[cv]) for cv in ("cv", "error_cv")),
        )
        for measure, found in status["estimates"].items()
    ]


def caveats(status: Json) -> list[str]:
    """What a reader of the figures must also be told."""
    doubted = (premises.pairs_cut(status), premises.not_one_to_one(status))
    lines = [f"{caution.title} {caution.text}" for caution in doubted if caution]
    if status["non_links"] is None:
        lines.append("Recall among candidate pairs cannot be estimated, as only links were given.")
    if status["simulated"]:
        lines.append("The verdicts are simulated from a table of true pairs.")
    if status["review"]["lone_reviewer"]:
        lines.append("No second reviewer is on record, and the intervals fail if slips recur.")
    if status["state"] != "complete":
        return lines
    if status["closed"]:
        lines.append("An operator closed the release before its design was done.")
    if unanswered := status["review"]["closed_outstanding"]:
        reviews = numbers.counted(unanswered, "review was", "reviews were")
        lines.append(f"{reviews} closed unanswered.")
    target = status["target"]
    if unreviewed := target["strata_without_reviews"]:
        strata = numbers.counted(unreviewed, "stratum has", "strata have")
        lines.append(f"{strata} no review, which leaves limits but no estimate.")
    if target["met"] is not None:
        met = "met" if target["met"] else "not met"
        lines.append(f"The target cv of {target['target_cv']:g} was {met}.")
    if gate := status["gate"]:
        parts = [
            f"{names.MEASURES[found['judged_on']]} {found['required']:.10g}: {found['result']}"
            for found in gate["measures"].values()
        ]
        lines.append(f"Gate: {gate['result'].upper()} ({'; '.join(parts)}).")
    return lines
