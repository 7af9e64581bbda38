"""Parquet and ARFF, which declare what each column holds. Their text is categories as it stands."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
from pandas.api.types import infer_dtype

from jaxga import limits
from jaxga.errors import JaxgaError
from jaxga.tables.columns import Cells, text_columns
from jaxga.tables.dates import holds_dates
from jaxga.tables.grid import Table
from jaxga.tables.names import distinct, listing, quote, spell

_ATTRIBUTE = re.compile(r"""(?i)(@attribute\s+(?:'.*?'|".*?"|\S+))\s+(\w*)\s*(.*)""")
_JAVA_FIELDS = {
    "yy": "%y", "y": "%Y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "D": "%j",
    "EEEE": "%A", "E": "%a", "H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f", "a": "%p",
    "Z": "%z", "X": "%z", "z": "%Z",
}  # fmt: skip


def read_parquet(data: bytes) -> Table:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(pa.BufferReader(pa.py_buffer(data)))
    limits.check_table_size(file.metadata.num_rows, len(file.schema_arrow))
    return _from_arrow(file.read())


def parquet_blocks(source: BinaryIO, rows: int) -> Iterator[Table]:
    from pyarrow.parquet import ParquetFile

    file, first = ParquetFile(source), 1
    rows = min(rows, 64 * rows // len(file.schema_arrow) + 1)
    for batch in file.iter_batches(rows):
        block = _from_arrow(pa.Table.from_batches([batch]), first)
        yield block if first == 1 else replace(block, notes=())
        first += len(batch)


def _from_arrow(table: pa.Table, first: int = 1) -> Table:
    saved, labels = (
        table.schema.names,
        (table.schema.pandas_metadata or {}).get("index_columns", ()),
    )
    names = distinct(spell(name) or f"unnamed{at + 1}" for at, name in enumerate(saved))
    table = table.rename_columns(names).replace_schema_metadata()
    nested = [field.name for field in table.schema if pa.types.is_nested(field.type)]
    frame = table.drop_columns(nested).to_pandas(date_as_object=False)
    texts = [name for name in text_columns(frame) if infer_dtype(frame[name]) == "string"]
    texts = [name for name in texts if not holds_dates(frame[name])]
    frame = frame.astype(dict.fromkeys(texts, "category")) if texts else frame
    frame.index = pd.RangeIndex(first, first + len(frame))
    index = tuple(new for old, new in zip(saved, names, strict=True) if old in labels)
    notes = (f"Skipped columns of lists: {listing(nested)}.",) if nested else ()
    gapped = {
        f.name
        for f in table.schema
        if pa.types.is_signed_integer(f.type) and table[f.name].null_count
    }

    def whole_numbers(wanted: Sequence[str]) -> pd.DataFrame:
        """As floats beside their gaps, long ids have been rounded."""
        own = table.select([name for name in wanted if name in gapped])
        return (
            own.to_pandas(types_mapper=lambda _: pd.Int64Dtype()).set_axis(frame.index)
            if own.num_columns
            else frame[[]]
        )

    return Table(frame, notes, index=index, texts=whole_numbers if gapped else None)


def read_arff(text: str, notes: tuple[str, ...]) -> Table:
    import arff

    lines = [line.strip() for line in text.split("\n")]
    start = next((at for at, line in enumerate(lines) if line.lower().startswith("@data")), 0)
    numbers = [at + 1 for at, line in enumerate(lines) if at > start and line and line[0] != "%"]
    found = {at: match for at in range(start) if (match := _ATTRIBUTE.match(lines[at]))}
    limits.check_table_size(len(numbers), len(found))
    # The library knows no dates, and would cut off the fractions that Weka keeps in an integer.
    for at, match in found.items():
        if kind := {"date": "string", "integer": "real"}.get(match[2].lower()):
            lines[at] = f"{match[1]} {kind}"
    try:
        content = arff.loads("\n".join(lines))
    except (arff.ArffException, ValueError) as error:
        raise JaxgaError(f"Cannot read the file as ARFF: {spell(error)}") from None
    names = distinct(spell(name) for name, _ in content["attributes"])
    frame = pd.DataFrame(content["data"], index=numbers, columns=names)
    for name, match in zip(names, found.values(), strict=True):
        if match[2].lower() == "date":
            frame[name] = _dates(frame[name], match[3])
        elif match[2].lower() in ("", "string"):
            frame[name] = frame[name].astype("category")
    return Table(frame, notes)


def _dates(column: pd.Series, pattern: str) -> pd.Series:
    """Text in one of Java's date formats, as dates."""

    def field(match: re.Match[str]) -> str:
        letters = match[2] and _JAVA_FIELDS.get(match[0], _JAVA_FIELDS.get(match[2]))
        return letters or match[1] or match[0]

    pattern = re.sub(r"""^(['"])(.*)\1$""", r"\2", pattern).replace("\\", "")
    pattern = pattern or "yyyy-MM-dd'T'HH:mm:ss"
    form = re.sub(r"'([^']*)'|([A-Za-z])\2*", field, pattern.replace("%", "%%"))
    try:
        dates = pd.to_datetime(column, format=form, exact=False, utc=True, errors="coerce")
    except (ValueError, re.error):
        dates = column.where(column.isna())
    if (unread := (dates.isna() & column.notna()).to_numpy()).any():
        raise Cells.of(column).error(unread, f"is not a date of the form {quote(pattern)}.")
    return pd.to_datetime(dates, utc=True).dt.tz_localize(None)
