"""What the user says of the cells: which of them are missing, and which columns hold levels."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from jaxga.errors import JaxgaError
from jaxga.tables.cells import decimal_mark, quantity
from jaxga.tables.columns import Cells, empty_rows, is_declared, is_long_id, text_columns
from jaxga.tables.grid import Table
from jaxga.tables.names import count, listing, normalise
from jaxga.tables.rows import as_labels
from jaxga.tables.spellings import find_strays, merge_notes

ANY_WORD = "*"


def with_missing(table: Table, texts: Sequence[str]) -> Table:
    """Empty the cells that equal one of `texts`: as words in any case, or as numbers."""
    words = {normalise(text) for text in texts} - {ANY_WORD, ""}
    if not words:
        return table
    codes = [code for word in words if (code := _number(word, table.decimal)) is not None]
    numbers = table.frame.select_dtypes("number", exclude="timedelta")
    hits = numbers.isin(codes)
    rows = {name: hits[name].to_numpy() for name in numbers.columns[hits.any()]}
    for name in table.frame.columns.difference(numbers.columns, sort=False):
        found = Cells.of(table.frame[name])
        spelt = [normalise(value) for value in found.values]
        missing = [
            text in words or (bool(codes) and _number(text, table.decimal) in codes)
            for text in spelt
        ]
        rows[name] = found.spread(missing) == 1
    return _emptied(table, rows, "cell")


def without_words(table: Table, numeric: Collection[str]) -> Table:
    """Empty every word in the `numeric` columns."""
    rows = {}
    for name, kind in table.frame.dtypes.items():
        if name in numeric and kind.kind in "OU":
            found = Cells.of(table.frame[name])
            rows[name] = found.spread(found.words(table.decimal).tolist()) == 1
    return _emptied(table, rows, "word")


def with_missing_again(table: Table, texts: Sequence[str], numeric: Collection[str]) -> Table:
    """For new rows, of which it is already known which columns are `numeric`."""
    table = with_missing(table, texts)
    return without_words(table, numeric) if ANY_WORD in texts else table


def mostly_numbers(table: Table) -> set[str]:
    """The columns that are text only because of some words among their numbers."""
    columns = {name: Cells.of(table.frame[name]) for name in text_columns(table.frame)}
    return {
        name
        for name, found in columns.items()
        if not any(map(is_long_id, found.values)) and found.mostly_numbers(table.decimal)
    }


def with_categories(table: Table, names: Sequence[str]) -> Table:
    """Declare that these columns hold levels. Numbers keep their text, so 01 is not 1."""
    columns, merged = {}, {}
    for name, column in as_labels(table, list(dict.fromkeys(names))).items():
        if column.dtype.kind == "O" and not is_declared(column):
            merged[name] = find_strays(column)
            column = column.mask(empty_rows(column)).replace(merged[name])
        columns[name] = column.astype("category")
    return _with_columns(table, columns, merge_notes(merged))


def _number(text: str, decimal: str | None) -> float | None:
    found = quantity(text, decimal_mark([text], None) or decimal or ".")
    return found[0] if found and not found[1] else None


def _emptied(table: Table, rows: Mapping[str, np.ndarray], noun: str) -> Table:
    """Without the cells in some rows of some columns. Where only numbers are left, it has those."""
    columns = {}
    for name in [name for name in table.frame if name in rows and rows[name].any()]:
        columns[name] = column = table.frame[name].mask(rows[name])
        if column.dtype.kind == "O" and not is_declared(column):
            found = Cells.of(column)
            with suppress(JaxgaError):  # An open decimal mark counts only once the column is used.
                numbers = found.parse(table.decimal)
                if None not in numbers and not any(map(is_long_id, found.values)):
                    columns[name] = pd.Series(found.spread(numbers), column.index)
    cells = count(sum(int(rows[name].sum()) for name in columns), noun)
    return _with_columns(table, columns, [f"Took {cells} as missing, in {listing(list(columns))}."])


def _with_columns(table: Table, columns: Mapping[str, pd.Series], notes: Sequence[str]) -> Table:
    if not columns:
        return table
    frame = pd.concat([table.frame.drop(columns=list(columns)), pd.DataFrame(columns)], axis=1)
    return replace(table, frame=frame[table.frame.columns], notes=(*table.notes, *notes))
