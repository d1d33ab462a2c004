"""A comparison's folder, and the studies that it reviews."""

from pathlib import Path

from linkqa.core.errors import InputError
from linkqa.core.linkage import LinkageKind
from linkqa.core.saved import Saved
from linkqa.frame.differences import write_differences
from linkqa.release import pins
from linkqa.release.access import make_folder
from linkqa.release.digests import digest_bytes
from linkqa.release.folder import PINS, Folder
from linkqa.release.last_run import input_digests
from linkqa.release.log import read_log
from linkqa.release.status import read_status
from linkqa.results.comparison import ChangedLinks, Version
from linkqa.study.design import Design, Rates
from linkqa.study.inputs import Columns, Inputs
from linkqa.study.load import load_study
from linkqa.study.model import Study
from linkqa.study.write import write_study
from linkqa.tables.header import fold, is_by_position

DIFFERENCES, BASE = "differences", "base"
MOST_DIFFERENCES = 1000
"""More differing links than this are sampled."""
FEWEST_REVIEWS = 150
"""Where the comparison needs a base of its own, that makes up the reviews to this many."""

_PREPARED = "prepared.json"
_HEADER = "# linkqa compare wrote this study. The other commands take it as they do any study.\n"
_OF_THE_LINKAGE = {"linkage", "inputs", "columns", "cut_off"}
_OF_THE_RECORDS = {"left", "right", "encoding"}
_OF_THE_PAIRS = {"probability", "weight", "score", "pass_", "suffixes", "source_l", "source_r"}


class Prepared(Saved):
    """What the one pass over both versions found. `audited` says that the base has a release."""

    links: ChangedLinks
    base: Version
    audited: bool

    def studies(self, folder: Path) -> list[Study]:
        """The studies to review: the differences, if there are any, and then any base."""
        names = [DIFFERENCES, *[BASE] * (not self.audited)] * bool(self.links.changed)
        return [load_study(folder / f"{name}.yaml") for name in names]


def comparison_folder(old: Study, new: Study, *, simulated: bool) -> Path:
    """Where these two are compared. Other inputs have another folder, so none is overwritten."""
    versions = [
        (sorted(input_digests(study).items()), _stated_linkage(study)) for study in (old, new)
    ]
    digest = digest_bytes(repr((versions, new.report.subgroups, simulated)).encode())
    return new.workspace / f"{new.name}.comparisons" / digest[:8]


def work_area(old: Study, new: Study, *, simulated: bool) -> Folder:
    """The release that reviews the differences. It keeps the traceback of any failure too."""
    folder = comparison_folder(old, new, simulated=simulated)
    release = Folder(folder / DIFFERENCES / folder.name)
    make_folder(release)
    return release


def find_differences(old: Study, new: Study, folder: Path, *, simulated: bool) -> Prepared:
    """List the links on which the versions differ, and write the studies that review them."""
    if (folder / _PREPARED).exists():
        return Prepared.load(folder / _PREPARED)
    versions: dict[Version, Study] = {"old": old, "new": new}
    audited = [version for version, study in versions.items() if _has_audit(study, simulated)]
    shared = _shared_settings(old, new, folder)
    differences = _differences_study(new.model_copy(update=shared), _budget(new), folder)
    draft = work_area(old, new, simulated=simulated).private / f"{DIFFERENCES}.parquet"
    links, base = write_differences(
        old.model_copy(update={"report": new.report}),
        new,
        audited or list(versions),
        draft,
        (differences.columns.id_l, differences.columns.id_r),
    )
    draft.chmod(0o600)
    draft.replace(folder / draft.name)
    write_study(differences, folder / f"{DIFFERENCES}.yaml", _HEADER)
    if not audited:
        design = base_design(links.changed).model_copy(update={"seed": new.design.seed})
        small = versions[base].model_copy(update=shared | {"name": BASE, "design": design})
        write_study(small, folder / f"{BASE}.yaml", _HEADER)
    prepared = Prepared(links=links, base=base, audited=bool(audited))
    prepared.save(folder / _PREPARED)
    return prepared


def base_design(changed: int) -> Design:
    """The small audit for versions that differ in this many links. More change needs more base.

    It needs the true links and all matches, rather than the errors. So it is a simple random
    sample of each side, in one round. These rates give the non-links about two thirds of it.
    """
    return Design(
        method="neyman",
        measure="both",
        strata=(),
        rates=Rates(links=0.01, non_links=0.0025),
        target_cv=None,
        budget=max(FEWEST_REVIEWS - changed, min(changed, MOST_DIFFERENCES) * 2 // 3),
        search_records=0,
    )


def _stated_linkage(study: Study) -> str:
    """The settings that decide which pairs are links, without the paths, which may move."""
    files = {"inputs": set(study.inputs.files())}
    return study.model_dump_json(include=_OF_THE_LINKAGE, exclude=files, exclude_defaults=True)


def _has_audit(study: Study, simulated: bool) -> bool:
    """Whether a complete release is of this very linkage. A simulated one serves only a trial."""
    folder = Folder(study.release_dir)
    results = read_status(study).results
    if results is None or (results.simulated and not simulated):
        return False
    state = read_log(folder).state
    try:
        pins.amendments(state.as_begun(study), state)
        pins.check_inputs(study, input_digests(study), pins.read_pins(folder))
    except InputError:
        return False
    return True


def _shared_settings(old: Study, new: Study, folder: Path) -> dict[str, object]:
    """Both small studies have the new one's clerks, and may reuse any verdict that is held."""
    series = [old.release_dir.parent, new.release_dir.parent, *sorted(folder.parent.glob("*/*/"))]
    started = (path for path in series if any(path.glob(f"*/{PINS}")))
    held = tuple(dict.fromkeys([*started, *new.review.reuse_from]))
    # Either version's trusted id stays off the sheets of both.
    ids = {fold(name): name for name in (old.columns.true_id, new.columns.true_id) if name}
    fields = new.review.fields and tuple(one for one in new.review.fields if fold(one) not in ids)
    review = {
        "reuse_from": held,
        "fields": fields,
        "withhold": (*new.review.withhold, *ids.values()),
    }
    return {
        "release": folder.name,
        "workspace": folder,
        "review": new.review.model_copy(update=review),
        "report": new.report,
        "predictors": new.predictors.model_construct(),
        "require": None,
        "regressions": {},
    }


def _budget(study: Study) -> int:
    """The study's own, unless an operator has raised that of its release."""
    published = read_status(study).published
    return max(study.design.budget, published.budget if published else 0)


def _differences_study(new: Study, budget: int, folder: Path) -> Study:
    """Its links are the differing ones, with a stratum for each kind. It has no non-links.

    Nothing settles them beforehand: they are the hard cases, on which an id is least to be trusted.
    """
    inputs = new.inputs.model_dump(include=_OF_THE_RECORDS, exclude_none=True)
    columns = new.columns.model_dump(by_alias=True, exclude=_OF_THE_PAIRS, exclude_unset=True)
    if is_by_position(new.columns.id_l) or is_by_position(new.columns.id_r):
        columns |= {"id_l": "id_l", "id_r": "id_r"}
    design = Design.model_validate(
        {
            "method": "neyman",
            "strata": ["pass"],
            "rates": Rates(links=0.5),
            "measure": "precision",
            "target_cv": None,
            "budget": min(budget, MOST_DIFFERENCES),
            "search_records": 0,
            "seed": new.design.seed,
        }
    )
    return new.model_copy(
        update={
            "name": DIFFERENCES,
            "linkage": LinkageKind.DEDUPE if new.linkage.one_file else LinkageKind.MANY_TO_MANY,
            "inputs": Inputs(**inputs, links=folder / f"{DIFFERENCES}.parquet"),
            "columns": Columns.model_validate(columns | {"check_ids": False, "true_id": None}),
            "cut_off": new.cut_off.model_construct(),
            "design": design,
        }
    )
