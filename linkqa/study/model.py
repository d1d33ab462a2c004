"""A study: one linkage that is audited release after release."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, StringConstraints, model_validator

from linkqa.core.linkage import LinkageKind
from linkqa.study.design import ENTITY_MEASURES, Design, Requirement
from linkqa.study.inputs import Columns, CutOff, Inputs, Resources
from linkqa.study.predictors import Predictors
from linkqa.study.regressions import Regression
from linkqa.study.reporting import Reporting
from linkqa.study.review import Review
from linkqa.study.section import Section, StudyPath
from linkqa.tables.header import fold

FolderName = Annotated[str, StringConstraints(pattern=r"^\w[\w .+-]*$", max_length=100)]


class Study(Section):
    """The settings of one release of a study, with every path resolved."""

    name: FolderName
    release: FolderName
    workspace: StudyPath = Field(default=Path("qa"), validate_default=True)
    linkage: LinkageKind = LinkageKind.ONE_TO_ONE
    inputs: Inputs
    columns: Columns = Field(default_factory=Columns.model_construct)
    cut_off: CutOff = Field(default_factory=CutOff.model_construct)
    design: Design = Field(default_factory=Design.model_construct)
    predictors: Predictors = Field(default_factory=Predictors.model_construct)
    review: Review = Field(default_factory=Review.model_construct)
    require: Requirement | None = None
    report: Reporting = Field(default_factory=Reporting.model_construct)
    regressions: dict[FolderName, Regression] = Field(default_factory=dict)
    resources: Resources = Field(default_factory=Resources.model_construct)

    @model_validator(mode="after")
    def _inputs_suit_the_linkage(self) -> Self:
        inputs = self.inputs
        if self.linkage.one_file:
            if inputs.right is not None:
                raise ValueError("a dedupe has one file of records: give it as inputs.left alone")
        elif (inputs.left is None) != (inputs.right is None):
            raise ValueError(
                "give both inputs.left and inputs.right, or set linkage: dedupe for one file"
            )
        return self

    @model_validator(mode="after")
    def _entity_measures_can_be_estimated(self) -> Self:
        required = (name for name in ENTITY_MEASURES if getattr(self.require, name, None))
        if (name := self.design.entity_measure or next(required, None)) is None:
            return self
        if not (self.inputs.clusters and self.inputs.left and self.design.search_records):
            raise ValueError(
                f"{name} comes from settling sampled records. Give inputs.clusters and the files "
                "of records, and leave design.search_records above 0"
            )
        if not self.linkage.has_persons:
            raise ValueError(
                f"{name} cannot be estimated for two files that both repeat persons. Stack them as "
                "inputs.left, and set linkage: across_sources"
            )
        return self

    @model_validator(mode="after")
    def _true_id_is_hidden(self) -> Self:
        name, shown = self.columns.true_id, self.review.fields or ()
        if name and fold(name) in map(fold, shown):
            raise ValueError(
                f"clerks check columns.true_id, so they must not see it: take {name} out of "
                "review.fields"
            )
        return self

    def tightened(self, design: Design) -> Design:
        """A design with the target that is in force, which the study's analyses may tighten."""
        if not design.target_cv or design.method != "adaptive":
            return design
        needs = [design.target_cv, *(one.needed_cv for one in self.regressions.values())]
        return design.model_copy(update={"target_cv": min(needs)})

    @property
    def has_known_verdicts(self) -> bool:
        """Whether trusted ids or a table of verdicts may settle some pairs."""
        return bool(self.columns.true_id or self.inputs.known)

    @property
    def release_dir(self) -> Path:
        """The folder that holds everything about this release."""
        return self.workspace / self.name / self.release
