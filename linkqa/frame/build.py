"""The stages that pass over all pairs, in a row."""

from pathlib import Path

from linkqa.frame.cut_off import cut_off
from linkqa.frame.draw import draw
from linkqa.frame.ingest import ingest
from linkqa.frame.model import DRAW_VERSION, Frame
from linkqa.frame.risk import Risk
from linkqa.frame.session import open_session
from linkqa.frame.stratify import stratify
from linkqa.frame.validate import validate
from linkqa.study.model import Study


def build_frame(
    study: Study,
    scratch: Path,
    out: Path,
    *,
    seed: int,
    depth: int,
    risk: Risk | None = None,
    draw_version: int = DRAW_VERSION,
    first_frame: Frame | None = None,
) -> Frame:
    """Check a study's inputs, and write its frame in `out`.

    To draw a release again, give its frame as `first_frame`.
    """
    with open_session(study, scratch) as session:
        session.draw_version = draw_version
        session.first_frame = first_frame
        ingest(session)
        validate(session)
        cut_off(session)
        stratify(session, seed, risk)
        return draw(session, seed, depth, out)
