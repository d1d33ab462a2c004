"""A study's board as one artifact, which is rewritten in place and so keeps its address.

It belongs to no run, so no pruning takes it away.
"""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from textwrap import shorten

from prefect import get_client, runtime
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import ArtifactCreate, ArtifactUpdate
from prefect.client.schemas.filters import ArtifactFilter, ArtifactFilterKey
from prefect.client.schemas.objects import Artifact
from prefect.client.schemas.sorting import ArtifactSort

from linkqa.core.errors import InputError
from linkqa.core.wording import capitalised
from linkqa.release.board import Board, Row, read_board
from linkqa.tasks.markdown import artifact_key, board_key, escape, grid, report_link

_MOST_WRITES = 3
_OUTDATED = "Out of date"
_WARNING = "\N{WARNING SIGN}"
_COLUMNS = ("Release", "State", "Reviews held", "Problems, and what to do next")


def show_board(path: Path) -> str | None:
    """Bring the board of a study file up to date, and return its path in the UI."""
    shown = address = None
    with get_client(sync_client=True) as client:
        # Another run may have written a newer board, just before this one wrote over it.
        for _ in range(_MOST_WRITES):
            if (found := _read(path)) is None or found == shown:
                break
            shown, address = found, _write(client, *found)
    return address


def _read(path: Path) -> tuple[Board, list[str]] | None:
    """The board and its Markdown. Only a deployment has one while its study file is refused."""
    try:
        board = read_board(path)
        return board, list(_blocks(board))
    except InputError as fault:
        if not runtime.deployment.name:
            return None
        blocks = [f"**{_WARNING} The study file is refused, so no release can advance.**"]
        blocks += map(escape, str(fault).splitlines())
        return Board(name=runtime.deployment.name, releases=[]), blocks


def _write(client: SyncPrefectClient, board: Board, blocks: list[str]) -> str:
    read = f"As of {datetime.now(UTC):%d %b %Y, %H:%M} UTC. Each sweep and each run renews it."
    key, page = board_key(board.name), "\n\n".join([read, *blocks])
    for row in board.releases:
        _mark_outdated(client, board.name, row)
    if versions := _versions(client, key):
        client.update_artifact(versions[-1].id, ArtifactUpdate(data=page))
    else:
        new = ArtifactCreate(key=key, type="markdown", description="Board", data=page)
        versions = [client.create_artifact(new)]
    return f"/v2/artifacts/artifact/{versions[-1].id}"


def _blocks(board: Board) -> Iterator[str]:
    """Prefect gives Markdown a narrow column, so problems are told in full below the table."""
    yield f"**{escape(board.name)}: {escape(board.headline)}**"
    yield grid(_COLUMNS, (_cells(board.name, row) for row in board.releases))
    for row in board.releases:
        if row.problems:
            yield f"#### Problems of {escape(row.release)}"
            yield "<br>".join(map(escape, row.first_problems()))


def _cells(study: str, row: Row) -> list[str]:
    state = [capitalised(row.state_in_words)]
    state += [f"Gate: {row.gate}"] if row.gate else []
    if row.revision:
        signed = f"Signed by {escape(row.signed_by)}" if row.signed_by else "Not signed"
        state += [signed, report_link(study, row.release)]
    held = [f"**{escape(one)}**" if one.overdue else escape(one) for one in row.held]
    problems = [f"**{escape(shorten(problem, 80))}**" for problem in row.problems[:2]]
    name = f"**{escape(row.release)}**" + f"&nbsp;{_WARNING}" * row.needs_attention
    return [name, *map("<br>".join, (state, held, [*problems, escape(row.next)]))]


def _mark_outdated(client: SyncPrefectClient, study: str, row: Row) -> None:
    """Say so on each artifact that the release has moved on from, wherever it was run.

    Estimates and a sign-off hold the digest of their revision, and they keep it.
    """
    if row.state not in ("awaiting_review", "complete"):
        return
    topics = ["Estimates", "Sign-off", *(["Review progress"] if row.revision else [])]
    for artifact in _versions(client, *(artifact_key(study, row.release, t) for t in topics)):
        text, title = str(artifact.data), artifact.description or ""
        current = row.manifest_sha256 is not None and row.manifest_sha256 in text
        if not current and not title.startswith(_OUTDATED):
            banner = f"**{_WARNING} {_OUTDATED}: the release has moved on. See the study's board.**"
            marked = ArtifactUpdate(data=f"{banner}\n\n{text}", description=f"{_OUTDATED}: {title}")
            client.update_artifact(artifact.id, marked)


def _versions(client: SyncPrefectClient, *keys: str) -> list[Artifact]:
    """The artifacts with these keys, newest first."""
    wanted = ArtifactFilter(key=ArtifactFilterKey(any_=list(keys)))
    return client.read_artifacts(artifact_filter=wanted, sort=ArtifactSort.CREATED_DESC)
