"""Figures as SVG: for the page, and each as a file of its own."""

import base64
import io
from collections.abc import Callable
from typing import Any

from jaxga.report.plots import panel


class Figures:
    """Draws what a page asks for, and keeps those figures that have a name."""

    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}

    def __call__(self, name: str | None, draw: Callable[..., None], *data: Any) -> str:
        """The address of an image. As images, plots cannot share ids or styles."""
        svg, blank = io.BytesIO(), dict.fromkeys(("Creator", "Date", "Format", "Type"))
        panel(draw, *data, wide=name == "curve").savefig(svg, format="svg", metadata=blank)
        if name:
            self.files[f"figure-{name}.svg"] = svg.getvalue()
        return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
