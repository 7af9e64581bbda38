"""A file, in any format that people keep tables in, as a data frame."""

import gzip
import io
import mmap
import re
import sys
import warnings
import zlib
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa

from jaxga import limits
from jaxga.errors import JaxgaError
from jaxga.tables.cells import usual_decimal
from jaxga.tables.delimited import Bytes, read_delimited, to_utf8
from jaxga.tables.grid import Grid, to_frame
from jaxga.tables.layout import SAMPLE_ROWS, find_layout
from jaxga.tables.names import distinct, find_column, listing, quote, spell

_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ARFF = re.compile(rb"(?:\s|%[^\n]*\n)*+@relation\b", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Table:
    """The cells of a file, before any column has a role."""

    frame: pd.DataFrame
    """Column names are distinct. The index is each row's number in an editor or spreadsheet."""
    notes: tuple[str, ...] = ()
    """What was skipped or assumed."""


def read_table(
    source: str | Path,
    *,
    sheet: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
) -> Table:
    """Read delimited text, Excel, Parquet or ARFF, gzipped or not. "-" is standard input.

    The format is told from the content. `decimal` and `header` settle what a file leaves open.
    """
    if decimal not in (None, ".", ","):
        raise JaxgaError(f"--decimal is '.' or ',', not {quote(decimal)}.")
    name = "standard input" if source == "-" else repr(str(source))
    try:
        data = _load(source)
        if not re.search(rb"\S", data):
            raise JaxgaError(f"There is no table in {name}: it is empty.")
        if data[:4] in _WORKBOOK:
            return Table(*to_frame(_read_workbook(data, sheet, decimal, header), decimal))
        if sheet is not None:
            raise JaxgaError(f"--sheet is for Excel files, and {name} is not one.")
        if data[:4] == b"PAR1":
            return _read_parquet(data)
        data, notes = to_utf8(data)
        if _ARFF.match(data):
            return Table(_read_arff(str(data[:], "utf-8")), notes)
        grid = read_delimited(data, decimal, header)
        del data
        return Table(*to_frame(replace(grid, notes=notes + grid.notes), decimal))
    except UnicodeError:
        raise JaxgaError(f"Cannot read {name}: it mixes encodings. Save it as UTF-8.") from None
    except (OSError, EOFError, zlib.error, pa.ArrowException) as error:
        reason = spell(getattr(error, "strerror", None) or error).rstrip(".")
        raise JaxgaError(f"Cannot read {name}: {reason}.") from None


def _load(source: str | Path) -> Bytes:
    data: Bytes
    if source == "-":
        data = _read_all(sys.stdin.buffer)
    else:
        path = Path(source).expanduser()
        with path.open("rb") as file:
            _check_bytes(size := path.stat().st_size)
            mapped = size > 1 << 24 and path.is_file()
            data = (
                mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if mapped else _read_all(file)
            )
    return _read_all(gzip.GzipFile(fileobj=io.BytesIO(data))) if data[:2] == b"\x1f\x8b" else data


def _read_all(stream: BinaryIO | gzip.GzipFile) -> bytes:
    buffer = io.BytesIO()
    while block := stream.read(1 << 22):
        buffer.write(block)
        _check_bytes(buffer.tell())
    return buffer.getvalue()


def _check_bytes(size: int) -> None:
    if size > limits.MAX_FILE_BYTES:
        raise JaxgaError(f"The file is past the limit of {limits.MAX_FILE_BYTES:,} bytes.")


def _read_workbook(
    data: Bytes, sheet: str | None, decimal: str | None, header: bool | None
) -> Grid:
    rows, notes = _sheet_rows(data, sheet)
    typed_in = [cell.strip() for row in rows[:SAMPLE_ROWS] for cell in row if isinstance(cell, str)]
    mark = decimal or usual_decimal(typed_in, ".")

    def text(cell: object) -> str:
        return spell(cell).replace(".", mark or ".") if isinstance(cell, float) else spell(cell)

    def column(cells: tuple[object, ...]) -> pa.ChunkedArray:
        values = [None if cell == "" else cell for cell in cells]
        if set(map(type, values)) <= {float, int, type(None)}:
            numbers = pa.chunked_array([values], pa.float64())
            with suppress(pa.ArrowInvalid):
                return numbers.cast(pa.int64())
            return numbers
        return pa.chunked_array([[None if v is None else text(v) for v in values]], pa.string())

    lines = np.arange(1, len(rows) + 1)
    sample = [[text(cell) for cell in row] for row in rows[:SAMPLE_ROWS]]
    layout = find_layout(sample, range(1, len(sample) + 1), header)
    columns = [column(cells) for cells in zip(*rows[layout.start :], strict=True)]
    return Grid(columns, layout.header, lines[layout.start :], notes + layout.notes, mark)


def _sheet_rows(data: Bytes, sheet: str | None) -> tuple[list[list[Any]], tuple[str, ...]]:
    """The cells of the named sheet, or else of the first that is more than a cover sheet."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        # calamine warns that it will stop loading merged ranges, which are not used here.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            book = CalamineWorkbook.from_filelike(io.BytesIO(data))
            names = book.sheet_names
            if sheet is None:
                pages = map(book.get_sheet_by_name, names)
                tables = (p for p in pages if p.height > limits.MIN_ROWS and p.width > 1)
                page = next(tables, None) or book.get_sheet_by_index(0)
            else:
                page = book.get_sheet_by_index(_find_sheet(names, sheet))
    except CalamineError as error:
        raise JaxgaError(f"Cannot read the file as a workbook: {spell(error)}.") from None
    limits.check_table_size(page.height - 1, page.width)
    rows = page.to_python(skip_empty_area=False) if page.height else []
    note = f"Read sheet {quote(page.name)} of {len(names)}; --sheet picks another."
    return rows, (note,) if sheet is None and len(names) > 1 else ()


def _find_sheet(names: list[str], sheet: str) -> int:
    if sheet not in names and sheet in map(str, range(1, len(names) + 1)):
        return int(sheet) - 1
    try:
        return find_column(names, sheet, "--sheet")
    except JaxgaError:
        raise JaxgaError(
            f"--sheet: there is no sheet {quote(sheet)}. The sheets are {listing(names, 12)}."
        ) from None


def _read_parquet(data: Bytes) -> Table:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(pa.BufferReader(pa.py_buffer(data)))
    limits.check_table_size(file.metadata.num_rows, len(file.schema_arrow))
    table = file.read()
    names = distinct(
        spell(name) or f"unnamed{at + 1}" for at, name in enumerate(table.schema.names)
    )
    table = table.rename_columns(names).replace_schema_metadata()
    nested = [field.name for field in table.schema if pa.types.is_nested(field.type)]
    frame = table.drop_columns(nested).to_pandas(date_as_object=False)
    frame.index = pd.RangeIndex(1, len(frame) + 1)
    return Table(frame, (f"Skipped columns of lists: {listing(nested)}.",) if nested else ())


def _read_arff(text: str) -> pd.DataFrame:
    import arff

    text = re.sub(r"(?im)^(@attribute\s+(?:'.*?'|\".*?\"|\S+)\s+)date\b.*", r"\1string", text)
    lines = [line.strip() for line in text.split("\n")]
    start = next((at for at, line in enumerate(lines) if line.lower().startswith("@data")), 0)
    numbers = [at + 1 for at, line in enumerate(lines) if at > start and line and line[0] != "%"]
    width = sum(line.lower().startswith("@attribute") for line in lines[:start])
    limits.check_table_size(len(numbers), width)
    try:
        content = arff.loads("\n".join(lines))
    except (arff.ArffException, ValueError) as error:
        raise JaxgaError(f"Cannot read the file as ARFF: {spell(error)}") from None
    names = distinct(spell(name) for name, _ in content["attributes"])
    frame = pd.DataFrame(content["data"], index=numbers, columns=names)
    kinds = zip(names, (kind for _, kind in content["attributes"]), strict=True)
    return frame.astype({name: "category" for name, kind in kinds if isinstance(kind, list)})
