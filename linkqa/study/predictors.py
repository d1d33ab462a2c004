"""The section of a study file that says what the predictors of error learn from."""

from linkqa.study.section import Section, StudyPath


class Predictors(Section):
    """Covariates that may predict false links and missed matches."""

    columns: tuple[str, ...] = ()
    labels: StudyPath | None = None
    use_earlier_releases: bool = True
