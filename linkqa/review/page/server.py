"""Serving the page: where it listens, and the link that each reviewer gets."""

import getpass
import secrets
import socket
import ssl
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import uvicorn

from linkqa.core.errors import InputError
from linkqa.release.folder import Folder
from linkqa.review.page.app import create_app
from linkqa.review.page.desk import Desk
from linkqa.review.page.guard import LOOPBACK, Access
from linkqa.study.model import Study
from linkqa.study.review import check_reviewers, file_name_part


@dataclass(frozen=True)
class Address:
    """Where to listen. `url` is what clerks type, if they come from other machines."""

    host: str = "127.0.0.1"
    port: int = 0
    url: str | None = None
    certificate: Path | None = None
    key: Path | None = None


@dataclass(frozen=True)
class PageServer:
    """A page that is listening, and answers once `run` is called."""

    links: dict[str, str]
    server: uvicorn.Server
    listener: socket.socket

    def run(self) -> None:
        with self.listener:
            self.server.run([self.listener])

    def stop(self) -> None:
        self.server.should_exit = True


def open_page(study: Study, reviewers: Sequence[str], address: Address) -> PageServer:
    """Listen for these reviewers, or else the study's, or else the account that runs this."""
    if not Folder(study.release_dir).started:
        raise InputError(f"Release {study.release} has nothing to review yet. Run `linkqa run`.")
    _check(address)
    names = _reviewers(study, reviewers)
    tokens = {name: secrets.token_urlsafe(24) for name in names}
    config = uvicorn.Config(
        create_app(Desk(study, names), Access(tokens, address.url)),
        ssl_certfile=address.certificate,
        ssl_keyfile=address.key,
        access_log=False,
        log_level="warning",
        server_header=False,
        ws="none",
    )
    try:
        config.load()
    except (ssl.SSLError, OSError):
        raise InputError("--certificate and --key must be readable PEM files that match.") from None
    listener = _listen(address)
    host = f"[{address.host}]" if ":" in address.host else address.host
    own = f"{'https' if address.certificate else 'http'}://{host}:{listener.getsockname()[1]}"
    # What follows # stays in the browser, so no proxy or log sees the token.
    links = {name: f"{(address.url or own).rstrip('/')}/#{token}" for name, token in tokens.items()}
    return PageServer(links, uvicorn.Server(config), listener)


def _reviewers(study: Study, given: Sequence[str]) -> tuple[str, ...]:
    named = {file_name_part(name): name for name in study.review.reviewers}
    names = tuple(named.get(file_name_part(name), name.strip()) for name in given)
    names = names or study.review.reviewers or (getpass.getuser(),)
    try:
        check_reviewers(names)
    except ValueError as fault:
        raise InputError(f"--reviewer: {fault}.") from None
    if named and not set(names) <= set(named.values()):
        raise InputError(
            f"--reviewer: the reviews are shared among {', '.join(named.values())}. Name one of "
            "them, or change review.reviewers in the study file."
        )
    return names


def _check(address: Address) -> None:
    scheme = urlsplit(address.url or "").scheme
    if address.url and (scheme != "https" or not urlsplit(address.url).hostname):
        raise InputError("--url must be the https:// address that clerks will open.")
    if address.key and not address.certificate:
        raise InputError("--key goes with --certificate.")
    if address.host not in LOOPBACK and not address.url:
        raise InputError(
            "Records must not cross a network unencrypted. With this --host, give the page's "
            "https:// address as --url, and either --certificate and --key or a proxy that holds "
            "them. An SSH tunnel to the default address needs none of these."
        )


def _listen(address: Address) -> socket.socket:
    family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
    try:
        listener = socket.create_server((address.host, address.port), family=family)
    except OSError as fault:
        raise InputError(
            f"Cannot listen on {address.host}, port {address.port}: {fault.strerror}. If the page "
            "is not already being served, choose another --port."
        ) from None
    # Without this, each response's body waits some 40 ms for its header to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
