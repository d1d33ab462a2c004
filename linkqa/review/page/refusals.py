"""Why the page refuses a request. Each text is fixed here, so none can echo a record."""


class RefusalError(Exception):
    """A request that changed nothing: its HTTP `status`, and a `detail` for the clerk."""

    status = 500
    detail = "Nothing was saved. Tell whoever runs this page."


class NotYoursError(RefusalError):
    status = 409
    detail = "Not saved: that review was answered, closed or taken over meanwhile."


class AnsweredError(RefusalError):
    status = 409
    detail = "Not saved: you have already given that review another verdict. Change it in History."


class WrongAnswerError(RefusalError):
    status = 422
    detail = "That is not an answer to this review, so it was not saved."


class NotReadyError(RefusalError):
    status = 425
    detail = "The records are still being made ready for searching."


class FinishedError(RefusalError):
    """The page puts this question to the clerk, and sends the request again if they agree."""

    status = 428

    def __init__(self, *, signed: bool) -> None:
        self.detail = (
            "This release is signed off. A change makes a new revision of its results, which "
            "someone must read and sign again."
            if signed
            else "This release is finished. A change makes a new revision of its results."
        )
