"""CSV files that a spreadsheet opens without running or garbling any of their text."""

import codecs
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

_FORMULA = r"(?s)^(\s*[=+\-@].|[\t\r])"
_NUMBER = r"^\s*[+-]?(\d[\d.,]*|[.,]\d+)([eE][+-]?\d+)?\s*%?$"


def write_csv(path: Path, frame: pd.DataFrame) -> None:
    """Text that would be read as a formula gains a leading apostrophe. Numbers never do."""
    names = _inert(pa.array([str(name) for name in frame.columns], pa.string()))
    columns = [_cells(column) for _, column in frame.items()]
    texts = [array for array in (names, *columns) if array.type == pa.string()]
    with path.open("wb") as file:
        # Without the mark, Excel reads UTF-8 as a local code page. ASCII does not need it.
        if any(pc.any(pc.invert(pc.string_is_ascii(text))).as_py() for text in texts):
            file.write(codecs.BOM_UTF8)
        csv.write_csv(pa.table(columns, names.to_pylist()), file)


def _cells(column: pd.Series) -> pa.Array:
    if column.dtype.kind in "iufb":
        return pa.array(column, from_pandas=True)
    return _inert(pa.array(column.astype("string"), from_pandas=True).cast(pa.string()))


def _inert(text: pa.Array) -> pa.Array:
    risky = pc.and_not(*(pc.match_substring_regex(text, rule) for rule in (_FORMULA, _NUMBER)))
    return pc.if_else(risky, pc.binary_join_element_wise("'", text, ""), text)
