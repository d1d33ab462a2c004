"""Prefect for a command: the user's own server if one is configured, or else an embedded one."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from urllib.parse import urlsplit

from linkqa.core.errors import InputError
from linkqa.core.proxies import EVERY_HOST, LOOPBACK, bypass_proxy


@contextmanager
def prefect_server(meanwhile: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Let flows run within the block. `meanwhile` is work to do while a server starts."""
    # Tasks tell the terminal of their progress themselves, and Prefect's log still has it all.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    from prefect import get_client
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker
    from prefect.settings import get_current_settings

    from linkqa.flows.server import embedded_server

    settings = get_current_settings()
    if not settings.api.url or urlsplit(settings.api.url).hostname in LOOPBACK:
        bypass_proxy(EVERY_HOST)
    if settings.api.url:
        if get_client(sync_client=True).api_healthcheck() is not None:
            raise InputError(
                "No Prefect server answers at PREFECT_API_URL. Start it, or unset that setting "
                "to use the embedded server."
            )
        yield
        return
    logging.getLogger("linkqa").info("Starting Prefect's embedded server")

    def load() -> None:
        from linkqa.tables.contracts import OTHER_ENGINES, load_judge

        import_module("linkqa.flows.advance")
        load_judge(without=OTHER_ENGINES)
        meanwhile()

    with embedded_server(load):
        try:
            yield
        finally:
            APILogWorker.drain_all(timeout=10)
            EventsWorker.drain_all(timeout=10)
