"""Markdown artifacts. The UI fetches remote images, so text from outside is escaped."""

import re
from collections.abc import Iterable, Sequence

from prefect.artifacts import create_markdown_artifact

from linkqa.release.digests import digest_bytes
from linkqa.study.model import Study

_PLAIN_NAME = re.compile(r"[A-Za-z0-9]+(-[A-Za-z0-9]+)*")


def show(study: Study, topic: str, *blocks: str) -> None:
    """Publish one of a release's artifacts. A later one on the same topic is its next version."""
    key = artifact_key(study.name, study.release, topic)
    heading = f"## {escape(topic)}: {escape(study.name)} {escape(study.release)}"
    create_markdown_artifact("\n\n".join([heading, *blocks]), key=key, description=escape(topic))


def artifact_key(study: str, release: str, topic: str) -> str:
    """The key of a release's artifact. A topic is one word, and then perhaps a regression's name.

    Prefect allows only a-z, 0-9 and hyphens. Names with anything else are told apart by a digest.
    """
    names = (study, release, *topic.split(" ", 1))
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
    lines = [map(escape, header), ["---"] * len(header), *(map(_cell, row) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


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
