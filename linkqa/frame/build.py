"""The one pass over all pairs: ingest, validate, cut off, stratify and draw."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pandas as pd

from linkqa.frame.drawing.clusters import keeps_clusters, write_clusters
from linkqa.frame.drawing.draw import draw
from linkqa.frame.drawing.last_step import keep_last_step
from linkqa.frame.drawing.link_rates import who_is_missed
from linkqa.frame.drawing.search import draw_records, searched_file
from linkqa.frame.engine.database import plain_failures
from linkqa.frame.engine.spark import Cluster
from linkqa.frame.inputs.session import LINKS_SQL, Session, open_session
from linkqa.frame.inputs.sources import PAIR_ROLES
from linkqa.frame.intake.ingest import ingest
from linkqa.frame.intake.validate import validate
from linkqa.frame.known.labels import join_labels
from linkqa.frame.known.settled import settle
from linkqa.frame.known.truth import true_errors
from linkqa.frame.model import DRAW_VERSION, FRAME, PLAN, WHO_IS_MISSED, Frame, Labels, TrueErrors
from linkqa.frame.records import present_fields
from linkqa.frame.strata.cut_off import cut_off
from linkqa.frame.strata.stratify import Stratification, stratify
from linkqa.predictors.prior import Prior
from linkqa.results.inputs import CheckedInputs, CutOffSize, InputRows
from linkqa.sampling.rates import with_supplied_rates
from linkqa.study.model import Study

_SOME_LINKS = 50_000


class FrameBuilder:
    """The stages of the pass. Call each in turn; `stratify` and `draw` may be repeated.

    Attributes:
        study: The study whose inputs are read.
        checked: What `validate` found.
    """

    checked: CheckedInputs
    _stratified: Stratification
    _prior: Prior

    def __init__(self, session: Session) -> None:
        self._session, self.study = session, session.study

    def ingest(self) -> dict[str, InputRows]:
        """Open every input, and give the file and the rows of each by its role."""
        with plain_failures(self._session.scratch):
            return ingest(self._session)

    def validate(self) -> CheckedInputs:
        """Check every row against its data contract, and tell the links from the non-links.

        Raises:
            InputError: An input breaks its contract, or its ids lead to the wrong records.
        """
        with plain_failures(self._session.scratch):
            self.checked = validate(self._session)
        return self.checked

    def cut_off(self) -> CutOffSize:
        """Set apart the non-links that are never sampled, and read what settles any pair."""
        with plain_failures(self._session.scratch):
            size = cut_off(self._session)
            self._session.known = settle(self._session)
        return size

    def columns(self) -> set[str]:
        """The columns that a model of error can use. They are known after the cut-off."""
        return set(self._session.connection.table("frame.placed_pairs").columns)

    def present_fields(self, pairs: pd.DataFrame, earlier: Frame) -> pd.DataFrame:
        """As `pair_fields`, for an `earlier` frame's pairs as these inputs now have them."""
        with plain_failures(self._session.scratch):
            return present_fields(self._session, pairs, earlier)

    def join_labels(self, labels: pd.DataFrame, name: str) -> Labels:
        """Find labelled pairs among the study's, between the cut-off and `stratify`.

        Args:
            labels: What `read_splink_labels` gives.
            name: The name of their file, for messages.

        Returns:
            The pairs with their scores, covariates, `side`, `error` and `sampling_weight`.
        """
        with plain_failures(self._session.scratch):
            return join_labels(self._session, labels, name)

    def stratify(self, seed: int, prior: Prior | None = None) -> None:
        """Put every pair outside the cut-off in a stratum.

        Args:
            seed: It decides the order within each stratum, and any twins, but not the bands.
            prior: Its models may split the strata, and it gives them their prior rates.
        """
        self._prior = prior or Prior()
        session = self._session
        session.rotation = self._prior.rotation
        can_search = self.study.inputs.left is not None and not keeps_clusters(session)
        searched = searched_file(session) if can_search else None
        with plain_failures(session.scratch):
            self._stratified = stratify(session, seed, self._prior.splitting, searched)

    def draw(
        self, out: Path | None, *, depth: int, search_depth: int = 0, link_rates: bool = True
    ) -> Frame:
        """Draw the reserves, and write all that a release needs of its inputs.

        Args:
            out: The frame's folder. With None, its tables last only as long as the builder.
            depth: How many pairs of each stratum are kept in reserve.
            search_depth: The same for each stratum of records. With 0 there is no search.
            link_rates: Whether to count the linked records and keep the linker's last step, which
                only a report needs.

        Returns:
            The frame, as `read_frame(out)` would give it.
        """
        session, stratified = self._session, self._stratified
        out = out or session.scratch / "frame"
        with plain_failures(session.scratch):
            frame = draw(session, stratified, self.checked, depth, out)
            strata = self._prior.with_rates(frame.strata, frame.reserve)
            strata = with_supplied_rates(self.study.design, strata)
            frame = frame.model_copy(update={"strata": strata})
            if keeps_clusters(session) and (link_rates or search_depth):
                sizes = write_clusters(session, searched_file(session), stratified.seed, out)
                frame = frame.model_copy(update={"clusters": sizes})
            if link_rates:
                last_step = keep_last_step(session, stratified, frame)
                frame = frame.model_copy(update={"last_step": last_step})
            frame.save(out / FRAME)
            if link_rates:
                who_is_missed(session).save(out / WHO_IS_MISSED)
            # A simulation needs the strata of a search that covers faint pairs.
            if frame.records and (search_depth or any(one.faint for one in strata)):
                draw_records(session, frame, stratified, search_depth).save(out / PLAN)
        return frame

    def some_links(self) -> pd.DataFrame:
        """The identity and `weight` of every link, or of a uniform sample where they are many."""
        one_in = self._session.decision.links // _SOME_LINKS + 1
        with plain_failures(self._session.scratch):
            return self._session.table(f"{LINKS_SQL} WHERE hash(key_l, key_r) % {one_in} = 0")

    def true_errors(self, truth: Path) -> TrueErrors:
        """Count the errors in each stratum, by a table of true pairs."""
        return true_errors(self._session, self._stratified, truth)

    def progress(self) -> float | None:
        """The fraction of the running pass that is done, if known. Any thread may ask."""
        return self._session.progress()


@contextmanager
def open_builder(
    study: Study, scratch: Path, *, first: Frame | None = None, draw_version: int = DRAW_VERSION
) -> Iterator[FrameBuilder]:
    """Begin a pass over a study's pairs.

    Args:
        study: The study.
        scratch: The folder under which temporary files are kept, unless the study names another.
        first: To draw a release again, its frame. What that made of the inputs still stands.
        draw_version: The draw rule, where there is no `first` frame to keep that of.

    Yields:
        The builder, on which no stage has run. Its temporary files go when the block ends.
    """
    with open_session(study, scratch, first, draw_version) as session, ExitStack() as cluster:
        if master := study.resources.spark:
            pairs = [path for role, path in study.inputs.files().items() if role in PAIR_ROLES]
            session.workers = cluster.enter_context(
                closing(Cluster(session.scratch, master, pairs))
            )
        yield FrameBuilder(session)
