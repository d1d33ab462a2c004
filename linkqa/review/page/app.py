"""The page's routes. Whatever a clerk typed travels in a request's body, which no proxy logs."""

import logging
from collections.abc import Callable
from dataclasses import asdict, replace
from importlib.resources import files
from pathlib import PurePath
from typing import Annotated

from fastapi import FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from linkqa.core.errors import InputError
from linkqa.review.page import submissions, views
from linkqa.review.page.advancing import Advancer
from linkqa.review.page.desk import Desk
from linkqa.review.page.guard import Access, Guard
from linkqa.review.page.refusals import RefusalError, WrongAnswerError
from linkqa.review.page.searches import Searches
from linkqa.review.typed_ids import UnknownPartnerError

_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_logger = logging.getLogger(__name__)

_Reply = views.Screen | views.Found | views.History | views.PairView | views.SearchView


def create_app(
    desk: Desk, searches: Searches, advancer: Advancer | None, access: Access
) -> FastAPI:
    """The web application that serves a `desk` to the reviewers whom `access` admits."""
    app = FastAPI(openapi_url=None)
    app.add_middleware(Guard, access=access)
    app.add_exception_handler(RequestValidationError, lambda *_: _refused(WrongAnswerError()))
    for file in files("linkqa.review.page").joinpath("static").iterdir():
        if media_type := _MEDIA_TYPES.get(PurePath(file.name).suffix):
            route = "/" + file.name.removesuffix("index.html")
            app.get(route)(_constant(file.read_bytes(), media_type))

    def staged(screen: views.Screen) -> views.Screen:
        coming = advancer and not screen.review and advancer.is_coming
        return replace(screen, stage="preparing") if coming else screen

    @app.get("/api/next")
    def next_review(request: Request, showing: str = "") -> Response:
        return _respond(request, lambda name: staged(desk.next(name, showing)))

    @app.post("/api/answer")
    def answer(request: Request, sent: submissions.Submission) -> Response:
        return _respond(
            request, lambda name: staged(submissions.submit(desk, searches, name, sent))
        )

    @app.post("/api/undo")
    def undo(request: Request, sent: submissions.Withdrawal) -> Response:
        review_id, confirmed = sent.review_id, sent.confirmed
        return _respond(request, lambda name: desk.undo(name, review_id, confirmed=confirmed))

    @app.get("/api/history")
    def history(request: Request, skip: Annotated[int, Query(ge=0)] = 0) -> Response:
        return _respond(request, lambda name: desk.history(name, skip))

    @app.post("/api/review")
    def earlier_review(request: Request, sent: submissions.AboutReview) -> Response:
        def view(reviewer: str) -> _Reply:
            task, snapshot = desk.task(reviewer, sent.review_id)
            return views.review_view(task, snapshot.cards_of(task))

        return _respond(request, view)

    @app.post("/api/search")
    def search(request: Request, sent: submissions.Words) -> Response:
        return _respond(request, lambda name: searches.by_text(name, sent.review_id, sent.text))

    @app.post("/api/more")
    def more(request: Request, sent: submissions.Listing) -> Response:
        asked = sent.review_id, sent.listed, sent.ticked
        return _respond(request, lambda name: searches.more(name, *asked))

    @app.post("/api/records")
    def records(request: Request, sent: submissions.Listing) -> Response:
        return _respond(request, lambda name: searches.by_ids(name, sent.review_id, sent.ticked))

    return app


def _constant(content: bytes, media_type: str) -> Callable[[], Response]:
    return lambda: Response(content, media_type=media_type)


def _respond(request: Request, action: Callable[[str], _Reply]) -> Response:
    try:
        return JSONResponse(asdict(action(request.state.reviewer)))
    except RefusalError as refusal:
        return _refused(refusal)
    except UnknownPartnerError as fault:
        return JSONResponse({"detail": f"Not found: {fault}"}, 404)
    except Exception as fault:
        # Other libraries' messages may quote a record, so only our own and the system's are shown.
        _logger.error(
            "A request failed: %s",
            fault if isinstance(fault, InputError | OSError) else type(fault).__name__,
        )
        return _refused(RefusalError())


def _refused(refusal: RefusalError) -> Response:
    return JSONResponse({"detail": refusal.detail}, refusal.status)
