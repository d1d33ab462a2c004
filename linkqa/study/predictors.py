"""The section of a study file that says what the predictors of error learn from."""

from pydantic import Field

from linkqa.study.section import Section, StudyPath

MOST_COVARIATES = 30
_ALWAYS_TRIED = ("score", "pass", "match_key")


class Predictors(Section):
    """Covariates that may predict false links and missed matches."""

    columns: tuple[str, ...] = Field(default=(), max_length=MOST_COVARIATES)
    """Fields of the records, or columns of the pairs, to try beside the score and the pass. Left
    empty, the report's subgroups are tried."""
    labels: StudyPath | None = None
    """Pairs whose true status is already known, to learn from before any review: Splink's label
    format, or id_l, id_r and verdict."""
    use_earlier_releases: bool = True
    """Whether strata and prior rates may come from this study's last release."""

    def covariates(self, subgroups: tuple[str, ...]) -> tuple[str, ...]:
        """The names to try beside those that always are, given the report's subgroups."""
        names = dict.fromkeys(self.columns or subgroups)
        return tuple(name for name in names if name.casefold() not in _ALWAYS_TRIED)
