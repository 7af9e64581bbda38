"""The rows of the user's own test table, held to what the training table was like."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jaxga import limits
from jaxga.errors import JaxgaError
from jaxga.tables.cells import Notation
from jaxga.tables.coding import (
    require_filled,
)
from jaxga.tables.columns import Cells, empty_rows
from jaxga.tables.dataset import Dataset
from jaxga.tables.grid import Table
from jaxga.tables.names import level, listing, quote
from jaxga.tables.notation import NumberReader
from jaxga.tables.rows import as_labels, with_levels_spelt, with_rows
from jaxga.tables.schema import NewRows, columns_of
from jaxga.tables.spellings import merge_notes


def with_test_rows(
    data: Dataset, test: Table, target: str
) -> tuple[Dataset, np.ndarray, list[str]]:
    """Add the test rows that have a target. Also gives their positions, and what was unusual."""
    frame = test.frame.copy(deep=False)
    if data.classes is None:
        frame[target] = NumberReader(target, data.notations.get(target, Notation()))(test)
    else:
        frame[target] = as_labels(test, [target])[target]
    text = {name: levels for name, levels in zip(data.names, data.levels, strict=True) if levels}
    known = text | {target: tuple(map(level, data.classes or ()))}
    test = replace(test, frame=with_levels_spelt(replace(test, frame=frame), known))
    rows = np.flatnonzero(~empty_rows(test.frame[target], data.classes or ()))
    if not len(rows):
        raise JaxgaError(f"No row has a value in {quote(target)}, so none can be scored.")
    test, new_rows = with_rows(test, rows), NewRows(columns_of(data))
    limits.check_table_size(data.rows + len(rows), frame.shape[1])
    values, found = new_rows(test), Cells.of(test.frame[target])
    aliases = {name: Cells.of(test.frame[name]).aliases(levels) for name, levels in text.items()}
    if data.classes is None:
        numbers = np.asarray(found.numbers(test.decimal, insist=True))
        codes = require_filled(found.column, numbers, "a target")
    elif (unknown := np.isnan(codes := found.positions(data.classes))).any():
        raise found.error(unknown, f"is not among the training classes, {listing(data.classes)}.")
    aliases[target] = found.aliases(data.classes or ())
    values = np.concatenate([data.values, values], axis=1)
    codes = np.concatenate([data.target, codes.astype(data.target.dtype)])
    data = replace(data, values=values, target=codes, test_rows=len(rows))
    return data, rows, [*merge_notes(aliases), *new_rows.finish()]


def shared_groups(column: str, groups: Sequence[object]) -> JaxgaError:
    """The error for groups that have rows in the training table and in the test table."""
    which = f" {listing(groups)}" if groups else ""
    return JaxgaError(
        f"--test: Both tables have rows of {quote(column)}{which}."
        " Keep each group on one side, or pass --groups none."
    )
