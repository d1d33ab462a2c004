"""The draw rule, run from the manual's own text."""

import re
from pathlib import Path

_PAGE = (Path(__file__).parents[2] / "docs/strata.md").read_text("utf-8")
_RULE = {}
exec(re.search(r"```python\n(.*?)```", _PAGE, re.DOTALL)[1], _RULE)

murmur, digest = _RULE["murmur"], _RULE["digest"]
