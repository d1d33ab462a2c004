"""Serving the page: where it listens, and the link that each reviewer gets."""

import getpass
import shutil
import socket
import ssl
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import uvicorn
from fastapi import FastAPI
from filelock import FileLock, Timeout

from linkqa.core.errors import InputError
from linkqa.release.access import make_folder
from linkqa.release.folder import Folder
from linkqa.review.page.advancing import Advancer
from linkqa.review.page.app import create_app
from linkqa.review.page.desk import Desk
from linkqa.review.page.guard import LOOPBACK, Access
from linkqa.review.page.links import Links
from linkqa.review.page.searches import Searches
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
    advancer: Advancer | None
    held: ExitStack

    def run(self) -> None:
        """Serve until `stop` is called or a signal comes, and then let go of the release."""
        stopped = threading.Event()
        with self.held:
            self.held.callback(stopped.set)
            if self.advancer:
                threading.Thread(target=self.advancer.watch, args=[stopped], daemon=True).start()
            self.server.run([self.listener])

    def stop(self) -> None:
        self.server.should_exit = True


def open_page(
    study: Study,
    reviewers: Sequence[str],
    address: Address,
    advance: Callable[[], bool] | None = None,
) -> PageServer:
    """Become the one server of a release's page, and listen.

    Args:
        study: The release's settings.
        reviewers: Who is to work now. With none, the study's, or else the account that runs this.
        address: Where to listen.
        advance: Advances the release, and says whether all went well. It is called whenever a
            batch is done.

    Returns:
        The server, with each of those reviewers' links.
    """
    links = release_links(study)
    _check(address)
    names = _reviewers(study, reviewers)
    with ExitStack() as held:
        scratch = held.enter_context(_only_server(links.folder))
        desk = Desk(study, lambda: links.tokens().keys() & set(names))
        advancer = Advancer(desk, advance) if advance else None
        searches = Searches(desk, scratch)
        server = _server(create_app(desk, searches, advancer, Access(links, address.url)), address)
        listener = held.enter_context(_listen(address))
        searches.prepare()
        host = f"[{address.host}]" if ":" in address.host else address.host
        own = f"{'https' if address.certificate else 'http'}://{host}:{listener.getsockname()[1]}"
        # What follows # stays in the browser, so no proxy or log sees the token.
        base, tokens = (address.url or own).rstrip("/"), links.issue(names)
        urls = {name: f"{base}/#{token}" for name, token in tokens.items()}
        return PageServer(urls, server, listener, advancer, held.pop_all())


def release_links(study: Study) -> Links:
    """The links to the page of a release that has begun."""
    folder = Folder(study.release_dir)
    if not folder.started:
        raise InputError(f"Release {study.release} has nothing to review yet. Run `linkqa run`.")
    make_folder(folder)
    return Links(folder, study.review.reviewers)


@contextmanager
def _only_server(folder: Folder) -> Iterator[Path]:
    """Hold the page's lock, and give it a scratch folder. A run empties the release's own."""
    lock = FileLock(folder.private / "page.lock", mode=0o600, thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(
            "This release's page is already being served, and a second server would give two "
            "clerks the same review. To add a reviewer, stop that `linkqa review` and start it "
            "again with every name: the links that you gave out keep working."
        ) from None
    scratch = folder.private / "page"
    try:
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(mode=0o700)
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        lock.release()


def _server(app: FastAPI, address: Address) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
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
    return uvicorn.Server(config)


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
            f"Cannot listen on {address.host}, port {address.port}: {fault.strerror}. "
            "Choose another --port."
        ) from None
    # Without this, each response's body waits some 40 ms for its header to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
