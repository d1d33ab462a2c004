"""A run looks records up many times, and parses a text file of them only once."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

from linkqa.frame.engine.database import private_folder
from linkqa.frame.reading.files import KEPT_COPIES
from linkqa.study.model import Study


@contextmanager
def keeping_copies(study: Study, scratch: Path) -> Iterator[None]:
    """Keep the parsed records until the block ends, under `scratch` or the study's own folder."""
    with ExitStack() as made:
        folder = private_folder(study.resources.spill or scratch)
        token = KEPT_COPIES.set(cache(lambda: made.enter_context(folder)))
        try:
            yield
        finally:
            KEPT_COPIES.reset(token)
