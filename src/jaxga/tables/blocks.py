"""A table of any length, a block of rows at a time, so that memory does not grow with it."""

import gzip
import io
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from jaxga.tables.declared import parquet_blocks
from jaxga.tables.grid import Table
from jaxga.tables.layout import SAMPLE_ROWS
from jaxga.tables.names import normalise
from jaxga.tables.read import is_plain_lines, parse_table, read_table, reading
from jaxga.tables.rows import with_rows

BLOCK_BYTES = 1 << 23
BLOCK_LINES = 1 << 16
_DATA_LINE = re.compile(rb"^[ \t]*[^\s#%]", re.MULTILINE)


def read_blocks(source: str | Path, only_column: str | None = None, **how: Any) -> Iterator[Table]:
    """As `read_table`. Workbooks, ARFF, UTF-16 text and a table to transpose come as one block.

    A text whose first line is just the name `only_column` has no delimiter to look for.
    Any block but the first may have no rows.
    """
    how["every_row"] = True
    if how.get("transpose"):
        yield read_table(source, **how)
        return
    with reading(source) as name, ExitStack() as stack:
        file: Any = sys.stdin.buffer
        if source != "-":
            file = stack.enter_context(Path(source).expanduser().open("rb"))
        file = file if hasattr(file, "peek") else io.BufferedReader(file)
        if file.peek(4)[:4] == b"PAR1" and file.seekable():
            yield from parquet_blocks(file, BLOCK_LINES)
            return
        if file.peek(2)[:2] == b"\x1f\x8b":
            file = gzip.GzipFile(fileobj=file)
        head = _whole_rows(file, BLOCK_BYTES // 8, 2 * SAMPLE_ROWS)
        while len(_DATA_LINE.findall(head)) < 12 and (
            more := _whole_rows(file, BLOCK_BYTES, SAMPLE_ROWS)
        ):
            head += more
        title = head.decode("utf-8-sig", "replace").strip().partition("\n")[0].strip().strip('"')
        if only_column and normalise(title) == normalise(only_column):
            how["delimiter"] = "\t"
        if not is_plain_lines(head):
            head += file.read()
        yield (first := parse_table(head, name, **how))
        # Each block is read under the head, so that all are laid out and typed alike.
        own, skipped = max([int(first.frame.index[-1]), *first.empty_lines]), 0
        while block := _whole_rows(file, BLOCK_BYTES, BLOCK_LINES):
            table = parse_table(head + block, name, **how, gap=(own, skipped))
            skipped += len(block.splitlines())
            yield _after(table, own, tuple(n for n in table.notes if n not in first.notes))


def _whole_rows(file: Any, most_bytes: int, most_lines: int) -> bytes:
    """The next lines, up to the end of a quoted cell. A stray quote only makes a longer block."""
    lines, size = [], 0
    for line in file:
        lines.append(line)
        size += len(line)
        if len(lines) >= most_lines or (size >= most_bytes and len(lines) > 12):
            break
    is_open, size = b"".join(lines).count(b'"') % 2, 0
    while is_open and size < BLOCK_BYTES and (line := file.readline()):
        lines.append(line)
        is_open, size = (is_open + line.count(b'"')) % 2, size + len(line)
    return b"".join(lines)


def _after(table: Table, line: int, notes: tuple[str, ...]) -> Table:
    return replace(
        with_rows(table, np.flatnonzero(table.frame.index > line)),
        empty_lines=tuple(empty for empty in table.empty_lines if empty > line),
        notes=notes,
    )
