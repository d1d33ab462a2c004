"""A release's status in words, for the terminal."""

from linkqa.core.json_object import Json
from linkqa.core.layout import columns, linkage_size, paragraphs
from linkqa.core.wording import listed
from linkqa.release.folder import REPORT
from linkqa.release.status import failed_regressions, left_out_of_trend, next_step, waiting_for
from linkqa.report.headline import ESTIMATE_COLUMNS, caveats, estimate_rows
from linkqa.study.model import Study

_MOST_PROBLEMS = 20
_IDS_ALONE = (
    "Clerks will see ids alone, with no field to compare. Unless they can look the records up, "
    "give the record files as inputs.left and inputs.right, under a new name for `release`."
)
_WITHHELD = {
    "linker": "as the linker's score, cluster or decision",
    "one_file": "as only one file has them",
    "response": "as the response of a regression",
}


def describe(study: Study, status: Json) -> str:
    state = status["state"].replace("_", " ")
    revision = f", revision {status['revision']}" if status["revision"] else ""
    blocks = [[f"{status['name']} {status['release']}: {state}{revision}"]]
    if status["state"] != "not_started":
        blocks[0] += _progress(status)
        blocks += [_estimates(status), caveats(status), _regressions(status), _clerks(status)]
    blocks += [_problems(status), _places(study, status), [f"Next: {next_step(study, status)}"]]
    return paragraphs(blocks)


def _progress(status: Json) -> list[str]:
    lines = [
        linkage_size(status["links"], status["non_links"], status["cut_off"]["size"]),
        *(
            f"The column {name} of the {role.replace('_', '-')} says which of its rows are links."
            for role, name in status.get("relabelled", {}).items()
        ),
        f"{status['reviewed']:,} pairs reviewed, of a budget of {status['budget']:,}.",
    ]
    if status["state"] == "awaiting_review":
        return [*lines, waiting_for(status)]
    return [*lines, f"Sampling ended after round {status['round']}: {status['stop_reason']}."]


def _estimates(status: Json) -> list[str]:
    if not status["reviewed"]:
        return []
    provisional = ["Provisional, until the reviews are in:"] if not status["revision"] else []
    return provisional + columns([ESTIMATE_COLUMNS, *estimate_rows(status)])


def _regressions(status: Json) -> list[str]:
    fits = status["regressions"]
    fitted = [f"Regression {name}: fitted {', '.join(fits[name])}." for name in fits]
    return fitted + failed_regressions(status)


def _clerks(status: Json) -> list[str]:
    if status["state"] != "awaiting_review" or not (fields := status.get("clerk_fields")):
        return []
    lines = [f"Clerks see {listed(fields['shown'])}." if fields["shown"] else _IDS_ALONE]
    for reason, words in _WITHHELD.items():
        if names := [name for name, why in fields["withheld"].items() if why == reason]:
            lines.append(f"Withheld from clerks, {words}: {listed(names)}.")
    if fields["withheld"]:
        lines.append("To choose otherwise for later sheets, list all they need as review.fields.")
    return lines


def _problems(status: Json) -> list[str]:
    lines = [f"The last run was refused: {status['refusal']}"] if "refusal" in status else []
    lines += left_out_of_trend(status)
    if problems := status.get("problems"):
        lines += ["In the inbox:", *(f"  {problem}" for problem in problems[:_MOST_PROBLEMS])]
        if (more := len(problems) - _MOST_PROBLEMS) > 0:
            lines.append(f"  and {more:,} more, which `linkqa status --json` lists.")
    return lines


def _places(study: Study, status: Json) -> list[str]:
    if status["state"] != "complete":
        return []
    lines = [f"Report: {study.release_dir / REPORT}"]
    if seal := status.get("sign_off"):
        lines.append(f"Signed off by {seal['name']}. Manifest SHA-256: {seal['manifest_sha256']}")
    return lines
