"""Each reviewer's token, which lasts for the release until an operator withdraws it."""

import hmac
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from filelock import FileLock
from pydantic import Field, ValidationError

from linkqa.core.errors import InputError
from linkqa.core.saved import Saved
from linkqa.release.folder import Folder
from linkqa.study.review import file_name_part

_FILE = "page-links.json"


class _Tokens(Saved):
    by_reviewer: dict[str, str] = Field(default_factory=dict)


@dataclass(frozen=True)
class Links:
    """A release's tokens. They are read at each request, so a withdrawal takes effect at once.

    If the study has `named` reviewers, nobody else's token is honoured.
    """

    folder: Folder
    named: Sequence[str] = ()

    def issue(self, reviewers: Sequence[str]) -> dict[str, str]:
        """Each reviewer's token: the one that they have, or else a new one."""
        with self._editing() as tokens:
            for name in reviewers:
                tokens[name] = _take(tokens, name) or secrets.token_urlsafe(24)
            return {name: tokens[name] for name in reviewers}

    def withdraw(self, reviewers: Sequence[str]) -> None:
        """End the links of all these reviewers, or of none if one of them has no link."""
        with self._editing() as tokens:
            holders = ", ".join(tokens) or "nobody"
            for name in reviewers:
                if not _take(tokens, name):
                    raise InputError(
                        f"--withdraw: {name} has no link. Links are held by {holders}."
                    )

    def tokens(self) -> dict[str, str]:
        """The tokens that are honoured, by reviewer."""
        return {k: token for k, token in self._read().items() if not self.named or k in self.named}

    def reviewer(self, authorization: str) -> str | None:
        """Whose token a request's Authorization header bears."""
        for name, token in self.tokens().items():
            if hmac.compare_digest(authorization.encode(), f"Bearer {token}".encode()):
                return name
        return None

    def _read(self) -> dict[str, str]:
        path = self.folder.private / _FILE
        try:
            return dict(_Tokens.load(path).by_reviewer)
        except FileNotFoundError:
            return {}
        except ValidationError:
            raise InputError(f"{path} is damaged. Delete it, and give out new links.") from None

    @contextmanager
    def _editing(self) -> Iterator[dict[str, str]]:
        path = self.folder.private / _FILE
        with FileLock(path.with_suffix(".lock"), mode=0o600):
            tokens = self._read()
            yield tokens
            draft = path.with_suffix(".draft")
            draft.touch(mode=0o600)
            _Tokens(by_reviewer=tokens).save(draft)
            draft.replace(path)


def _take(tokens: dict[str, str], reviewer: str) -> str | None:
    """Remove a reviewer's token and return it. Names that share a journal are one reviewer."""
    same = [name for name in tokens if file_name_part(name) == file_name_part(reviewer)]
    return tokens.pop(same[0]) if same else None
