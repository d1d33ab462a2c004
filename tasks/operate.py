"""Tasks that log an operator's decision. Each returns a sentence that says what was done."""

from linkqa.lifecycle import operate
from linkqa.release.session import Release
from linkqa.tasks import events
from linkqa.tasks.markdown import show, table
from linkqa.tasks.step import step


@step
def raise_budget(release: Release, *, budget: int, name: str, note: str) -> str:
    """Log a larger budget."""
    operate.raise_budget(release, budget=budget, name=name, note=note)
    return f"The budget is now {budget:,} pairs."


@step
def close(release: Release, *, whole_release: bool, name: str, note: str) -> str:
    """Log that the outstanding reviews are no longer awaited."""
    operate.close(release, whole_release=whole_release, name=name, note=note)
    return f"The {'release' if whole_release else 'round'} is closed."


@step
def sign_off(release: Release, *, name: str, note: str, read: int | None) -> str:
    """Seal the latest revision, and give Prefect its digest to hold outside the folder."""
    seal = operate.sign_off(release, name=name, note=note, read=read)
    revision, digest = seal["revision"], seal["manifest_sha256"]
    rows = [(key.replace("_", " "), value) for key, value in seal.items()]
    show(release.given, "Sign-off", table(("Seal", ""), rows))
    payload = {"revision": revision, "manifest_sha256": digest}
    events.announce(events.RELEASE_SIGNED_OFF, release.given, payload)
    return f"Revision {revision} is signed off. Its manifest's SHA-256 is {digest}"
