"""CSV files that a spreadsheet opens without running or garbling any of their text."""

import codecs
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from jaxga.tables.cells import is_number

_FORMULA = r"(?s)^(\s*[=+\-@].|[\t\r])"
_CELLS_AT_ONCE = 1 << 20


def write_csv(path: Path, frame: pd.DataFrame) -> None:
    names, columns = _texts(frame)
    with path.open("wb") as file:
        # Without the mark, Excel reads UTF-8 as a local code page. ASCII does not need it.
        if not all(pc.all(pc.string_is_ascii(c), min_count=0).as_py() for c in (names, *columns)):
            file.write(codecs.BOM_UTF8)
        file.writelines(text.encode() for text in _lines(names, columns))


def csv_text(frame: pd.DataFrame, *, header: bool) -> Iterator[str]:
    """The CSV text of a frame, some whole lines at a time."""
    return islice(_lines(*_texts(frame)), not header, None)


def _texts(frame: pd.DataFrame) -> tuple[pa.Array, list[pa.Array]]:
    """Text that would be read as a formula gains a leading apostrophe. Numbers never do."""
    names = _quoted(pa.array([str(name) for name in frame.columns], pa.string()))
    return names, [_cells(column) for _, column in frame.items()]


def _lines(names: pa.Array, columns: list[pa.Array]) -> Iterator[str]:
    yield f"{','.join(names.to_pylist())}\n"
    step = _CELLS_AT_ONCE // len(columns) + 1
    for start in range(0, len(columns[0]), step):
        part = (column[start : start + step] for column in columns)
        lines = pc.binary_join_element_wise(*part, ",", null_handling="replace")
        yield "\n".join(lines.to_pylist()) + "\n"


def _cells(column: pd.Series) -> pa.Array:
    """A column of numbers has no quotes, even where it is held as the text of its file."""
    if column.dtype.kind in "iufb":
        return pa.array(column, from_pandas=True).cast(pa.string())
    cells = column if isinstance(column.dtype, pd.StringDtype) else column.astype("string")
    text = pa.array(cells.array).cast(pa.string())
    with suppress(pa.ArrowInvalid):
        text.cast(pa.float64())
        return text
    return _quoted(text)


def _quoted(text: pa.Array) -> pa.Array:
    risky = text.filter(pc.match_substring_regex(text, _FORMULA)).unique().to_pylist()
    formulas = pa.array([cell for cell in risky if not is_number(cell.strip())], pa.string())
    opening = pc.if_else(pc.is_in(text, formulas), "\"'", '"')
    return pc.binary_join_element_wise(opening, pc.replace_substring(text, '"', '""'), '"', "")
