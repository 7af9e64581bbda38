"""A second table's columns, added to the rows that have the same id."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from jaxga import limits
from jaxga.errors import JaxgaError
from jaxga.tables.grid import Table
from jaxga.tables.guess import SAVED_INDEX
from jaxga.tables.names import count, distinct, level, listing, quote
from jaxga.tables.read import read_table
from jaxga.tables.rows import as_labels


class Join:
    """The table that `--join` names. Call it on each table, or block of rows, that it adds to."""

    def __init__(self, source: str, first: Table, decimal: str | None = None) -> None:
        """Its top row is data if it begins with an id of `first`, and otherwise its header."""
        try:
            table = read_table(source, decimal=decimal, header=True, every_row=True)
            if _key(table) in set(_ids(first)) and source != "-":
                table = read_table(source, decimal=decimal, header=False, every_row=True)
        except JaxgaError as error:
            raise JaxgaError(f"--join: {error}") from None
        self.table, ids = table, _ids(table)
        if len(table.frame.columns) < 2:
            raise JaxgaError(
                f"--join: {source!r} has one column. It needs ids, then the columns to add."
            )
        if _only_numbers_rows(table) and _only_numbers_rows(first):
            raise JaxgaError(
                "--join: the first column of both tables only numbers the rows, and rows are never"
                " paired by position. Begin both with a named column of ids."
            )
        self.ids = ids.dropna()
        if repeated := _repeated(self.ids):
            raise JaxgaError(
                f"--join: the first column of {source!r} repeats {_some(repeated)}. It needs one"
                " row for each id."
            )
        self._used = np.zeros(len(self.ids), bool)

    def __call__(self, table: Table) -> Table:
        """Every row stays. One whose id the joined table lacks gets empty cells."""
        ids, own = _ids(table), table.frame.columns.tolist()
        found = pd.Index(self.ids).get_indexer(ids)
        self._used[found[found >= 0]] = True
        lines = np.append(self.ids.index, -1)[found]
        others = [name for name in self.table.frame if name != _key(self.table)]
        limits.check_table_size(len(ids), len(own) + len(others))
        added = dict(zip(distinct([*own, *others])[len(own) :], others, strict=True))

        def beside(frame: pd.DataFrame, more: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
            more = more.reindex(lines).set_axis(table.frame.index).set_axis(names, axis=1)
            return pd.concat([frame, more], axis=1)

        def texts(wanted: Sequence[str]) -> pd.DataFrame:
            new = [name for name in wanted if name in added]
            first = table.written([name for name in wanted if name not in added])
            return beside(first, self.table.written([added[name] for name in new]), new)

        notes = [
            f"The joined {quote(old)} is called {quote(new)}, since both tables have that name."
            for new, old in added.items()
            if new != old
        ]
        if unmatched := ids[found < 0].fillna("").unique().tolist():
            notes.append(f"The joined table has no row for {_some(unmatched)}.")
        if repeated := _repeated(ids.dropna()):
            notes.append(f"Several rows have the same id, and join one row: {_some(repeated)}.")
        return replace(
            table,
            frame=beside(table.frame, self.table.frame[others], list(added)),
            notes=(*table.notes, *notes),
            index=tuple(dict.fromkeys([_key(table), *table.index])),
            texts=texts,
            spelt_out=table.spelt_out | {n for n in added if added[n] in self.table.spelt_out},
        )

    def require_match(self, table: Table) -> None:
        """Refuse a table that has no id in common with the joined one."""
        if (ids := _ids(table)).isin(self.ids).any():
            return
        message = (
            f"--join: no id is in both tables. Their first columns are {quote(_key(table))}"
            f" ({listing(ids.dropna().tolist(), 3)}) and {quote(_key(self.table))}"
            f" ({listing(self.ids.tolist(), 3)})."
        )
        if self.ids.isin(table.frame.columns).any():
            message += " The joined ids name the table's columns, so pass --transpose."
        raise JaxgaError(message)

    def notes(self) -> list[str]:
        """What was skipped in the joined table, once every row has had its turn."""
        notes = [f"Joined table: {note}" for note in self.table.notes]
        if unused := self.ids[~self._used].tolist():
            notes.append(f"Only the joined table has {_some(unused)}.")
        if nameless := len(self.table.frame) - len(self.ids):
            notes.append(f"The joined table has {count(nameless, 'row')} without an id.")
        return notes


def _key(table: Table) -> str:
    """The first column. Parquet keeps a pandas index last, where a text file has it first."""
    return table.index[0] if table.index else table.frame.columns[0]


def _ids(table: Table) -> pd.Series:
    """As the file spells them, so that 1.1 is not 1.10."""
    cells = as_labels(table, [_key(table)]).iloc[:, 0]
    return cells.astype(object).map(level, na_action="ignore").astype(object)


def _only_numbers_rows(table: Table) -> bool:
    cells = table.frame[_key(table)]
    counts_up = cells.dtype.kind == "i" and cells.iloc[0] in (0, 1) and (np.diff(cells) == 1).all()
    return bool(counts_up and SAVED_INDEX.fullmatch(_key(table)))


def _repeated(ids: pd.Series) -> list[str]:
    return ids[ids.duplicated()].unique().tolist()


def _some(ids: Sequence[str]) -> str:
    return f"{count(len(ids), 'id')} ({listing(ids, 10)})"
