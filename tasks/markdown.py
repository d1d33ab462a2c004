"""Markdown artifacts. The UI fetches remote images, so text from outside is escaped."""

import re
from collections.abc import Iterable, Sequence
from urllib.parse import urlencode

from prefect.artifacts import create_markdown_artifact

from linkqa.release.digests import digest_bytes
from linkqa.study.model import Study

REPORT_PAGE = "/linkqa/report"
_PLAIN_NAME = re.compile(r"[A-Za-z0-9]+(-[A-Za-z0-9]+)*")


def show(study: Study, topic: str, *blocks: str) -> None:
    """Publish one of a release's artifacts. A later one on the same topic is its next version."""
    key = artifact_key(study.name, study.release, topic)
    heading = f"## {escape(topic)}: {escape(study.name)} {escape(study.release)}"
    create_markdown_artifact("\n\n".join([heading, *blocks]), key=key, description=escape(topic))


def board_key(study: str) -> str:
    """The key of a study's board."""
    return _key(study, "board")


def artifact_key(study: str, release: str, topic: str) -> str:
    """A release's artifact's key. A topic is one word, and then perhaps a regression's name."""
    return _key(study, release, *topic.split(" ", 1))


def _key(*names: str) -> str:
    """Prefect allows only a-z, 0-9 and hyphens. Names with more are told apart by a digest."""
    key = re.sub(r"[^a-z0-9]+", "-", " ".join(names).lower()).strip("-")
    if all(map(_PLAIN_NAME.fullmatch, names)):
        return key
    return f"{key}--{digest_bytes('/'.join(names).encode())[:12]}"


def escape(text: object) -> str:
    """Text that Markdown shows as it is, on one line, and never as a link, an image or a tag."""
    return re.sub(
        r"[\\`*_\[\]()<>!|#&~@]|:(?=/)|(?<=www)\.", r"\\\g<0>", " ".join(str(text).split())
    )


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return grid(header, (map(_cell, row) for row in rows))


def grid(header: Sequence[str], rows: Iterable[Iterable[str]]) -> str:
    """A table whose cells are Markdown already."""
    lines = [map(escape, header), ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def report_link(study: str, release: str) -> str:
    """A link to a release's report, which `linkqa.flows.reports` serves."""
    query = urlencode({"study": study, "release": release})
    return f"[Open&nbsp;the&nbsp;report]({REPORT_PAGE}?{query})"


def image(title: str, data_uri: str) -> str:
    return f"![{escape(title)}]({data_uri})"


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:.5g}"
    return "" if value is None else escape(value)
