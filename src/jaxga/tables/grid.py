"""Cells as a reader found them, tidied into a table."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from jaxga.errors import JaxgaError
from jaxga.tables import cells
from jaxga.tables.columns import Cells, is_long_id, usual_decimal
from jaxga.tables.names import count, distinct, normalise

_TOTALS = {"total", "totals", "grand total", "sum", "average", "mean"}
_BLANK, _NOTHING = pa.scalar(""), pa.scalar(None, pa.string())
_MARKERS = pa.array(sorted(cells.MISSING))


@dataclass(frozen=True, eq=False)
class Table:
    """The cells of a file, before any column has a role."""

    frame: pd.DataFrame
    """Column names are distinct. The index is each row's number in an editor or spreadsheet."""
    notes: tuple[str, ...] = ()
    """What was skipped or assumed."""
    decimal: str | None = "."
    """The decimal mark of a column that does not prove its own; None where that is open."""
    index: tuple[str, ...] = ()
    """The columns that the file declares to be the labels of its rows."""
    hint: str = ""
    """What to add to an error about this table."""
    texts: Callable[[Sequence[str]], pd.DataFrame] | None = None
    """Gives those of some columns that the file has text for."""
    unnamed: int = 0
    """If it has no header, how many columns it has, the empty ones included."""
    empty_lines: tuple[int, ...] = ()
    """The rows that hold nothing, and were left out."""
    spelt_out: frozenset[str] = frozenset()
    """The columns whose text was more than plain numbers, such as '1.200 kg'."""
    places: np.ndarray | None = None
    """Each row's position as pandas reads the file, which keeps rows that were left out here."""

    def places_of(self, rows: np.ndarray) -> np.ndarray:
        return rows if self.places is None else self.places[rows]

    def written(self, names: Sequence[str]) -> pd.DataFrame:
        """These columns as the file spells them: '01234' and '1.10', where `frame` has numbers."""
        texts = self.texts(names) if self.texts else self.frame[[]]
        others = self.frame[[name for name in names if name not in texts]]
        return pd.concat([texts, others], axis=1)[list(names)] if others.size else texts


@dataclass(frozen=True)
class Grid:
    """The rows under the header. A column that is not plainly numeric is still text."""

    columns: list[pa.ChunkedArray]
    header: list[str] | None
    lines: np.ndarray
    """Each row's number in the file."""
    notes: tuple[str, ...]
    decimal: str | None
    reread: Callable[[list[int]], list[pa.ChunkedArray]] | None = None
    """Gives the text of the numeric columns at some positions, or nothing if it is lost."""
    places: np.ndarray | None = None
    """As in `Table`. By default, every row under the header counts."""


def to_table(grid: Grid, *, every_row: bool = False) -> Table:
    """The data of a grid, with numbers wherever a whole column spells them.

    With `every_row`, no row that could be data is taken for a comment or a total.
    """
    columns, keep, filler = data_columns(grid, every_row)
    header = grid.header or [""] * len(columns)
    kept = [at for at, c in enumerate(columns) if header[at] or c.null_count < len(c)]
    blank = "unnamed" if grid.header else "column"
    names = distinct(header[at] or f"{blank}{at + 1}" for at in kept)
    places, index, reread = dict(zip(names, kept, strict=True)), grid.lines[keep], grid.reread
    known = {name: columns[at] for name, at in places.items() if columns[at].type == pa.string()}

    def texts(wanted: Sequence[str]) -> pd.DataFrame:
        found = {name: known[name] for name in wanted if name in known}
        if reread and (others := [name for name in wanted if name in places and name not in known]):
            again = zip(others, reread([places[name] for name in others]), strict=False)
            found |= {name: c if keep.all() else c.filter(keep) for name, c in again}
        table = pa.table({name: _trimmed(found[name]) for name in wanted if name in found})
        return table.to_pandas().set_axis(index) if found else pd.DataFrame(index=index)

    decimal = grid.decimal or usual_decimal(pa.table(known).to_pandas(), None)
    plain = {name: _plain_numbers(text, decimal) for name, text in known.items()}
    spelt_out = {name: _typed(known[name], decimal) for name in known if plain[name] is None}
    typed = {name: columns[at] for name, at in places.items()} | plain | spelt_out
    frame = pa.table(list(typed.values()), names=names).to_pandas()
    frame.index = pd.Index(index)
    notes = grid.notes + skipped_note(grid.lines[filler].tolist())
    if repeats := sum(header[at] not in ("", name) for name, at in places.items()):
        notes += (f"Numbered {count(repeats, 'repeated column name')}.",)
    return Table(
        frame,
        notes,
        decimal,
        texts=texts,
        unnamed=0 if grid.header else len(columns),
        empty_lines=tuple(grid.lines[~keep & ~filler].tolist()),
        spelt_out=frozenset(spelt_out),
        places=np.flatnonzero(keep) if grid.places is None else grid.places[keep],
    )


def data_columns(
    grid: Grid, every_row: bool = False
) -> tuple[list[pa.ChunkedArray], np.ndarray, np.ndarray]:
    """The trimmed cells of the rows of data; which rows those are; and which are filler."""
    columns = [_trimmed(c) if c.type == pa.string() else c for c in grid.columns]
    keep, filler = _data_rows(
        columns, grid.header or [""] * len(columns), len(grid.lines), every_row
    )
    if not keep.any():
        raise JaxgaError("The table has no rows of data.")
    if not keep.all():
        size, mask = int(keep.sum()), pa.array(keep)
        at_end = keep[:size].all()  # a slice copies nothing
        columns = [column[:size] if at_end else column.filter(mask) for column in columns]
    return columns, keep, filler


def skipped_note(lines: Sequence[int]) -> tuple[str, ...]:
    """The note for rows inside a table that hold no data."""
    shown = ", ".join(map(str, lines[:5])) + (", …" if len(lines) > 5 else "")
    note = f"Skipped {count(len(lines), 'row')} of titles, comments or totals ({shown})."
    return (note,) if lines else ()


def _trimmed(text: pa.ChunkedArray) -> pa.ChunkedArray:
    text = pc.utf8_trim_whitespace(text)
    return pc.if_else(pc.equal(text, _BLANK), _NOTHING, text)


def _plain_numbers(text: pa.ChunkedArray, decimal: str | None) -> pa.ChunkedArray | None:
    if not any(map(is_long_id, text[:20].to_pylist())):
        for kind in (pa.int64(), pa.float64())[: 2 if decimal == "." else 1]:
            with suppress(pa.ArrowInvalid):
                text[:20].cast(kind)  # fails sooner
                return text.cast(kind)
    return None


def _typed(text: pa.ChunkedArray, decimal: str | None) -> pa.ChunkedArray | pa.Array:
    """Numbers if every cell is one. What is wrong with a column counts only once it is used."""
    if any(map(is_long_id, text[:20].to_pylist())):
        return text
    found = Cells.of(text.to_pandas())
    with suppress(JaxgaError):
        if None not in (numbers := found.parse(decimal)):
            return pa.array(found.spread(numbers))
    return text


def _without_markers(text: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.if_else(pc.is_in(pc.ascii_lower(text), _MARKERS), _NOTHING, text)


def _data_rows(
    columns: Sequence[pa.ChunkedArray], header: Sequence[str], rows: int, every_row: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Which rows hold data, and which a title, a repeated header, a comment or a total."""
    used = [at for at, column in enumerate(columns) if column.null_count < rows]
    filled, filler = np.full(rows, len(used)), np.zeros(rows, bool)
    for column in (columns[at] for at in used):
        if column.null_count:
            filled -= column.is_null().to_numpy()
    if len(used) > 1 and columns[used[0]].type == pa.string():
        lead = columns[used[0]].fill_null("")
        sample = lead[:: rows // 100 + 1].to_pylist()
        numeric = sum(map(cells.is_number, sample)) > len(sample) / 2
        if len(used) > 2 and numeric:
            filler[filled == 1] = list(map(cells.is_word, lead.filter(filled == 1).to_pylist()))
        comments = pc.match_substring_regex(lead, r"^#($|[^A-Z]|[A-Z][^A-Z/])").to_numpy()
        if len(lead.filter(comments).unique()) == comments.sum() < rows / 4:
            filler |= comments & (filled == 1) if every_row else comments  # '#204' may be an id
        may_be_level = every_row and not numeric
        last = int(np.flatnonzero(filled)[-1])
        if normalise(word := lead[last].as_py()).rstrip(":") in _TOTALS and not may_be_level:
            filler[last] |= pc.sum(pc.equal(lead, word)).as_py() == 1
    named = [at for at in used if header[at]]
    if named and all(columns[at].type == pa.string() for at in named):
        same = np.arange(rows)
        for at in named:
            text = pc.utf8_lower(columns[at].take(same)).fill_null("")
            same = same[pc.equal(text, header[at].lower()).to_numpy()]
        filler[same] = True
    return (filled > 0) & ~filler, filler
