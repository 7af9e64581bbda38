"""What the text of one cell means: nothing, a number, or a word."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

MISSING = frozenset({"", "?", "na", "n/a", "#n/a", "<na>", "nan", "null"})
"""Empty cells in any column, in lower case."""
NO_NUMBER = MISSING | {"-", "--", "–", "—", ".", "none", "n.a."}
"""Empty cells among numbers. Among words, 'none' or '-' is a level like any other."""
TRUTH = {"false": 0.0, "true": 1.0}

_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:e[+-]?\d+)?|[+-]?inf(?:inity)?",
        re.IGNORECASE,
    )
    for mark, thousands in (".,", ",.")
}
_PLAIN = {
    ".": str.maketrans("", "", ", '’"),
    ",": str.maketrans(",", ".", ". '’"),
}
_NEGATIVE = re.compile(r"\(([\d.,' ]+)\)|([\d.,]+)-")
_UNIT = re.compile(r"(-?)([$€£¥]?) ?([-+]?[\d.,' ]*\d)( ?[%$€£¥]| ?°[CF]?| [^\W\d][\w/]{0,7})?")


def to_number(text: str, decimal: str = ".") -> float | None:
    """The number that a stripped cell spells with this decimal mark, or None."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-")
    if text.endswith((")", "-")) and (negative := _NEGATIVE.fullmatch(text)):
        text = "-" + (negative[1] or negative[2])
    return float(text.translate(_PLAIN[decimal])) if _NUMBER[decimal].fullmatch(text) else None


def is_number(text: str) -> bool:
    """Whether a cell is a number with either decimal mark, with or without a unit."""
    text = without_unit([text])[0]
    return to_number(text) is not None or to_number(text, ",") is not None


def is_word(text: str) -> bool:
    """Whether a cell is neither empty nor a number."""
    return text.lower() not in NO_NUMBER and not is_number(text)


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks that these cells prove: '1,5' proves a comma, '1,500' proves nothing."""
    marks = set()
    for cell in cells:
        if "." in cell or "," in cell:
            fits = [mark for mark in ".," if to_number(cell, mark) is not None]
            if len(fits) == 1:
                marks.add(fits[0])
    return marks


def usual_decimal(cells: Sequence[str], default: str | None) -> str | None:
    """The one decimal mark that a sample proves; else the default, unless a number has a comma."""
    marks = decimal_marks(cells)
    if len(marks) == 1:
        return marks.pop()
    return None if any("," in cell and is_number(cell) for cell in cells) else default


def without_unit(cells: Sequence[str]) -> Sequence[str]:
    """The cells less their unit, where all have the same one: '$5', '5%' or '5 kg'."""
    units, bare = set(), []
    for cell in cells:
        if match := _UNIT.fullmatch(cell):
            units.add((match[2], (match[4] or "").strip()))
            bare.append(match[1] + match[3])
        elif cell.lower() in NO_NUMBER:
            bare.append(cell)
        else:
            return cells
    return bare if len(units) == 1 else cells
