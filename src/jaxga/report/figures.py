"""Figures as SVG: for the page, and each as a file of its own."""

import base64
import io
import warnings
from collections.abc import Callable
from typing import Any

from jaxga.report.plots import panel

_TEXT_AS_TEXT: Any = {"svg.fonttype": "none", "text.parse_math": False, "text.usetex": False}


class Figures:
    """Draws what a page asks for, and keeps each figure."""

    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}

    def plot(self, name: str, draw: Callable[..., None], *data: Any) -> str:
        """The address of a matplotlib plot."""
        from matplotlib import rc_context

        svg, blank = io.StringIO(), dict.fromkeys(("Creator", "Date", "Format", "Type"))
        with rc_context(_TEXT_AS_TEXT), warnings.catch_warnings():
            # The viewer's fonts draw the text. matplotlib's only measure it.
            warnings.filterwarnings("ignore", r"Glyph \d+|Matplotlib currently does not support")
            panel(draw, *data, wide=name == "curve").savefig(svg, format="svg", metadata=blank)
        return self.keep(name, svg.getvalue())

    def keep(self, name: str, svg: str) -> str:
        """The address of an image. As images, figures cannot share ids or styles."""
        self.files[f"figure-{name}.svg"] = image = svg.encode()
        return "data:image/svg+xml;base64," + base64.b64encode(image).decode()
