"""A result as one HTML page that needs no network and no script."""

import math
from collections.abc import Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from jaxga.core.results import Evolution, Ranking
from jaxga.paper.results import Reproduction
from jaxga.report import (
    answers,
    class_plots,
    comparison,
    effect_plots,
    frames,
    headline,
    held_out_plots,
    plots,
    sizes,
    text,
    words,
)
from jaxga.report.document import Result
from jaxga.report.figures import Figures
from jaxga.report.final_model import model_lines
from jaxga.report.methods import methods

MOST_ROWS = 30
"""Longer lists are cut on the page. The files beside it hold them whole."""

_COMMANDS = {Evolution: "evolve", Ranking: "rank", Reproduction: "reproduce"}


def render(
    result: Result, roles: Sequence[str], target: str | None, table: str, figures: Figures
) -> str:
    """`roles` are the lines that say what each column was taken for."""
    command = _COMMANDS[type(result)]
    return _TEMPLATES.get_template(f"{command}.html").render(
        command=command,
        result=result,
        roles=roles,
        table=table,
        target=target,
        figures=figures,
    )


def _svg(name: str, layout: dict[str, Any]) -> str:
    return _TEMPLATES.get_template(f"{name}.svg").render(layout)


def _percent(value: float, full: float) -> int:
    """The length of a bar."""
    return round(100 * abs(value) / full) if math.isfinite(value) and 0 < full < math.inf else 0


_TEMPLATES = Environment(
    loader=PackageLoader("jaxga.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(number=words.number, count="{:,}".format, percent=_percent)
_TEMPLATES.globals.update(
    class_plots=class_plots,
    comparison=comparison,
    effect_plots=effect_plots,
    svg=_svg,
    frames=frames,
    headline=headline,
    plots=plots,
    text=text,
    answers=answers,
    held_out_plots=held_out_plots,
    sizes=sizes,
    words=words,
    methods=methods,
    model_lines=model_lines,
    most=MOST_ROWS,
)
