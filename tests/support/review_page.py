"""The clerks' page, served on a free port of this machine for the length of a block."""

import threading
from contextlib import contextmanager

import httpx

from linkqa.review.page.server import Address, open_page


@contextmanager
def serving(study, *reviewers, address=None, advance=None):
    """Each reviewer's link."""
    page = open_page(study, reviewers, address or Address(), advance)
    thread = threading.Thread(target=page.run)
    thread.start()
    try:
        yield page.links
    finally:
        page.stop()
        thread.join()


def client(link):
    """What the page's script does with a link: it sends the token with each request."""
    url, token = link.split("#")
    headers = {"Authorization": f"Bearer {token}"}
    # The page is plain HTTP here, and loading the certificate store is slow.
    plain = {"trust_env": False, "verify": False}
    # A kept connection may be closed just as it is used.
    limits = httpx.Limits(max_keepalive_connections=0)
    return httpx.Client(base_url=f"{url}api/", headers=headers, timeout=120, limits=limits, **plain)
