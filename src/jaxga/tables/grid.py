"""Cells as a reader found them, tidied into a data frame."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from jaxga.errors import JaxgaError
from jaxga.tables import cells
from jaxga.tables.names import count, distinct, normalise, quote, spell

_TOTALS = {"total", "totals", "grand total", "sum", "average", "mean"}


@dataclass(frozen=True)
class Grid:
    """The rows under the header. A column that is not plainly numeric is still text."""

    columns: list[pa.ChunkedArray]
    header: list[str] | None
    lines: np.ndarray
    """Each row's number in the file."""
    notes: tuple[str, ...] = ()
    decimal: str | None = "."
    """The decimal mark of a column that does not prove its own; None where that is open."""


def to_frame(grid: Grid, decimal: str | None) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """The data of a grid, and notes on what was skipped. `decimal` is the user's choice."""
    grid = _without_filler(grid)
    if not len(grid.lines):
        raise JaxgaError("The table has no rows of data.")
    header = grid.header or [""] * len(grid.columns)
    blank = "unnamed" if grid.header else "column"
    kept = [at for at, c in enumerate(grid.columns) if header[at] or c.null_count < len(c)]
    names = distinct(header[at] or f"{blank}{at + 1}" for at in kept)
    columns = [grid.columns[at] for at in kept]

    texts = {}
    for at, column in enumerate(columns):
        if pa.types.is_string(column.type) and (decimal or grid.decimal) == ".":
            with suppress(pa.ArrowInvalid):  # numbers, now that a repeated header is gone
                column[:20].cast(pa.float64())
                columns[at] = _narrow(column.cast(pa.float64()), column)
        if pa.types.is_string(columns[at].type):
            unique = column.unique().drop_null()
            texts[at] = unique, [cell.strip() for cell in unique.to_pylist()]
    bare = {at: cells.without_unit(words) for at, (_, words) in texts.items()}
    proofs = {at: cells.decimal_marks(words) for at, words in bare.items()}
    proved = set().union(*proofs.values())
    usual = grid.decimal or (proved.pop() if len(proved) == 1 else None)
    for at, (unique, words) in texts.items():
        mark = decimal or (proofs[at].pop() if len(proofs[at]) == 1 else usual)
        codes = pc.index_in(columns[at], value_set=unique)
        if mark is None and (doubt := _doubtful(bare[at])) is not None:
            raise JaxgaError(
                f"Row {grid.lines[pc.index(codes, doubt).as_py()]}, column {quote(names[at])}: the"
                f" mark in {quote(words[doubt])} may be a decimal mark or separate thousands."
                " Pass --decimal . or --decimal , to say which is the decimal mark."
            )
        columns[at] = _typed(words, bare[at], mark or ".").take(codes)

    frame = pa.table(columns, names=names).to_pandas(date_as_object=False)
    frame.index = pd.Index(grid.lines)
    notes = grid.notes
    if repeats := sum(bool(header[at]) and header[at] != names[i] for i, at in enumerate(kept)):
        notes += (f"Numbered {count(repeats, 'repeated column name')}.",)
    return frame, notes


def skipped_note(lines: Sequence[int]) -> tuple[str, ...]:
    """The note for rows inside a table that hold no data."""
    shown = ", ".join(map(str, lines[:5])) + (", …" if len(lines) > 5 else "")
    note = f"Skipped {count(len(lines), 'row')} of titles, comments or totals ({shown})."
    return (note,) if lines else ()


def _doubtful(words: Sequence[str]) -> int | None:
    """In a numeric column, the position of a cell that the two decimal marks read differently."""
    if sum(map(cells.is_word, words[:50])) > len(words[:50]) / 2:
        return None
    for position, word in enumerate(words):
        point, comma = cells.to_number(word), cells.to_number(word, ",")
        if point is not None and comma is not None and point != comma:
            return position
    return None


def _typed(words: Sequence[str], bare: Sequence[str], decimal: str) -> pa.Array:
    """A column's distinct cells as numbers if they all are, else as text."""
    numbers = [cells.to_number(word, decimal) for word in bare]
    others = {word.lower() for word, n in zip(bare, numbers, strict=True) if n is None}
    if others <= cells.NO_NUMBER:
        return _narrow(pa.array(numbers, pa.float64()), pa.array(bare, pa.string()))
    if decimal == ",":  # so that the stray word is the only thing wrong with the column
        words = [w if n is None else spell(n) for w, n in zip(words, numbers, strict=True)]
    return pa.array([None if word.lower() in cells.MISSING else word for word in words])


def _narrow(numbers: pa.Array, text: pa.Array) -> pa.Array:
    """Whole numbers where the text spells them, since a float would round a long id."""
    with suppress(pa.ArrowInvalid):
        text[:20].cast(pa.int64())
        return text.cast(pa.int64())
    return numbers


def _without_filler(grid: Grid) -> Grid:
    """Drop empty rows, and the titles, repeated headers, comments and totals among the data."""
    rows = len(grid.lines)
    used = [at for at, column in enumerate(grid.columns) if column.null_count < rows]
    filled = np.full(rows, len(used))
    for column in (grid.columns[at] for at in used):
        if column.null_count:
            filled -= column.is_null().to_numpy()
    filler = np.zeros(rows, bool)
    if len(used) > 1 and pa.types.is_string((first := grid.columns[used[0]]).type):
        lead = pc.utf8_trim_whitespace(first.fill_null(""))
        numeric = pc.match_substring_regex(lead, r"^[-+]?[\d.,]+([eE][-+]?\d+)?$").to_numpy()
        filled[(filled == 1) & first.is_valid().to_numpy() & pc.equal(lead, "").to_numpy()] = 0
        if len(used) > 2 and numeric.sum() > rows / 2:
            filler |= (filled == 1) & first.is_valid().to_numpy() & ~numeric
        comments = pc.match_substring_regex(lead, r"^#($|[^A-Z]|[A-Z][^A-Z/])").to_numpy()
        if len(lead.filter(comments).unique()) == comments.sum() < rows / 4:
            filler |= comments
        last = int(np.flatnonzero(filled)[-1])
        if normalise(word := lead[last].as_py()).rstrip(":") in _TOTALS:
            filler[last] |= pc.sum(pc.equal(lead, word)).as_py() == 1
    if grid.header and used:
        filler |= _repeats_header(grid, [at for at in used if grid.header[at]])
    keep = (filled > 0) & ~filler
    if keep.all():
        return grid
    size, mask = int(keep.sum()), pa.array(keep)
    at_end = keep[:size].all()  # a slice copies nothing
    return replace(
        grid,
        columns=[column[:size] if at_end else column.filter(mask) for column in grid.columns],
        lines=grid.lines[keep],
        notes=grid.notes + skipped_note(grid.lines[filler].tolist()),
    )


def _repeats_header(grid: Grid, named: Sequence[int]) -> np.ndarray:
    same = np.full(len(grid.lines), bool(named))
    for at in named:
        if not grid.header or not same.any():
            break
        column, name = grid.columns[at], grid.header[at]
        if pa.types.is_string(column.type):
            text = pc.utf8_lower(pc.utf8_trim_whitespace(column.fill_null("")))
            same &= pc.equal(text, name.lower()).to_numpy()
        else:
            same[:] = False
    return same
