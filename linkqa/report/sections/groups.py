"""What the tables of passes, match keys and subgroups have in common."""

from linkqa.release.folder import Json
from linkqa.report.table import UNRELIABLE

GROUP_NOTE = (
    "A row in bold is less accurate than the other rows together, by more than sampling error. "
    f"{UNRELIABLE} Unreliable: few reviews or a wide interval, so quote the interval."
)


def is_lower(row: Json) -> bool:
    """Whether a group's precision or recall is clearly below that of the rest."""
    estimates = row["estimates"]
    return any(
        estimates[name]["against_rest"] == "lower"
        for name in ("precision", "recall")
        if name in estimates
    )
