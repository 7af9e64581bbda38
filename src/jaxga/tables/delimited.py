"""Delimited text: the layout is judged from the first lines, then pyarrow parses the rest."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from jaxga import limits
from jaxga.errors import JaxgaError
from jaxga.tables import cells, dialect, guess
from jaxga.tables.columns import is_long_id
from jaxga.tables.grid import Grid, skipped_note
from jaxga.tables.layout import Layout, find_layout, layout_to_transpose
from jaxga.tables.names import count, normalise

Parsed = tuple[list[pa.ChunkedArray], list[pa.csv.InvalidRow]]
"""The columns, and the rows that have too few or too many cells."""

_NULLS = sorted(
    {pad + s for m in cells.MISSING for s in (m, m.upper(), "NaN") for pad in ("", " ")}
)


def read_delimited(
    data: bytes,
    again: Callable[[], bytes],
    decimal: str | None,
    header: bool | None,
    gap: tuple[int, int],
    given: str | None,
    transpose: bool,
) -> Grid:
    """Read UTF-8 text. Columns of plain numbers come out typed, and all others as text.

    `again` gives the same data later, or no bytes if they are lost. `gap` is as in
    `parse_table`, and `given` is the delimiter, if it is known. A table to `transpose` comes out
    as text alone, with its top row as the header.
    """
    data, delimiter, notes = dialect.standardise(data, given)
    head = dialect.first_lines(data)
    rows, lines = dialect.split(head, delimiter)
    width = dialect.usual_width(rows)[0]
    large = 2 * len(data) / min(map(len, head[-10:])) > min(
        limits.MAX_ROWS, limits.MAX_CELLS / width
    )
    limits.check_table_size(data.count(b"\n") - 1 if large else 0, width)
    layout, rows = _lay_out(rows, lines, width, head[-1].startswith('"'), header, transpose)
    skip = lines[layout.start] - 1 if layout.start < len(rows) else len(head)
    offset = len("".join(head[:skip]).encode())
    if offset >= len(data):
        raise JaxgaError("The table has a header but no rows of data.")

    sample = [cell.strip() for row in rows[layout.start :] for cell in row[:200]]
    mark = decimal or cells.decimal_mark(sample, None if delimiter == ";" else ".")
    quoted = data.find(b'"', offset) >= 0
    block = min(max(1 << 23, 400 * max(map(len, head))), 1 << 25)

    def parse(data: bytes, text: list[int], only: bool) -> Parsed:
        body = pa.py_buffer(data)[offset:]
        return _parse(body, width, delimiter, mark, quoted, block, list(map(str, text)), only)

    def reread(positions: list[int]) -> list[pa.ChunkedArray]:
        data = again()
        return parse(dialect.standardise(data, given)[0], positions, True)[0] if data else []

    # Labels and ids need their text. Taking it now, where they are likely, spares a second pass.
    first = zip(layout.header or [""] * width, rows[min(layout.start, len(rows) - 1)], strict=True)
    ids = [at for at, (name, cell) in enumerate(first) if guess.has_role(name) or is_long_id(cell)]
    columns, ragged = parse(data, list(range(width)) if transpose else [*ids, width - 1], False)
    heights = np.ones(len(columns[0]), np.int64)
    for column in columns if quoted else ():
        if column.type == pa.string():
            heights += pc.count_substring(column, "\n").to_numpy()
    if quoted and (ragged or (heights > 1).any()):
        dialect.check_quotes(data, offset, delimiter)
    numbers, skipped = _number_rows(heights, ragged, skip + 1, delimiter, gap)
    notes += layout.notes + skipped_note(skipped)
    usual = {pa.float64(), pa.int64(), pa.string(), pa.null()}
    if odd := [at for at, column in enumerate(columns) if column.type not in usual]:
        for at, text in zip(odd, parse(data, odd, True)[0], strict=True):
            columns[at] = text  # pyarrow would respell dates and truth values
    places = np.arange(len(numbers)) + np.searchsorted(skipped, numbers)
    if all(column.null_count or column.type == pa.string() for column in columns):
        places -= np.isin(numbers, _blank_lines(data)).cumsum()
    return Grid(columns, layout.header, numbers, notes, mark, reread, places)


def _blank_lines(data: bytes) -> list[int]:
    """pandas skips these, but keeps a line of delimiters as an empty row."""
    lines, line, start = [], 1, 0
    for match in re.finditer(rb"\n(?=\r?\n)", data):
        line, start = line + data.count(b"\n", start, match.end()), match.end()
        lines.append(line)
    return lines


def _lay_out(
    rows: list[list[str]],
    lines: Sequence[int],
    width: int,
    quoted: bool,
    header: bool | None,
    transpose: bool,
) -> tuple[Layout, list[list[str]]]:
    """The layout, and the rows at one width. A row that does not fit the data is no header."""
    data = [row for row in rows if len(row) == width]
    used = next((n for n in range(width, 0, -1) if any(r[n - 1].strip() for r in data)), width)
    leads = [row[0] for row in data if any(row)]
    named = len(set(leads)) == len(leads) > 0 and not cells.decimal_mark(leads, None)
    fitted, misfits, above = [], {}, True
    for at, row in enumerate(rows):
        if row[:1] == ["#"] and len(row) == width + 1:
            row = [f"# {row[1]}", *row[2:]]
        elif above and named and len(row) == used - 1 > 1:
            row = ["", *row] if transpose or _lacks_row_names(row, quoted) else row
        comment = not row or row[0].startswith("#")
        if above and (any(row[width:]) or len(row) < used):
            if len(row) > max(1, used / 2) and not comment:
                misfits[at] = len(row)
            row = [" ".join(row)]
        above &= comment or sum(map(bool, row)) <= max(1, used / 2)
        fitted.append((row + [""] * width)[:width])
    layout = layout_to_transpose(fitted) if transpose else find_layout(fitted, lines, header)
    before = max((at for at in range(layout.top) if any(fitted[at])), default=-1)
    if layout.guessed and before in misfits and header is not False:
        raise JaxgaError(
            f"Line {lines[before]} has {count(misfits[before], 'name')} where the rows have {used}"
            " cells. Give every column a name, or delete that line if it is no header."
        )
    if layout.header:
        layout.header[0] = re.sub(r"^# (?=.)", "", layout.header[0])
    return layout, fitted


def _lacks_row_names(names: Sequence[str], quoted: bool) -> bool:
    """Whether a header that is one name short is R's, which has none for its quoted row names."""
    ends_right = normalise(names[-1]) in guess.TARGETS
    return (quoted or ends_right) and not guess.has_role(names[0])


def _parse(
    body: pa.Buffer,
    width: int,
    delimiter: str,
    decimal: str | None,
    quoted: bool,
    block: int,
    texts: Sequence[str],
    only_texts: bool,
) -> Parsed:
    ragged = []

    def set_aside(row: pa.csv.InvalidRow) -> str:
        ragged.append(row)
        return "skip" if len(ragged) <= 10_000 else "error"

    def read(text: pa.Buffer, types: pa.Schema | None = None, careful: bool = False) -> pa.Table:
        return pa.csv.read_csv(
            pa.BufferReader(text),
            pa.csv.ReadOptions(
                column_names=list(map(str, range(width))), block_size=block, use_threads=not careful
            ),
            pa.csv.ParseOptions(
                delimiter=delimiter,
                quote_char='"' if quoted else False,
                newlines_in_values=quoted,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside if careful else None,
            ),
            pa.csv.ConvertOptions(
                column_types=types or dict.fromkeys(texts, pa.string()),
                include_columns=texts if only_texts else None,
                null_values=_NULLS,
                decimal_point=decimal or "\x01",  # while the mark is open, fractions stay text
            ),
        )

    if len(body) > 4 * block:  # told the types, pyarrow need not keep every block's text
        with suppress(pa.ArrowInvalid):
            start = body[: block // 8].to_pybytes().rpartition(b"\n")[0]
            return read(body, read(pa.py_buffer(start)).schema).columns, []
    with suppress(pa.ArrowInvalid):
        return read(body).columns, []
    try:  # only a single thread knows the number of a row
        return read(body, careful=True).columns, ragged
    except pa.ArrowInvalid:
        raise JaxgaError(
            f"The rows do not all have {width} cells. Look for a quote that is never closed,"
            " or a second table in the file."
        ) from None


def _number_rows(
    heights: np.ndarray,
    ragged: Sequence[pa.csv.InvalidRow],
    first: int,
    delimiter: str,
    gap: tuple[int, int],
) -> tuple[np.ndarray, list[int]]:
    """The line on which each row starts, and the lines of the titles and comments set aside."""
    odd = np.array([row.number - 1 for row in ragged], int)
    heights = np.insert(heights, odd - np.arange(len(odd)), 1)
    lines, skipped = first + np.cumsum(heights) - heights, []
    lines[lines > gap[0]] += gap[1]
    for row in ragged:
        text, line = row.text.strip(delimiter + " \t\x1a"), int(lines[row.number - 1])
        if text.startswith("#") or (delimiter not in text and cells.is_word(text)):
            skipped.append(line)
        elif text:
            raise JaxgaError(
                f"Line {line} has {row.actual_columns} cells where the table has"
                f" {row.expected_columns}. Mend or delete that line."
            )
    return np.delete(lines, odd), skipped
