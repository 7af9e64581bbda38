"""A file, in any format that people keep tables in, as a data frame."""

import csv
import gzip
import io
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import chardet
import pyarrow as pa

from jaxga import limits
from jaxga.errors import JaxgaError
from jaxga.tables.declared import read_arff, read_parquet
from jaxga.tables.delimited import read_delimited
from jaxga.tables.foreign import refuse_foreign_format
from jaxga.tables.grid import Table, to_table
from jaxga.tables.names import quote, spell
from jaxga.tables.transpose import as_grid, transposed
from jaxga.tables.workbook import read_workbook

_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ARFF = re.compile(rb"(?:\s|%[^\n]*\n)*+@relation\b", re.IGNORECASE)
# A table has too few words to tell more code pages apart: with all of them, Köln reads as K闤n.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_MOST_KEPT = 1 << 24
"""The bytes of a larger file do not stay in memory; it is opened again if its text is needed."""


def read_table(
    source: str | Path,
    *,
    sheet: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    transpose: bool = False,
    every_row: bool = False,
) -> Table:
    """Read delimited text, Excel, Parquet or ARFF, gzipped or not. "-" is standard input.

    The format is told from the content. `decimal` and `header` settle what a file leaves open.
    With `transpose`, the file has a column for each example. `every_row` is as in `to_table`.
    """
    with reading(source) as name:
        path = None if source == "-" else Path(source).expanduser()
        return parse_table(
            _load(path),
            name,
            path,
            sheet=sheet,
            decimal=decimal,
            header=header,
            transpose=transpose,
            every_row=every_row,
        )


@contextmanager
def reading(source: str | Path) -> Iterator[str]:
    """Yields what messages call the source. Whatever keeps it from being read is one error."""
    name = "standard input" if source == "-" else repr(str(source))
    try:
        yield name
    except UnicodeError:
        raise JaxgaError(f"Cannot read {name}: it mixes encodings. Save it as UTF-8.") from None
    except (OSError, EOFError, zlib.error, csv.Error, pa.ArrowException) as error:
        reason = spell(getattr(error, "strerror", None) or error).rstrip(".")
        raise JaxgaError(f"Cannot read {name}: {reason}.") from None


def is_plain_lines(start: bytes) -> bool:
    """Whether a file that starts so can be cut at the bytes that end its lines."""
    return not (start[:4] in (*_WORKBOOK, b"PAR1") or b"\0" in start[:200] or _ARFF.match(start))


def parse_table(
    data: bytes,
    name: str,
    path: Path | None = None,
    *,
    sheet: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    transpose: bool = False,
    gap: tuple[int, int] = (0, 0),
    delimiter: str | None = None,
    every_row: bool = False,
) -> Table:
    """`gap` says after which line of the text how many lines of the file were left out.

    `every_row` is as in `to_table`.
    """
    if decimal not in (None, ".", ","):
        raise JaxgaError(f"--decimal is '.' or ',', not {quote(decimal)}.")
    if not re.search(rb"\S", data):
        raise JaxgaError(f"There is no table in {name}: it is empty.")
    if data[:4] in _WORKBOOK:
        return read_workbook(data, sheet, decimal, header, transpose, every_row)
    refuse_foreign_format(data, name)
    if sheet is not None:
        raise JaxgaError(f"--sheet is for Excel files, and {name} is not one.")
    if data[:4] == b"PAR1":
        return _turned(read_parquet(data), header) if transpose else read_parquet(data)
    # A telling letter may come anywhere, unless there is none. Looking takes 3 s a gigabyte.
    reach = chardet.DEFAULT_MAX_BYTES if data.isascii() else len(data)
    found = chardet.detect(data, max_bytes=reach, include_encodings=_ENCODINGS)
    if not (encoding := found["encoding"]):
        raise JaxgaError(
            "The file is not text in a known encoding, Excel or Parquet. Save it as UTF-8."
        )
    data = _to_utf8(data, encoding)
    note = f"Read the text as {encoding}; if letters look wrong, save it as UTF-8."
    notes = (note,) if "1252" in encoding else ()
    if _ARFF.match(data):
        table = read_arff(data.decode(), notes)
        return _turned(table, header) if transpose else table
    grid = read_delimited(
        data, _keeper(path, data, encoding), decimal, header, gap, delimiter, transpose
    )
    del data
    if transpose:
        grid = transposed(grid, header)
    return to_table(replace(grid, notes=notes + grid.notes), every_row=every_row)


def _turned(table: Table, header: bool | None) -> Table:
    return to_table(transposed(as_grid(table), header))


def _to_utf8(data: bytes, encoding: str) -> bytes:
    return data if encoding in ("ascii", "utf-8") else data.decode(encoding).encode()


def _keeper(path: Path | None, data: bytes, encoding: str) -> Callable[[], bytes]:
    """What gives a text again later, or no bytes if its file has changed by then."""
    if path is None or len(data) <= _MOST_KEPT or not path.is_file():
        return lambda: data
    before = path.stat()

    def again() -> bytes:
        with suppress(OSError):
            if (now := path.stat()).st_mtime == before.st_mtime and now.st_size == before.st_size:
                return _to_utf8(_load(path), encoding)
        return b""

    return again


def _load(path: Path | None) -> bytes:
    if path is None:
        data = _read_all(sys.stdin.buffer)
    else:
        with path.open("rb") as file:
            _check_bytes(path.stat().st_size)
            data = file.read() if path.is_file() else _read_all(file)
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
