"""Names and labels as people type them: case, padding and a closing full stop do not count."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal

from jaxga.errors import JaxgaError


def spell(value: object) -> str:
    """A cell as text, without padding. Whole numbers have no decimal point."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        return str(int(value))
    return unicodedata.normalize("NFC", " ".join(str(value).replace("\0", "").split()))


def level(value: object) -> str:
    """A cell as the name of a level. Text stays as it is."""
    return str(value) if isinstance(value, str) else spell(value)


def normalise(value: object, *, case: bool = False) -> str:
    """What two spellings of one name or label have in common, with their `case` or without."""
    text = unicodedata.normalize("NFKC", spell(value))
    text = text if case else text.casefold()
    return text.removesuffix(".") if text[-2:-1].isalpha() else text


def is_genotype(text: str) -> bool:
    """Whether normalised text is pairs of one letter, as in Aa or AaBb, where case is the point."""
    return bool(re.fullmatch(r"(?:([a-z])[/|]?\1)+", text))


def quote(value: object) -> str:
    """A name or cell for a one-line message."""
    text = spell(value)
    return repr(text if len(text) <= 40 else text[:39] + "…")


def listing(items: Sequence[object], most: int = 5) -> str:
    """The first few items, and how many more there are."""
    shown = ", ".join(map(quote, items[:most]))
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def decimal(value: float, digits: int = 6) -> str:
    """So many significant digits, with an exponent only where the zeros could not be counted."""
    text = f"{value:.{digits}g}"
    return f"{Decimal(text):f}" if 1e-12 < abs(value) < 1e15 else text


def count(number: int, noun: str) -> str:
    """'1 row' or '1,200 rows'."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def distinct(names: Iterable[str]) -> list[str]:
    """Number the repeats: a, a, a become a, a_2, a_3."""
    result = list(names)
    taken, copies = set(result), dict[str, int]()
    for position, name in enumerate(result):
        if name in copies:
            while result[position] in taken:
                copies[name] += 1
                result[position] = f"{name}_{copies[name]}"
            taken.add(result[position])
        copies.setdefault(name, 1)
    return result


def find_column(names: Sequence[str], wanted: str, option: str) -> int:
    """The position of `wanted` in `names`. `option` says in an error who asked for it."""
    return find_columns(names, [wanted], option)[0]


def find_columns(names: Sequence[str], wanted: Iterable[str], option: str) -> list[int]:
    """`find_column` for many names at once."""
    exact = {name: position for position, name in enumerate(names)}
    loose: dict[str, list[str]] = {}
    for name in names:
        loose.setdefault(normalise(name), []).append(name)

    def find(name: str) -> int:
        matches = [name] if name in exact else loose.get(normalise(name), [])
        if len(matches) == 1:
            return exact[matches[0]]
        if matches:
            raise JaxgaError(f"{option}: {quote(name)} fits {listing(matches)}. Spell it exactly.")
        close = difflib.get_close_matches(normalise(name), loose, n=1)
        hint = (
            f"Did you mean {quote(loose[close[0]][0])}?"
            if close
            else f"The columns are {listing(names, 12)}."
        )
        raise JaxgaError(f"{option}: there is no column {quote(name)}. {hint}")

    return [find(name) for name in wanted]
