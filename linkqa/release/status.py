"""Where a release stands and what to do next. It takes no lock and opens no table."""

from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from linkqa.core.errors import DamagedReleaseError, InputError
from linkqa.release.digests import digest_bytes
from linkqa.release.folder import RESULTS, STATUS, Folder, seal_name
from linkqa.release.last_run import last_run, nothing_new
from linkqa.release.log import read_log
from linkqa.release.transaction import interrupted
from linkqa.results.estimates import Gate
from linkqa.results.outlook import more_review
from linkqa.results.release import Results, Seal, Standing, Status
from linkqa.study.model import Study

_Published = TypeVar("_Published", bound=Status)


def read_status(study: Study) -> Standing:
    """Read what a release's last run published, with whatever has come up since.

    Args:
        study: The release's settings.

    Returns:
        Its standing. For a complete release with nothing new, `as_json()` is its results.json.

    Raises:
        DamagedReleaseError: The published file is not one that the log names.
    """
    folder, seal = Folder(study.release_dir), None
    started = (folder / RESULTS).exists() or (folder / STATUS).exists()
    published = read_published(study) if started else None
    if isinstance(published, Results) and (path := folder / seal_name(published.revision)).exists():
        seal = Seal.load(path)
    notes, seals = last_run(folder), sorted((folder / "seals").glob("*.json"))
    return Standing(
        name=study.name,
        release=study.release,
        release_dir=str(folder.root),
        published=published,
        sign_off=seal,
        earlier_sign_off=Seal.load(seals[-1]) if seals and not seal else None,
        problems=notes.problems,
        refusal=notes.refusal,
    )


def read_published(study: Study) -> Status:
    """The `Results` of a release that has been run, or its `Status` while it awaits review."""
    folder = Folder(study.release_dir)
    complete = (folder / RESULTS).exists()
    return read_results(folder.root) if complete else _read_logged(folder, STATUS, Status)


def read_results(root: Path) -> Results:
    """The latest revision of the complete release in a folder, if its log vouches for it."""
    return _read_logged(Folder(root), RESULTS, Results)


def next_step(study: Study, standing: Standing) -> str:
    """One or two sentences that tell the user what to do."""
    folder, results = Folder(study.release_dir), standing.results
    if standing.refusal:
        return "Mend what the last run refused, then run `linkqa run` again."
    if standing.state == "not_started":
        return "Run `linkqa run` to validate the inputs and draw the first round."
    if not nothing_new(study):
        return "The inbox, the study file or the release has changed. Run `linkqa run`."
    if results is None:
        return (
            f"Have clerks fill in the sheets in {folder.outbox} and save them in {folder.inbox}, "
            "or serve their page with `linkqa review`. Then run `linkqa run` again."
        )
    if standing.problems:
        return "Mend or remove what could not be read in the inbox, then run `linkqa run` again."
    if results.gate and results.gate.result == "inconclusive":
        return how_to_decide(results.gate, results)
    if standing.sign_off:
        return "Nothing: the release is signed off. `linkqa verify` checks it at any time."
    return "Read the report, then seal this revision with `linkqa sign-off`."


def how_to_decide(gate: Gate, results: Results) -> str:
    """What could settle an inconclusive gate."""
    unseen = results.non_links is None or results.pairs_cut
    if unseen and not results.records and gate.measures.keys() - {"precision"}:
        return (
            "The gate is inconclusive, and no review of these pairs can pass its recall or F. "
            "Start a new release with every pair that the linker scores, or with inputs.left "
            "and inputs.right for a search."
        )
    if more := more_review(results):
        budget = results.target.budget + more.pairs if more.pairs else 0
        searched = results.search.searched if results.search else 0
        searches = f" --searches {searched + more.searches}" if more.searches else ""
        return (
            f"The gate is inconclusive. About {more} should settle it: "
            f"`linkqa raise-budget STUDY {budget}{searches} --name NAME`."
        )
    return "The gate is inconclusive. Raise the searches or the budget with raise-budget."


def _read_logged(folder: Folder, name: str, model: type[_Published]) -> _Published:
    content = (folder / name).read_bytes()
    # A run may be replacing the file, so any version of it that was logged will do.
    if not interrupted(folder):
        logged = {entry.outputs.get(name) for entry in read_log(folder).entries}
        if digest_bytes(content) not in logged:
            raise DamagedReleaseError(
                f"{folder.root} has been altered: {name} has changed. Restore it from a backup."
            )
    try:
        return model.model_validate_json(content)
    except ValidationError:
        raise InputError(
            f"{folder / name} is not in a form that this linkqa can read. Upgrade linkqa."
        ) from None
