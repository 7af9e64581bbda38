"""The figures of the columns' effects, laid out for two SVG templates.

matplotlib takes a twentieth of a second for each pair of axes, and there may be forty.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from jaxga.core.effects import Effect, Effects, Pair
from jaxga.report.labels import EMPTY, cell_labels, fitted, shown_classes
from jaxga.report.plots import PALETTE
from jaxga.report.text import display_width
from jaxga.report.words import number
from jaxga.tables.names import quote

WIDTH = 960
_PANEL, _LEFT, _RIGHT, _TOP, _BOTTOM = 240, 52, 230, 24, 124
_LETTER = 6.2
"""The width of a tick label's character."""
_EMPTY_ROOM = 46
_CELL = 50, 24


class Tick(NamedTuple):
    at: float
    label: str


@dataclass(frozen=True)
class Panel:
    title: str
    ticks: list[Tick]
    slanted: bool
    """Whether the ticks' labels are too wide to stand side by side."""
    lines: list[list[tuple[float, float, float]]]
    """For each output, the x, y and radius of each point."""
    joined: int
    """How many of the points, from the first, a line runs through."""


def outputs_of(effects: Effects, positive: str | None) -> dict[int, str]:
    return {0: ""} if effects.classes is None else shown_classes(effects.classes, positive)


def quantity(effects: Effects, classes: list[str], target: str | None) -> str:
    """What the effects are of."""
    if effects.classes is None:
        return f"predicted {quote(target) if target else 'value'}"
    kind = "probability" if effects.probabilities else "decision value"
    return f"{kind} of {quote(classes[0]) if len(classes) == 1 else 'each class'}"


def offset_each_other(effects: Effects) -> bool:
    """Whether some column moves the prediction far more than the prediction ever varies."""
    return effects.columns[0].strength > 2 * effects.spread


def are_slight(effects: Effects) -> bool:
    """Whether no column's effect comes near the spread of the predictions, even in a pair."""
    return not effects.pairs and effects.columns[0].strength < effects.spread / 20


def has_hidden_levels(effects: Effects) -> bool:
    return any(len(each.column.levels or ()) > len(each.points) for each in effects.columns)


def columns(effects: Effects, positive: str | None, target: str | None) -> dict[str, Any]:
    """A panel for each column. All have one vertical scale, so that they can be compared."""
    outputs = outputs_of(effects, positive)
    changes = np.hstack([effect.change[[*outputs]] for effect in effects.columns])
    span = (changes.min(), changes.max()) if changes.any() else (-1.0, 1.0)
    panels = [_panel(effect, [*outputs], span) for effect in effects.columns]
    legend = [fitted(name, 20) for name in outputs.values()] if len(outputs) > 1 else []
    across, placed, top = WIDTH // _PANEL, [], 52 if legend else 32
    for start in range(0, len(panels), across):
        row = panels[start : start + across]
        placed += [(at * _PANEL, top, panel) for at, panel in enumerate(row)]
        top += _BOTTOM + (102 if any(panel.slanted for panel in row) else 36)
    return {
        "size": (WIDTH, top),
        "box": (_LEFT, _RIGHT, _BOTTOM),
        "heading": fitted(f"Change in the {quantity(effects, [*outputs.values()], target)}", 100),
        "legend": legend,
        "colours": PALETTE,
        "levels": [
            Tick(_height(value, span), f"{value:+,.6g}" if value else "0")
            for value in _round_numbers(span, 5)
        ],
        "panels": placed,
    }


def _height(change: Any, span: tuple[float, float]) -> Any:
    return np.interp(change, span, (_BOTTOM - 6, _TOP + 4))


def _round_numbers(span: Any, most: int, whole: bool = False) -> list[float]:
    from matplotlib.ticker import MaxNLocator

    low, high = span
    locator = MaxNLocator(most, steps=[1, 2, 5, 10], integer=whole)
    values = np.asarray(locator.tick_values(low, high))
    values[np.abs(values) < 1e-9 * (high - low)] = 0
    return values[(values >= low) & (values <= high)].tolist()


def _panel(effect: Effect, outputs: list[int], span: tuple[float, float]) -> Panel:
    filled = int(np.count_nonzero(~np.isnan(effect.points)))
    if effect.column.levels is None and filled > 1:
        x, ticks = _number_axis(effect, filled)
        joined = filled
    else:
        x, ticks = _level_axis(effect, outputs[0])
        joined = 0
    radii = 1 + 5 * np.sqrt(effect.shares)
    lines = [list(zip(x, _height(effect.change[at], span), radii, strict=True)) for at in outputs]
    return Panel(fitted(effect.column.name, 30), ticks, _crowded(ticks), lines, joined)


def _number_axis(effect: Effect, filled: int) -> tuple[np.ndarray, list[Tick]]:
    """The empty cell has a place of its own, on the right."""
    points, has_empty = effect.points[:filled], filled < len(effect.points)
    span, right = points[[0, -1]], _RIGHT - (_EMPTY_ROOM + 14 if has_empty else 10)
    if filled <= 2:
        marks = points
    elif effect.column.is_date:
        marks = np.interp([0.15, 0.85], [0, 1], span)
    else:
        marks = np.array(_round_numbers(span, 4, whole=(points == points.round()).all()))
    x, at = (np.interp(each, span, (_LEFT + 10, right)) for each in (points, marks))
    ticks = [*map(Tick, at, cell_labels(effect.column, marks, 6))]
    if has_empty:
        ticks.append(Tick(_RIGHT - 14, EMPTY))
        x = np.append(x, ticks[-1].at)
    return x, ticks


def _level_axis(effect: Effect, output: int) -> tuple[np.ndarray, list[Tick]]:
    """From the lowest effect to the highest."""
    places = np.argsort(np.argsort(effect.change[output], kind="stable"))
    x = _LEFT + (places + 0.5) * (_RIGHT - _LEFT) / len(places)
    labels = [fitted(label, 18) for label in cell_labels(effect.column, effect.points, 6)]
    return x, sorted(map(Tick, x, labels))


def _crowded(ticks: list[Tick]) -> bool:
    widths = np.array([_LETTER * display_width(tick.label) for tick in ticks])
    return bool((np.diff([tick.at for tick in ticks]) < (widths[1:] + widths[:-1]) / 2).any())


def pairs(effects: Effects, positive: str | None, target: str | None) -> dict[str, Any]:
    """A shaded table for each pair, two abreast."""
    tables = [_table(pair, effects, positive, target) for pair in effects.pairs]
    height = max(table["height"] for table in tables)
    return {
        "size": (WIDTH, height * -(-len(tables) // 2)),
        "cell": _CELL,
        "colour": PALETTE[0],
        "tables": [(at % 2 * WIDTH // 2, at // 2 * height, own) for at, own in enumerate(tables)],
    }


def _table(
    pair: Pair, effects: Effects, positive: str | None, target: str | None
) -> dict[str, Any]:
    """Of the class that the interaction moves most. The second column rises up the page."""
    output, name = 0, ""
    if effects.classes is not None:
        output = int(pair.strength.argmax())
        if len(effects.classes) == 2:
            (output,) = outputs_of(effects, positive)
        name = str(effects.classes[output])
    values = pair.prediction[output, :, ::-1]
    low, high = np.nanmin(values), np.nanmax(values)
    across, up = (
        [fitted(label, 19) for label in cell_labels(column, points, 3)]
        for column, points in zip(pair.columns, pair.points, strict=True)
    )
    ticks = [Tick((at + 0.5) * _CELL[0], label) for at, label in enumerate(across)]
    bottom, below = len(up) * _CELL[1], 112 if _crowded(ticks) else 34
    return {
        "title": fitted(f"Mean {quantity(effects, [name], target)}", 60),
        "names": [fitted(column.name, 44) for column in pair.columns],
        "ticks": ticks,
        "slanted": _crowded(ticks),
        "rows": up[::-1],
        "bottom": bottom,
        "below": below,
        "height": bottom + below + 64,
        "cells": [
            (x, y, np.interp(value, (low, high), (0.03, 0.8)), _cell(value, high - low))
            for (x, y), value in np.ndenumerate(values)
            if not np.isnan(value)
        ],
    }


def _cell(value: float, span: float) -> str:
    text = number(value, scale=10 * span or 1.0)
    return text if len(text) <= 7 else f"{value:.3g}"
