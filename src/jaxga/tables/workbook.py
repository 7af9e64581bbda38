"""Excel and OpenDocument workbooks."""

import io
import zipfile
from contextlib import suppress
from dataclasses import replace
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, MergedCellsNotSupported
from python_calamine import SheetVisibleEnum as Visibility

from jaxga import limits
from jaxga.errors import JaxgaError
from jaxga.tables.cells import decimal_mark, is_number
from jaxga.tables.grid import Grid, Table, to_table
from jaxga.tables.layout import SAMPLE_ROWS, find_layout, layout_to_transpose
from jaxga.tables.names import find_column, listing, quote, spell
from jaxga.tables.transpose import transposed

_ODF = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def read_workbook(
    data: bytes,
    sheet: str | None,
    decimal: str | None,
    header: bool | None,
    transpose: bool,
    every_row: bool,
) -> Table:
    """The named sheet, or else the first visible one that is more than a cover or notes."""
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        name = _first_table(book) if sheet is None else _find_sheet(book.sheet_names, sheet)
        try:
            page = book.get_sheet_by_name(name, load_merged_cells=True)
            merged = [(top, end, left) for (top, left), (end, _) in page.merged_cell_ranges]
        except MergedCellsNotSupported:
            page, merged = book.get_sheet_by_name(name, load_merged_cells=False), _spans(data, name)
    except CalamineError as error:
        raise JaxgaError(f"Cannot read the file as a workbook: {spell(error)}.") from None
    limits.check_table_size(page.height - 1, page.width)
    rows = page.to_python(skip_empty_area=False) if page.height else []
    for top, end, left in merged:  # a cell merged over several rows belongs to each
        for row in rows[top + 1 : end + 1] if rows and left < len(rows[0]) else ():
            row[left] = rows[top][left]
    others = [other for other in book.sheet_names if other != name and sheet is None]
    hint = f"Read sheet {quote(name)}; --sheet picks another: {listing(others, 12)}." * bool(others)
    try:
        table = to_table(_grid(rows, decimal, header, transpose), every_row=every_row)
    except JaxgaError as error:
        raise JaxgaError(f"{error} {hint}".strip()) from None
    return replace(table, notes=(hint,) * bool(hint) + table.notes, hint=hint)


def _grid(rows: list[list[Any]], decimal: str | None, header: bool | None, transpose: bool) -> Grid:
    typed_in = [cell.strip() for row in rows[:SAMPLE_ROWS] for cell in row if isinstance(cell, str)]
    mark = decimal or decimal_mark(typed_in, ".")

    def text(cell: object) -> str:
        return spell(cell).replace(".", mark or ".") if isinstance(cell, float) else str(cell)

    def column(cells: tuple[object, ...]) -> pa.ChunkedArray:
        values = [None if cell == "" else cell for cell in cells]
        if not transpose and set(map(type, values)) <= {float, int, type(None)}:
            numbers = pa.chunked_array([values], pa.float64())
            with suppress(pa.ArrowInvalid):
                return numbers.cast(pa.int64())
            return numbers
        return pa.chunked_array([list(map(text, cells))], pa.string())

    lines = np.arange(1, len(rows) + 1)
    sample = [[text(cell) for cell in row] for row in rows[:SAMPLE_ROWS]]
    if transpose:
        layout = layout_to_transpose(sample)
    else:
        layout = find_layout(sample, range(1, len(sample) + 1), header)
    columns = [column(cells) for cells in zip(*rows[layout.start :], strict=True)]
    grid = Grid(columns, layout.header, lines[layout.start :], layout.notes, mark)
    return transposed(grid, header) if transpose else grid


def _first_table(book: CalamineWorkbook) -> str:
    shown = [sheet.name for sheet in book.sheets_metadata if sheet.visible == Visibility.Visible]
    long = []
    for name in shown if len(shown) > 1 else ():
        page = book.get_sheet_by_name(name, load_merged_cells=False)
        if page.height > limits.MIN_ROWS and page.width > 1:
            rows = page.to_python(nrows=SAMPLE_ROWS)
            if sum(any(is_number(str(cell)) for cell in row) for row in rows) > len(rows) / 2:
                return name
            long.append(name)
    return [*long, *shown, *book.sheet_names][0]


def _find_sheet(names: list[str], sheet: str) -> str:
    if sheet not in names and sheet in map(str, range(1, len(names) + 1)):
        return names[int(sheet) - 1]
    try:
        return names[find_column(names, sheet, "--sheet")]
    except JaxgaError:
        raise JaxgaError(
            f"--sheet: there is no sheet {quote(sheet)}. The sheets are {listing(names, 12)}."
        ) from None


def _spans(data: bytes, name: str) -> list[tuple[int, int, int]]:
    """The first row, last row and column of each merged cell of an OpenDocument sheet."""
    content, spans, top = zipfile.ZipFile(io.BytesIO(data)).read("content.xml"), [], 0
    if b"number-rows-spanned" not in content:
        return []
    sheets = ElementTree.fromstring(content).iter(f"{_ODF}table")
    for row in next(s for s in sheets if s.get(f"{_ODF}name") == name).iter(f"{_ODF}table-row"):
        left = 0
        for cell in row:
            if (height := int(cell.get(f"{_ODF}number-rows-spanned", 1))) > 1:
                spans.append((top, top + height - 1, left))
            left += int(cell.get(f"{_ODF}number-columns-repeated", 1))
        top += int(row.get(f"{_ODF}number-rows-repeated", 1))
    return spans
