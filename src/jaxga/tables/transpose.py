"""A table that has a column for each example, turned so that it has a row for each."""

import numpy as np
import pandas as pd
import pyarrow as pa

from jaxga import limits
from jaxga.tables.grid import Grid, Table, data_columns, skipped_note
from jaxga.tables.layout import SAMPLE_ROWS, find_layout

_NOTE = "Transposed the table, so a row's number is that of its column in the file."


def transposed(grid: Grid, header: bool | None) -> Grid:
    """`grid` holds text, under its top row. `header` says whether its first column holds names."""
    assert grid.header is not None
    sideways, keep, filler = data_columns(grid)
    height, width = len(sideways), int(keep.sum()) + 1
    limits.check_table_size(height - 1, width)
    pieces = []
    for top, column in zip(grid.header, sideways, strict=True):
        pieces += [pa.array([top], pa.string()), *column.chunks]
    cells = pa.concat_arrays(pieces).fill_null("")
    lines = np.arange(1, height + 1)
    sample = [cells.slice(at * width, width).to_pylist() for at in range(min(height, SAMPLE_ROWS))]
    layout = find_layout(sample, lines.tolist(), header)
    starts = np.arange(layout.start, height) * width
    columns = [pa.chunked_array([cells.take(starts + at)]) for at in range(width)]
    notes = (*grid.notes, *skipped_note(grid.lines[filler].tolist()), _NOTE, *layout.notes)
    return Grid(columns, layout.header, lines[layout.start :], notes, grid.decimal)


def as_grid(table: Table) -> Grid:
    """A typed table as text, with the labels of its rows first."""
    names = list(dict.fromkeys([*table.index, *table.frame.columns]))
    texts = [table.frame[name].astype(pd.StringDtype()) for name in names]
    columns = [
        pa.chunked_array([pa.array(text.to_numpy(na_value=""), pa.string())]) for text in texts
    ]
    return Grid(columns, names, table.frame.index.to_numpy(), table.notes, ".")
