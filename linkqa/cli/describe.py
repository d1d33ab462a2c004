"""A release's status in words, for the terminal."""

from linkqa.core.layout import columns, linkage_size, paragraphs
from linkqa.core.wording import count, interval, listed
from linkqa.release.board import Board
from linkqa.release.folder import REPORT, signed_report_name
from linkqa.release.status import next_step
from linkqa.results.estimates import ESTIMATE_COLUMNS
from linkqa.results.regression import RegressionDetails
from linkqa.results.release import Results, Standing, Status
from linkqa.study.model import Study

_MOST_PROBLEMS = 20
_IDS_ALONE = (
    "Clerks will see ids alone, with no field to compare. Unless they can look the records up, "
    "give the record files as inputs.left and inputs.right, under a new name for `release`."
)
_WITHHELD = {
    "linker": "as the linker's score, cluster or decision",
    "one_file": "as only one file has them",
    "true_id": "as the trusted id that they check",
    "as_asked": "as review.withhold asks",
    "response": "as the response of a regression",
}


def describe(study: Study, standing: Standing) -> str:
    """What `linkqa status` prints: progress, estimates, cautions, problems and the next step."""
    status = standing.published
    revision = f", revision {status.revision}" if status and status.revision else ""
    blocks = [[f"{standing.name} {standing.release}: {standing.state.replace('_', ' ')}{revision}"]]
    if status:
        blocks[0] += _progress(status)
        last = _regressions(status) if isinstance(status, Results) else _clerks(status)
        blocks += [_estimates(status), status.notes(), last]
    blocks += [_problems(standing), _report(study, standing)]
    return paragraphs([*blocks, [f"Next: {next_step(study, standing)}"]])


def describe_board(board: Board) -> str:
    """What `linkqa status --all` prints: a row a release, and then what each one needs."""
    rows = [
        (row.release, row.state_in_words, row.gate or "", row.signed, "; ".join(map(str, row.held)))
        for row in board.releases
    ]
    table = columns([("Release", "State", "Gate", "Signed", "Reviews held"), *rows]) if rows else []
    details = (
        [row.release, *(f"  {line}" for line in row.first_problems()), f"  Next: {row.next}"]
        for row in board.releases
    )
    return paragraphs([[f"{board.name}: {board.headline}"], table, *details])


def _progress(status: Status) -> list[str]:
    lines = [
        linkage_size(status.links, status.non_links, status.cut_off.size),
        *(
            f"The column {name} of the {role.replace('_', '-')} says which of its rows are links."
            for role, name in (status.relabelled or {}).items()
        ),
        status.effort(),
        *(str(spared) for spared in (status.known, status.reuse) if spared),
    ]
    if not isinstance(status, Results):
        return [*lines, status.waiting_for()]
    return [*lines, f"Sampling ended after round {status.round}: {status.stop_reason}."]


def _estimates(status: Status) -> list[str]:
    if not status.reviewed:
        return []
    provisional = ["Provisional, until the reviews are in:"] if not status.revision else []
    lines = provisional + columns([ESTIMATE_COLUMNS, *status.estimate_rows()])
    if status.entities:
        lines.append(f"Persons: {interval(status.entities.count, count)}.")
    return lines


def _regressions(results: Results) -> list[str]:
    fitted = [
        f"Regression {name}: fitted {', '.join(map(details.title, results.regressions[name]))}."
        for name, details in results.regression_details.items()
        if isinstance(details, RegressionDetails)
    ]
    return fitted + results.failed_regressions()


def _clerks(status: Status) -> list[str]:
    if not (fields := status.clerk_fields):
        return []
    lines = [f"Clerks see {listed(fields.shown)}." if fields.shown else _IDS_ALONE]
    for reason, words in _WITHHELD.items():
        if names := [name for name, why in fields.withheld.items() if why == reason]:
            lines.append(f"Withheld from clerks, {words}: {listed(names)}.")
    if fields.withheld:
        lines.append("To choose otherwise for later sheets, list all they need as review.fields.")
    return lines


def _problems(standing: Standing) -> list[str]:
    lines = [f"The last run was refused: {standing.refusal}"] if standing.refusal else []
    lines += standing.lapsed_seal()
    lines += standing.results.trend.omissions() if standing.results else []
    if problems := standing.problems:
        lines += ["In the inbox:", *(f"  {problem}" for problem in problems[:_MOST_PROBLEMS])]
        if (more := len(problems) - _MOST_PROBLEMS) > 0:
            lines.append(f"  and {more:,} more, which `linkqa status --json` lists.")
    return lines


def _report(study: Study, standing: Standing) -> list[str]:
    if not standing.results:
        return []
    lines = [f"Report: {study.release_dir / REPORT}"]
    if seal := standing.sign_off:
        lines.append(f"Signed off by {seal.name}. Manifest SHA-256: {seal.manifest_sha256}")
        if (signed := study.release_dir / signed_report_name(seal.revision)).exists():
            lines.append(f"Signed copy: {signed}")
    return lines
