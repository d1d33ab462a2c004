"""Figures as data URIs, so that a page needs no other file. A figure's bytes never vary."""

import base64
import io
import warnings
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure


def png_data_uri(figure: Figure) -> str:
    """For Markdown, where SVG may not be shown."""
    return _data_uri(figure, "image/png", format="png", dpi=110, metadata={"Software": None})


def svg_data_uri(figure: Figure) -> str:
    """For the report. It prints sharply, and the browser's fonts draw labels in any script."""
    metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    with rc_context({"svg.hashsalt": "linkqa", "svg.fonttype": "none"}):
        return _data_uri(figure, "image/svg+xml", format="svg", metadata=metadata)


def _data_uri(figure: Figure, media_type: str, **options: Any) -> str:
    content = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="Glyph .* missing from font")
        warnings.filterwarnings("ignore", message="Matplotlib currently does not support")
        figure.savefig(content, **options)
    return f"data:{media_type};base64,{base64.b64encode(content.getvalue()).decode()}"
