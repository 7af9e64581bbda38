"""The user's names and values, as the text of a figure."""

import unicodedata
from collections.abc import Sequence

import numpy as np

from jaxga.report.text import display_width
from jaxga.tables.dates import typed
from jaxga.tables.names import decimal, level, spell
from jaxga.tables.schema import Column

EMPTY = "(empty)"
MOST_CLASSES = 6


def fitted(name: object, width: int) -> str:
    """On one line, without what XML cannot hold. Long names often differ at the end, which stays.

    >>> fitted("a_rather_long_name_2", 12), fitted("温度温度温度", 9)
    ('a_rath…ame_2', '温度…温度')
    """
    text = "".join(
        "\ufffd" if unicodedata.category(each) in ("Cc", "Cs") or each in "\ufffe\uffff" else each
        for each in spell(name)
    )
    shown, kept = text, min(len(text), width)
    while display_width(shown) > width:
        kept -= 1
        shown = f"{text[: kept - kept // 2]}…{text[len(text) - kept // 2 :]}"
    return shown


def cell_labels(column: Column, points: Sequence[float] | np.ndarray, digits: int) -> list[str]:
    """Coded cells in the table's own terms. Numbers get more `digits` if those tell them apart."""
    filled = [point for point in points if not np.isnan(point)]
    if column.levels is not None:
        labels = [column.levels[int(code)] or EMPTY for code in filled]
    elif column.is_date:
        labels = _dates(np.array(filled))
    else:
        spellings = ([decimal(point, n) for point in filled] for n in range(digits, 18))
        labels = next(each for each in spellings if len({*each}) == len({*filled}))
    return labels + [EMPTY] * (len(points) - len(filled))


def _dates(seconds: np.ndarray) -> list[str]:
    times = np.datetime_as_string(typed(seconds), unit="s").tolist()
    days = [time.partition("T")[0] for time in times]
    return days if len({*days}) == len(days) else [time.replace("T", " ") for time in times]


def shown_classes(classes: Sequence[object], positive: str | None) -> dict[int, str]:
    """By position: of two classes, the positive or else the second; of more, the first few."""
    names = dict(enumerate(map(level, classes[:MOST_CLASSES])))
    if len(classes) != 2:
        return names
    code = 0 if str(classes[0]) == positive else 1
    return {code: names[code]}
