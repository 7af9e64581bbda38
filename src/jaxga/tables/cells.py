"""What the text of a cell means: nothing, a number, or a word."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import nan

MISSING = frozenset({"", "?", "na", "n/a", "#n/a", "<na>", "nan", "null"})
"""Empty cells in any column, in lower case."""
NO_NUMBER = MISSING | {"-", "--", "–", "—", ".", "none", "n.a."}
"""Empty cells among numbers. Among words, 'none' or '-' is a level like any other."""
TRUTH = {"false": False, "true": True}

_NUMBER = {
    mark: re.compile(
        r"(?P<bracket>\()?(?P<sign>[+-]?)(?:(?P<coin>[$€£¥]) ?(?P<late_sign>[+-]?))?(?P<digits>"
        rf"(?:(?:\d+|[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:e[+-]?\d+)?|inf(?:inity)?$)"
        r"(?P<unit> ?[%$€£¥]| ?°[CF]?| [^\W\d][\w/]{0,7})?(?P<end>(?(bracket)\)|-?))",
        re.IGNORECASE,
    )
    for mark, thousands in (".,", ",.")
}
_PLAIN = {".": str.maketrans("", "", ", '’"), ",": str.maketrans(",", ".", ". '’")}
_LIKE_NA = {"NA": "[A-Z]{2,5}", "Na": "[A-Z][a-z]?", "na": "[a-z]{2}"}


@dataclass(frozen=True)
class Notation:
    """How a column's numbers are written."""

    decimal: str = "."
    """Nothing, where no number showed a mark."""
    thousands: str = ""
    """A point or a comma, if one parted the thousands."""
    unit: str = ""


def quantity(text: str, decimal: str = ".") -> tuple[float, str] | None:
    """The number that a stripped cell spells with this decimal mark, and its unit; or None."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-")
    if not (match := _NUMBER[decimal].fullmatch(text)):
        return None
    _, sign, coin, late_sign, digits, unit, end = match.groups("")
    size = float(digits.translate(_PLAIN[decimal]))
    return -size if end or "-" in sign + late_sign else size, coin + unit.strip()


def to_numbers(cells: Sequence[str], decimal: str = ".") -> list[float | None]:
    """NaN for an empty cell, and None for a word. A unit counts if every number has that one."""
    found = [quantity(cell, decimal) for cell in cells]
    shared = len({pair[1] for pair in found if pair}) == 1
    return [
        pair[0] if pair and (shared or not pair[1]) else nan if cell.lower() in NO_NUMBER else None
        for cell, pair in zip(cells, found, strict=True)
    ]


def is_number(text: str) -> bool:
    """Whether a cell is a number with either decimal mark, with or without a unit."""
    return bool(quantity(text) or quantity(text, ","))


def is_word(text: str) -> bool:
    """Whether a cell is neither empty nor a number."""
    return text.lower() not in NO_NUMBER and not is_number(text)


def empty_words(cells: Sequence[str]) -> set[str]:
    """The cells of a text column that are empty. Beside codes like it, such as EU, NA is not."""
    empty = {cell for cell in cells if cell.lower() in MISSING}
    for cell in empty & _LIKE_NA.keys():
        words = [word for word in cells if word not in empty]
        alike = sum(bool(re.fullmatch(_LIKE_NA[cell], word)) for word in words)
        if 2 * alike >= len(words) > 0 and not {"yes", "true", "false"} & {*map(str.lower, words)}:
            empty.remove(cell)
    return empty


def decimal_mark(cells: Iterable[str], default: str | None) -> str | None:
    """The one decimal mark that these cells prove: '1,5' proves a comma, and '1,500' nothing.

    Otherwise the default. A default point is in doubt, and so None, where a number has a comma.
    """
    marks, comma = set[str](), False
    for cell in cells:
        if "." in cell or "," in cell:
            fits = [mark for mark in ".," if quantity(cell, mark)]
            marks.update(fits if len(fits) == 1 else ())
            comma |= bool(fits) and "," in cell
    return marks.pop() if len(marks) == 1 else None if comma else default
