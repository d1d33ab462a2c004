"""What a finished release kept for the next."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from linkqa.core.pairs import Side
from linkqa.frame.model import FRAME, read_frame
from linkqa.predictors.explain import decided_pairs, fitted_under
from linkqa.predictors.model import ErrorModel
from linkqa.predictors.rates import observed_rates
from linkqa.release.folder import PREDICTORS, RESULTS, SAMPLE, Folder, numbered, read_json
from linkqa.release.integrity import is_as_logged
from linkqa.release.log import read_log
from linkqa.study.model import Study


@dataclass(frozen=True)
class EarlierRelease:
    """The latest revision of a complete release, and the frame that it was drawn from."""

    name: str
    revision_dir: Path
    frame_dir: Path

    @cached_property
    def pairs(self) -> pd.DataFrame:
        return decided_pairs(pd.read_parquet(self.revision_dir / SAMPLE))

    def rates(self) -> dict[str, float]:
        return observed_rates(read_frame(self.frame_dir).strata, self.pairs)

    def models(self, study: Study) -> dict[Side, ErrorModel]:
        """The kept models, unless the study has since changed a setting that they depend on."""
        saved = read_json(self.revision_dir / PREDICTORS)
        if saved["fitted_under"] != fitted_under(study):
            return {}
        return {side: ErrorModel.from_dict(model) for side, model in saved["models"].items()}


def open_earlier(root: Path) -> EarlierRelease | None:
    """None if a file that is needed has been changed or removed, as a retention rule may demand."""
    folder = Folder(root)
    if not is_as_logged(folder, RESULTS):
        return None
    log = read_log(folder)
    revision, frame = numbered("revisions", len(log.state.revisions)), log.state.frame_name
    needed = (f"{revision}/{SAMPLE}", f"{revision}/{PREDICTORS}", f"{frame}/{FRAME}")
    if not is_as_logged(folder, *needed):
        return None
    return EarlierRelease(root.name, folder / revision, folder / frame)
