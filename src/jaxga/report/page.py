"""A result as one HTML page that needs no network and no script."""

import math
from collections.abc import Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from jaxga.core.results import Evolution, Provenance, Ranking
from jaxga.paper.results import Reproduction
from jaxga.report import (
    answers,
    comparison,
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


def render(result: Result, roles: Sequence[str], table: str, figures: Figures) -> str:
    """`roles` are the lines that say what each column was taken for."""
    command = _COMMANDS[type(result)]
    return _TEMPLATES.get_template(f"{command}.html").render(
        command=command,
        result=result,
        roles=roles,
        table=table,
        image=figures,
        settings=_settings(result.provenance),
    )


def _settings(provenance: Provenance) -> dict[str, str]:
    """The options that have a value, and a line for each group of settings that they came to."""

    def show(value: Any) -> str:
        if isinstance(value, dict):
            return ", ".join(f"{k}={v}" for k, v in value.items() if v is not None)
        return ", ".join(map(str, value)) if isinstance(value, list) else str(value)

    groups = {k: v for k, v in provenance.settings.items() if isinstance(v, dict) and k != "costs"}
    options = {k: v for k, v in provenance.settings.items() if k not in (*groups, "checkpoint")}
    lines = {
        "options": options,
        **groups,
        "seed": provenance.seed,
        "device": provenance.device,
        "engine": provenance.engine and f"{provenance.engine} ({provenance.precision})",
        "models": f"{provenance.jobs_trained:,} trained, {provenance.jobs_reused:,} scores reused",
        "seconds": [f"{phase} {seconds:.1f}" for phase, seconds in provenance.seconds.items()],
        "versions": [f"{name} {version}" for name, version in provenance.versions.items()],
    }
    return {name.replace("_", " "): show(value) or "defaults" for name, value in lines.items()}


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
    comparison=comparison,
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
