"""The page's files in the inbox: one for each reviewer, with a JSON line for each key pressed."""

import json
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from linkqa.release.log import now
from linkqa.review.answers import Answer, Problems
from linkqa.review.ledger import decode_partners, encode_partners
from linkqa.study.review import check_reviewers, file_name_part

_SUFFIX = ".jsonl"


@cache
def journal_name(reviewer: str) -> str:
    """The file in the inbox to which the page adds one reviewer's verdicts."""
    return f"page_{file_name_part(reviewer)}{_SUFFIX}"


def is_journal(name: str) -> bool:
    """Whether a file in the inbox has the name of one of the page's journals."""
    return name.endswith(_SUFFIX)


def append(path: Path, answer: Answer) -> None:
    """Add an answer, and return only once it is on the disk."""
    entry = {
        "review_id": answer.review_id,
        "verdict": answer.verdict,
        "partners": decode_partners(answer.partners),
        "comment": answer.comment,
        "reviewer": answer.reviewer,
        "time": now(),
    }
    descriptor = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    with os.fdopen(descriptor, "ab") as file:
        size = os.fstat(descriptor).st_size
        torn = size > 0 and os.pread(descriptor, 1, size - 1) != b"\n"
        file.write(b"\n" * torn + json.dumps(entry).encode() + b"\n")
        file.flush()
        os.fsync(descriptor)
    if size == 0:
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def read_journal(content: bytes, name: str, problems: Problems) -> list[Answer]:
    """The last answer to each review, in the order in which those were given."""
    latest: dict[str, Answer] = {}
    for answer in _entries(content, name, problems):
        latest.pop(answer.review_id, None)
        latest[answer.review_id] = answer
    return list(latest.values())


def blank_lines(content: bytes, count: int) -> bytes:
    """A journal with its first lines emptied, and the others still at their rows."""
    return b"\n" * count + content.split(b"\n", count)[-1]


def _entries(content: bytes, name: str, problems: Problems) -> Iterator[Answer]:
    for row, line in enumerate(content.split(b"\n"), start=1):
        # A line that a crash cut short was never confirmed, so the page asked its question again.
        if not line.rstrip().endswith(b"}"):
            continue
        try:
            entry = json.loads(line)
            text = {key: entry[key] for key in ("review_id", "verdict", "comment", "reviewer")}
            partners = [(source, record_id) for source, record_id in entry["partners"]]
            # Joining fails on anything but text, and encoding on text that no file can hold.
            "".join([*text.values(), *map("".join, partners)]).encode()
            check_reviewers((entry["reviewer"],))
        except (ValueError, TypeError, KeyError, RecursionError):
            cause = "this line is not as the page wrote it. Restore it, or remove it."
            problems.add(name, cause, row)
        else:
            yield Answer(**text, partners=encode_partners(partners), file=name, row=row)
