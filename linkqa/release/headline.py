"""A release's headline figures and their caveats, in the words of the terminal and of Prefect."""

import math

from linkqa.release.folder import Json

MEASURE_NAMES = {
    "precision": "Precision",
    "recall": "Recall among candidate pairs",
    "f": "F among candidate pairs",
    "recall_overall": "Recall overall",
    "f_overall": "F overall",
}
ESTIMATE_COLUMNS = ("Measure", "Estimate", "95% interval", "cv", "cv of the error")


def estimate_rows(status: Json) -> list[tuple[str, ...]]:
    return [
        (
            MEASURE_NAMES[measure],
            proportion(found["estimate"]),
            f"{proportion(found['low'])} to {proportion(found['high'])}",
            *("-" if found[cv] is None else f"{found[cv]:.2g}" for cv in ("cv", "error_cv")),
        )
        for measure, found in status["estimates"].items()
    ]


def proportion(value: float | None) -> str:
    """To four places, or to more where four would round an imperfect linkage up to 1."""
    if value is None:
        return "-"
    places = max(4, 1 - math.floor(math.log10(1 - value))) if value < 1 else 4
    return f"{value:.{places}f}"


def caveats(status: Json) -> list[str]:
    """What a reader of the figures must also be told."""
    lines = []
    if status["non_links"] is None:
        lines.append("Recall among candidate pairs cannot be estimated, as only links were given.")
    if status["simulated"]:
        lines.append("The verdicts are simulated from a table of true pairs.")
    if status["review"]["lone_reviewer"]:
        lines.append("One reviewer gave every verdict, so the repeats are not independent.")
    if status["state"] != "complete":
        return lines
    if status["closed"]:
        lines.append("An operator closed the release before its design was done.")
    if unanswered := status["review"]["closed_outstanding"]:
        lines.append(f"{unanswered:,} reviews were closed unanswered.")
    target = status["target"]
    if unreviewed := target["strata_without_reviews"]:
        lines.append(f"{unreviewed} strata have no review, which leaves limits but no estimate.")
    if target["met"] is not None:
        met = "met" if target["met"] else "not met"
        lines.append(f"The target cv of {target['target_cv']:g} was {met}.")
    if gate := status["gate"]:
        parts = [
            f"{MEASURE_NAMES[found['judged_on']].lower()} {found['required']:g}: {found['result']}"
            for found in gate["measures"].values()
        ]
        lines.append(f"Gate: {gate['result'].upper()} ({'; '.join(parts)}).")
    return lines
