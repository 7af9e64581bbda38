"""Stray spellings of a level in text that people typed, and the lines that report them."""

from collections.abc import Mapping

import pandas as pd

from jaxga.tables.columns import Cells
from jaxga.tables.names import is_genotype, normalise, quote

_MOST_LISTED = 20


def find_strays(column: pd.Series) -> dict[str, str]:
    """Each stray spelling in a column, with the commonest spelling of its level."""
    found = Cells.of(column)
    rows = dict(zip(found.values, found.counts().tolist(), strict=True))
    words: dict[str, list[str]] = {}
    for label in () if found.literal else found.labels():
        if isinstance(label, str):
            words.setdefault(normalise(label), []).append(label)
    strays = {}
    for key, texts in words.items():
        if len(texts) == 1:
            continue
        usual, *others = sorted(texts, key=lambda text: (-rows[text], text))
        # Case carries meaning in codes such as hId or mW, and where nothing else differs.
        word = (len(key) > 2 or key == "no") and not any(map(str.isdigit, key))
        word &= sum(rows[text] for text in texts) < len(column)
        for text in others:
            retyped = word and _has_plain_case(text) and _has_plain_case(usual)
            rare = rows[text] < rows[usual] and rows[text] <= max(1, rows[usual] / 4)
            same_case = normalise(text, case=True) == normalise(usual, case=True)
            if same_case or ((retyped or rare) and not is_genotype(key)):
                strays[text] = usual
    return strays


def merge_notes(merged: Mapping[str, Mapping[str, str]]) -> list[str]:
    """A line for each column in which spellings were merged."""
    lines = []
    for name, strays in merged.items():
        pairs = [f"{text!r} as {usual!r}" for text, usual in strays.items()]
        more = f" and {len(pairs) - _MOST_LISTED:,} more" * (len(pairs) > _MOST_LISTED)
        lines += [f"In {quote(name)}, read {', '.join(pairs[:_MOST_LISTED])}{more}."] * bool(pairs)
    return lines


def _has_plain_case(text: str) -> bool:
    return text in (text.lower(), text.upper(), text.title(), text.capitalize())
