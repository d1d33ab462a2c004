"""Study files that linkqa writes for itself."""

import os
from pathlib import Path

import yaml
from pydantic_core import to_jsonable_python

from linkqa.study.model import Study


def write_study(study: Study, path: Path, header: str) -> None:
    """Save a study for the commands. Paths within its folder are relative, so that it can move."""
    stated = study.model_dump(by_alias=True, exclude_unset=True)
    stated["workspace"] = os.path.relpath(study.workspace, path.parent)
    for role, file in study.inputs.files().items():
        if file.is_relative_to(path.parent):
            stated["inputs"][role] = file.relative_to(path.parent)
    text = yaml.safe_dump(to_jsonable_python(stated), sort_keys=False, allow_unicode=True)
    path.write_text(header + text, encoding="utf-8")
