"""What steered a release's sample, and what predicted its errors."""

from linkqa.core.saved import Number, Omitted, Saved


class PriorUsed(Saved):
    """The earlier verdicts that steered the sample, and the variables that split its strata."""

    message: str
    releases: list[str]
    labelled_pairs: int
    strata_split_by: dict[str, list[str]]


class Effect(Saved):
    """A category's odds of error against the first category's, and its error rate."""

    label: str
    odds_ratio: Number
    error_rate: Number


class Predictor(Saved):
    """A variable that was tried, and how many of the balanced samples chose it."""

    name: str
    times_chosen: int
    in_model: bool
    categories: list[Effect]


class Conflict(Saved):
    """The share of pairs whose two records differ on a field."""

    name: str
    share: Number


class ErrorFit(Saved):
    """The model of false links, or of missed matches. The AUCs are on held-out pairs."""

    fitted: bool
    note: str
    reviewed: int
    errors: int
    auc: Number
    auc_of_score: Number
    samples: int
    variables: list[Predictor]
    conflicts: list[Conflict]


class Learned(Saved):
    """A fit for each side that had reviews."""

    message: str
    false_links: Omitted[ErrorFit] = None
    missed_matches: Omitted[ErrorFit] = None


class Predictors(Saved):
    """What this release took from earlier ones, and what it leaves for the next."""

    used: PriorUsed
    learned: Learned
