"""The section of a study file that names regressions to fit across the links."""

from linkqa.study.section import Section


class Regression(Section):
    """One model. Columns of the records take the suffix _l or _r."""

    formula: str
    estimators: tuple[str, ...] = ()
