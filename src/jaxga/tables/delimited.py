"""Delimited text: the dialect is judged from the first lines, then pyarrow parses the rest."""

import csv
import mmap
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from jaxga import limits
from jaxga.errors import JaxgaError
from jaxga.tables import cells
from jaxga.tables.grid import Grid, skipped_note
from jaxga.tables.layout import SAMPLE_ROWS, find_layout

Bytes = bytes | mmap.mmap

_BLOCK = 1 << 16
# A table has too few words to tell more code pages apart: with all of them, Köln reads as K闤n.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_NULLS = sorted(
    {pad + s for m in cells.MISSING for s in (m, m.upper(), "NaN") for pad in ("", " ")}
)


def to_utf8(data: Bytes) -> tuple[Bytes, tuple[str, ...]]:
    """The text as UTF-8, and a note if it was saved in a code page."""
    codes, blocks = np.frombuffer(data, np.uint8), range(0, len(data), _BLOCK)
    start = next((at for at in blocks if codes[at : at + _BLOCK].max() > 127), 0)
    end = start + _BLOCK
    while not data[end - 1 : end].isascii():  # never cut the sample inside a character
        end += 4
    match = charset_normalizer.from_bytes(data[start:end], cp_isolation=_ENCODINGS).best()
    if match is None:
        raise JaxgaError(
            "The file is not text in a known encoding, Excel or Parquet. Save it as UTF-8."
        )
    if match.encoding in ("ascii", "utf_8") and not match.bom:
        return data, ()
    note = f"Read the text as {match.encoding}; if letters look wrong, save it as UTF-8."
    text = str(data[:], match.encoding).removeprefix("\ufeff")
    return text.encode(), () if match.encoding.startswith("utf") else (note,)


def read_delimited(data: Bytes, decimal: str | None, header: bool | None) -> Grid:
    """Read UTF-8 text. Columns of plain numbers come out typed, and all others as text."""
    head = _first_lines(data)
    delimiter = _find_delimiter([line.decode() for line in head])
    if delimiter == " ":
        data = re.sub(rb"(?m)^ | (?=\r?$)", b"", re.sub(rb"[ \t]+", b" ", data))
    elif any(f'{delimiter} "'.encode() in line for line in head):
        data = re.sub(re.escape(delimiter).encode() + rb' +"', f'{delimiter}"'.encode(), data)
    head = _first_lines(data)
    rows, lines = _split([line.decode() for line in head], delimiter)
    width = _usual_width(rows)[0]
    _check_size(data, head, width)

    leads = [row[0] for row in rows if len(row) == width and row[-1].strip()]
    row_names = len(set(leads)) == len(leads) > 0 and not cells.decimal_marks(leads)
    rows = [_fit(row, width, delimiter, row_names) for row in rows]
    layout = find_layout(rows, lines, header)
    skip = lines[layout.start] - 1 if layout.start < len(rows) else len(head)
    offset = sum(map(len, head[:skip]))
    if offset >= len(data):
        raise JaxgaError("The table has a header but no rows of data.")
    if layout.header:
        layout.header[0] = re.sub(r"^# (?=.)", "", layout.header[0])

    sample = [cell.strip() for row in rows[layout.start :] for cell in row[:200]]
    mark = decimal or cells.usual_decimal(sample, None if delimiter == ";" else ".")
    body = pa.py_buffer(data)[offset:]
    quoted = data.find(b'"', offset) >= 0
    block = min(max(1 << 23, 400 * max(map(len, head))), 1 << 25)
    columns, ragged = _parse(body, width, delimiter, mark, quoted, block)
    numbers, skipped = _number_rows(columns, ragged, skip + 1, delimiter, quoted)
    return Grid(columns, layout.header, numbers, layout.notes + skipped_note(skipped), mark)


def _first_lines(data: Bytes) -> list[bytes]:
    lines, rows = [], 0
    for match in _LINE.finditer(data):
        lines.append(match[0])
        rows += bool(match[0].strip()) and not match[0].startswith(b"#")
        if rows >= SAMPLE_ROWS or (rows >= 12 and match.end() > 1 << 20) or len(lines) > 5000:
            break
    return lines


def _split(text: Sequence[str], delimiter: str) -> tuple[list[list[str]], list[int]]:
    """The rows of some lines, and the line on which each starts."""
    reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True)
    rows, lines = [], [1]
    with suppress(csv.Error):  # a field too long to be one: not this delimiter
        for row in reader:
            rows.append(row)
            lines.append(reader.line_num + 1)
    return rows, lines[:-1]


def _usual_width(rows: Sequence[Sequence[str]]) -> tuple[int, float]:
    """The commonest number of cells in a row, if more than one, and the share of such rows."""
    rows = [row for row in rows if any(row)]
    rows = [row for row in rows if not row[0].startswith("#")] or rows
    widths = Counter(len(row) for row in reversed(rows) if len(row) > 1)
    width, times = widths.most_common(1)[0] if widths else (1, 0)
    return width, times / max(len(rows), 1)


def _find_delimiter(text: Sequence[str]) -> str:
    """The delimiter that splits lines most evenly. A comma loses ties: it may be a decimal mark."""
    shares = {
        delimiter: _usual_width(_split(text, delimiter)[0])[1]
        for delimiter in "\t;|,"
        if any(delimiter in line for line in text)
    }
    best = max(shares, key=shares.__getitem__, default=",")
    words = next((line for line in reversed(text) if line.strip()), "").split()
    spaced_commas = best == "," and sum("," in w and cells.is_number(w) for w in words) == sum(
        "," in word for word in words
    )
    if shares.get(best, 0) < 0.5 or (spaced_commas and not words[0].endswith(",")):
        rows = _split([" ".join(line.split()) for line in text], " ")[0]
        if _usual_width(rows)[1] >= max(shares.get(best, 0), 0.5):
            return " "
    return best


def _fit(row: list[str], width: int, delimiter: str, row_names: bool) -> list[str]:
    """A row above the data, brought to the width of the data."""
    if delimiter == " " and len(row) == width + 1 and row[0] == "#":
        return [f"# {row[1]}", *row[2:]]
    if any(row[width:]) and not row[0].startswith("#") and delimiter != " ":
        return row[:width]
    if any(row[width:]) or (delimiter == " " and len(row) < width - 1):
        return [delimiter.join(row)] + [""] * (width - 1)
    if len(row) == width - 1 > 1 and row_names:  # R gives them no heading
        return ["", *row]
    return (row + [""] * width)[:width]


def _check_size(data: Bytes, head: Sequence[bytes], width: int) -> None:
    """Refuse a table past the limits. Its lines are counted only if it may be near them."""
    limits.check_table_size(0, width)
    guess = len(data) * len(head) / max(sum(map(len, head)), 1)
    if 2 * guess > min(limits.MAX_ROWS, limits.MAX_CELLS / width):
        lines = sum(data[at : at + _BLOCK].count(b"\n") for at in range(0, len(data), _BLOCK))
        limits.check_table_size(lines - 1, width)


def _parse(
    body: pa.Buffer, width: int, delimiter: str, decimal: str | None, quoted: bool, block: int
) -> tuple[list[pa.ChunkedArray], list[pa.csv.InvalidRow]]:
    """The columns, and the rows that have too few or too many cells."""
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
                column_types=types,
                null_values=_NULLS,
                strings_can_be_null=True,
                true_values=["True", "TRUE", "true"],
                false_values=["False", "FALSE", "false"],
                decimal_point=decimal or "\x01",  # while the mark is open, fractions stay text
            ),
        )

    table = None
    if len(body) > 4 * block:  # told the types, pyarrow need not keep every block's text
        with suppress(pa.ArrowInvalid):
            start = body[: block // 8].to_pybytes().rpartition(b"\n")[0]
            table = read(body, read(pa.py_buffer(start)).schema)
    if table is None:
        with suppress(pa.ArrowInvalid):
            table = read(body)
    if table is None:
        try:
            table = read(body, careful=True)  # only a single thread knows the number of a row
        except pa.ArrowInvalid:
            raise JaxgaError(
                f"The rows do not all have {width} cells. Look for a quote that is never closed,"
                " or a second table in the file."
            ) from None
    as_text = (pa.types.is_temporal, pa.types.is_binary)
    odd = {kind for kind in set(table.schema.types) if any(test(kind) for test in as_text)}
    return [c.cast(pa.string()) if c.type in odd else c for c in table.columns], ragged


def _number_rows(
    columns: Sequence[pa.ChunkedArray],
    ragged: Sequence[pa.csv.InvalidRow],
    first: int,
    delimiter: str,
    quoted: bool,
) -> tuple[np.ndarray, list[int]]:
    """The line on which each row starts, and the lines of the titles and comments set aside."""
    whole = np.ones(len(columns[0]) + len(ragged), bool)
    whole[[row.number - 1 for row in ragged]] = False
    heights, swallowed = np.ones(len(whole), np.int64), np.zeros(len(whole), bool)
    for column in columns if quoted else ():
        if pa.types.is_string(column.type):
            breaks = pc.count_substring(column, "\n").fill_null(0).to_numpy()
            if breaks.any():
                marks = pc.count_substring(column, delimiter).fill_null(0).to_numpy()
                heights[whole] += breaks
                if column is columns[-1]:
                    swallowed[whole] = (breaks > 1) & (marks >= (breaks - 1) * (len(columns) - 1))
    lines = first + np.cumsum(heights) - heights
    if swallowed.any():
        raise JaxgaError(f"Line {lines[swallowed][0]} opens a quote that it does not close.")
    skipped = []
    for row in ragged:
        text, line = row.text.strip(delimiter + " \t\x1a"), int(lines[row.number - 1])
        if text.startswith("#") or (delimiter not in text and cells.is_word(text)):
            skipped.append(line)
        elif text:
            raise JaxgaError(
                f"Line {line} has {row.actual_columns} cells where the table has {len(columns)}."
                " Mend or delete that line."
            )
    return lines[whole], skipped
