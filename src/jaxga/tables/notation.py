"""How a column's numbers were written, and new cells read in the same way."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from jaxga.tables.cells import NO_NUMBER, Notation, decimal_mark, is_number, quantity
from jaxga.tables.columns import Cells, is_declared, text_columns
from jaxga.tables.grid import Table
from jaxga.tables.names import quote

_OTHER_MARK = {".": ",", ",": "."}
_HEAD = 100
"""So many cells settle a decimal mark, however long the table or its blocks are."""


def notations_of(table: Table, names: Iterable[str]) -> dict[str, Notation]:
    """Of those of these numeric columns that are not in plain numbers with a decimal point."""
    found, spelt_out = {}, spelt_out_columns(table)
    for name in names:
        if name not in spelt_out:
            found[name] = Notation(table.decimal or ".")
            continue
        texts = _texts(Cells.of(_as_written(table, name)))
        mark = decimal_mark(texts, None) or table.decimal or "."
        numbers = {text: pair[1] for text in texts if (pair := quantity(text, mark))}
        if numbers:
            both = mark, _OTHER_MARK[mark]
            shown = [each if any(each in text for text in numbers) else "" for each in both]
            found[name] = Notation(shown[0], shown[1], max(numbers.values()))
    return {name: own for name, own in found.items() if own != Notation()}


@dataclass
class NumberReader:
    """Reads one column of a new table, block by block, and holds it to one decimal mark."""

    name: str
    trained: Notation
    usual: tuple[float, float] = (-np.inf, np.inf)
    """A number between these may lack the training rows' unit, or have one that they lacked."""
    given_mark: str | None = None
    _mark: str | None = None

    def again(self, table: Table, spelt_out: set[str]) -> pd.Series | None:
        """As a call, but None where the table's own numbers are plain, and right."""
        if self.name in spelt_out or self.trained.thousands == "." or self.trained.unit:
            return self(table)
        column = table.frame[self.name]
        if (
            not self._mark
            and column.dtype.kind == "f"
            and ((column - column.round()).abs() > 0).any()
        ):
            self._mark = table.decimal
        return None

    def __call__(self, table: Table) -> pd.Series:
        """As numbers. A column with words, or with a mark that is still open, stays as it is."""
        found = Cells.of(_as_written(table, self.name))
        marked = [text for text in _texts(found) if ("." in text or "," in text)]
        if not self._mark and (marked := [text for text in marked[:_HEAD] if is_number(text)]):
            self._mark = self._mark_of(marked, table)
            if not self._mark:
                return table.frame[self.name]
        read = [self._read(value) for value in found.values]
        strays = [
            pair is None and is_number(str(v).strip())
            for pair, v in zip(read, found.values, strict=True)
        ]
        if any(strays):
            raise found.error(
                found.spread(strays) == 1,
                f"does not have the decimal mark {quote(self._mark)}, by which the rows above it "
                "were read. Pass --decimal to say which mark the table has.",
            )
        self._require_same_unit(found, read)
        if self.trained.thousands == ".":
            self._refuse_misread_thousands(found)
        if None in read:
            return table.frame[self.name]
        return pd.Series(found.spread([pair and pair[0] for pair in read]), found.column.index)

    def _mark_of(self, marked: Sequence[str], table: Table) -> str | None:
        """What the column or its table proves. If none does, '1.234' is as in training."""
        if mark := decimal_mark(marked, None) or self.given_mark:
            return mark
        head = table.written(table.frame.columns[:_HEAD].tolist()).head(_HEAD)
        if mark := decimal_mark((c for c in head.to_numpy().flat if isinstance(c, str)), None):
            return mark
        known = {self.trained.decimal, self.trained.thousands} & {*marked[0]}
        if self.trained.thousands in known:
            return _OTHER_MARK[self.trained.thousands]
        return self.trained.decimal if known else table.decimal

    def _read(self, value: object) -> tuple[float, str] | None:
        text = str(value).strip()
        if text.lower() in NO_NUMBER:
            return np.nan, self.trained.unit
        return quantity(text, self._mark or "." if isinstance(value, str) else ".")

    def _refuse_misread_thousands(self, found: Cells) -> None:
        """pandas or a spreadsheet may have read the text before jaxga could."""
        low, high = self.usual
        for at, value in enumerate(found.values):
            if isinstance(value, float) and value < low <= 1000 * value <= high:
                raise found.error(
                    found.codes == at,
                    "is a thousandth of what the training table had, where a point parted the "
                    "thousands. Give that column as text, or as plain numbers.",
                )

    def _require_same_unit(self, found: Cells, read: Sequence[tuple[float, str] | None]) -> None:
        """A spreadsheet shows 1200 as $1,200, so a unit may come and go. It shows 0.35 as 35%."""
        (low, high), trained = self.usual, self.trained.unit
        for at, (number, unit) in enumerate(pair or (np.nan, trained) for pair in read):
            both = {unit, trained}
            if len(both) > 1 and ("" not in both or "%" in both or not low <= number <= high):
                now, then = (
                    f"the unit {quote(each)}" if each else "no unit" for each in (unit, trained)
                )
                raise found.error(
                    found.codes == at,
                    f"has {now}, but the training table had {then}. Write it as it was there.",
                )


def spelt_out_columns(table: Table) -> set[str]:
    """Those whose cells are more than plain numbers."""
    return {*table.spelt_out, *text_columns(table.frame)}


def _as_written(table: Table, name: str) -> pd.Series:
    """Without the cells that the user has said are missing."""
    column = table.frame[name]
    if column.dtype.kind not in "iuf" or is_declared(column):
        return column
    return table.written([name])[name].mask(column.isna().to_numpy())


def _texts(found: Cells) -> list[str]:
    return [value.strip() for value in found.values if isinstance(value, str)]
