"""Who may speak to the page.

Any web site that a clerk visits can make their browser send requests to this machine. So a request
must name one of our hosts, come from our own page, and bear a reviewer's token. The token travels
in a header that no browser adds by itself, and never in an address that a log would keep.
"""

from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from linkqa.review.page.links import Links

LOOPBACK = frozenset({"localhost", "127.0.0.1", "::1"})
LARGEST_REQUEST = 128 * 1024

_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "cache-control": "no-store",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cross-origin-resource-policy": "same-origin",
}


@dataclass(frozen=True)
class Access:
    """The reviewers' links, and the address that clerks use if it is not this machine's own."""

    links: Links
    public_url: str | None = None

    def knows_host(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname
        except ValueError:
            return False
        return name is not None and name in {*LOOPBACK, urlsplit(self.public_url or "").hostname}

    def knows_origin(self, origin: str, own: str) -> bool:
        public = urlsplit(self.public_url or own)
        return origin.lower() in (own.lower(), f"{public.scheme}://{public.netloc}".lower())


@dataclass(frozen=True)
class Guard:
    """Refuses a request before its body is read, and names its reviewer in the request's state."""

    app: ASGIApp
    access: Access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(scope)
        app = JSONResponse({"detail": refusal[1]}, refusal[0]) if refusal else self.app
        await app(scope, receive, send_guarded)

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        own = f"{scope['scheme']}://{host}"
        if not self.access.knows_host(host):
            return 403, "This page is not served under that host name. Start it with --url."
        if not self.access.knows_origin(headers.get("origin", own), own):
            return 403, "Requests from other sites are refused."
        if not scope["path"].startswith("/api/"):
            return None
        reviewer = self.access.links.reviewer(headers.get("authorization", ""))
        if reviewer is None:
            return 401, "This link is not valid. Open all of your link, or ask for a new one."
        if (
            "transfer-encoding" in headers
            or int(headers.get("content-length", 0)) > LARGEST_REQUEST
        ):
            return 413, f"A request must state its length, of at most {LARGEST_REQUEST:,} bytes."
        scope["state"] = {**scope.get("state", {}), "reviewer": reviewer}
        return None
