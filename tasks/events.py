"""Events to which operators can attach Prefect automations. They carry counts and names only."""

from prefect.events import emit_event
from pydantic_core import to_jsonable_python

from linkqa.core.saved import Saved
from linkqa.study.model import Study

ROUND_ISSUED = "linkqa.round.issued"
REVIEW_OVERDUE = "linkqa.review.overdue"
GATE_NOT_PASSED = "linkqa.gate.not-passed"
RELEASE_COMPLETE = "linkqa.release.complete"
RELEASE_SIGNED_OFF = "linkqa.release.signed-off"


def announce(event: str, study: Study, payload: Saved, **more: object) -> None:
    """Emit an event about a release. `more` adds keys to its payload."""
    resource = {
        "prefect.resource.id": f"linkqa.release.{study.name}.{study.release}",
        "prefect.resource.name": f"{study.name} {study.release}",
        "linkqa.study": study.name,
        "linkqa.release": study.release,
    }
    emit_event(event, resource, payload=payload.as_json() | to_jsonable_python(more))
