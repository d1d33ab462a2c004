"""The page's routes. An error's text is fixed here, so none can echo a record or a comment."""

import logging
from collections.abc import Callable
from dataclasses import asdict
from importlib.resources import files

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from linkqa.core.errors import InputError
from linkqa.review.page.desk import Desk, NotYoursError
from linkqa.review.page.guard import Access, Guard
from linkqa.review.page.submissions import Lookup, Submission, WrongAnswerError, look_up, submit
from linkqa.review.page.views import CandidateView, Screen
from linkqa.review.typed_ids import UnknownPartnerError

_FILES = {
    "/": ("index.html", "text/html"),
    "/review.css": ("review.css", "text/css"),
    "/review.js": ("review.js", "text/javascript"),
}
_UNSUITABLE = "That is not an answer to this review, so it was not saved."
_logger = logging.getLogger(__name__)


def create_app(desk: Desk, access: Access) -> FastAPI:
    """The web application that serves a `desk` to the reviewers whom `access` admits."""
    app = FastAPI(openapi_url=None)
    app.add_middleware(Guard, access=access)
    app.add_exception_handler(RequestValidationError, lambda *_: _refusal(422, _UNSUITABLE))
    for route, (name, media_type) in _FILES.items():
        app.get(route)(_file(name, media_type))

    @app.get("/api/next")
    def next_review(request: Request) -> Response:
        return _respond(lambda: desk.next(request.state.reviewer))

    @app.post("/api/answer")
    def answer(request: Request, sent: Submission) -> Response:
        return _respond(lambda: submit(desk, request.state.reviewer, sent))

    @app.post("/api/undo")
    def undo(request: Request) -> Response:
        return _respond(lambda: desk.undo(request.state.reviewer))

    @app.post("/api/record")
    def record(request: Request, sent: Lookup) -> Response:
        return _respond(lambda: look_up(desk, request.state.reviewer, sent))

    return app


def _file(name: str, media_type: str) -> Callable[[], Response]:
    content = files("linkqa.review.page").joinpath(name).read_bytes()
    return lambda: Response(content, media_type=media_type)


def _respond(action: Callable[[], Screen | CandidateView]) -> Response:
    try:
        return JSONResponse(asdict(action()))
    except NotYoursError:
        return _refusal(409, "Not saved: that review was answered or taken over meanwhile.")
    except WrongAnswerError:
        return _refusal(422, _UNSUITABLE)
    except UnknownPartnerError as fault:
        return _refusal(404, f"Not found: {fault}")
    except Exception as fault:
        # Other libraries' messages may quote a record, so only our own and the system's are shown.
        _logger.error(
            "A request failed: %s",
            fault if isinstance(fault, InputError | OSError) else type(fault).__name__,
        )
        return _refusal(500, "Nothing was saved. Tell whoever runs this page.")


def _refusal(status: int, detail: str) -> Response:
    return JSONResponse({"detail": detail}, status)
