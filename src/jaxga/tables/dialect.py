"""How lines of text divide into cells, judged from the first of them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from jaxga.errors import JaxgaError
from jaxga.tables.cells import is_number
from jaxga.tables.layout import SAMPLE_ROWS

_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_QUOTED = r'"(?:[^"]++|"")*+"'


def standardise(data: bytes, delimiter: str | None = None) -> tuple[bytes, str, tuple[str, ...]]:
    """The text as RFC 4180 has it, its delimiter, and a note if its lines had to be unwrapped."""
    head, notes = first_lines(data), tuple[str, ...]()
    if delimiter is None and (outer := _find_wrapper(head)):
        rows = csv.reader(io.StringIO(data.decode(), newline=""), delimiter=outer)
        data = "".join(outer.join(row).rstrip(outer) + "\n" for row in rows).encode()
        head, notes = first_lines(data), ("Removed the quotes or padding around whole lines.",)
    delimiter = delimiter or _find_delimiter(head)
    if delimiter == " ":
        data = re.sub(rf"(?<!\S)({_QUOTED})|(?<=\S)( )[ \t]*(?=\S)|[ \t]+".encode(), rb"\1\2", data)
    elif any(f'{delimiter} "' in line for line in head):
        data = re.sub(rf"(?<![^\r\n{delimiter}]) *({_QUOTED})".encode(), rb"\1", data)
    return data, delimiter, notes


def first_lines(data: bytes) -> list[str]:
    lines, rows = [], 0
    for match in _LINE.finditer(data):
        lines.append(match[0].decode())
        rows += bool(match[0].strip()) and not match[0].startswith(b"#")
        if rows >= SAMPLE_ROWS or (rows >= 12 and match.end() > 1 << 20) or len(lines) > 5000:
            break
    return lines


def split(text: Sequence[str], delimiter: str) -> tuple[list[list[str]], list[int]]:
    """The rows of some lines, and the line on which each starts."""
    reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True)
    rows, lines = [], [1]
    with suppress(csv.Error):  # a field too long to be one: not this delimiter
        for row in reader:
            rows.append(row)
            lines.append(reader.line_num + 1)
    return rows, lines[:-1]


def usual_width(rows: Sequence[Sequence[str]]) -> tuple[int, float]:
    """The commonest number of cells in a row, if more than one, and the share of such rows."""
    rows = [row for row in rows if any(row)]
    rows = [row for row in rows if not row[0].startswith("#")] or rows
    widths = Counter(len(row) for row in reversed(rows) if len(row) > 1)
    width, times = widths.most_common(1)[0] if widths else (1, 0)
    return width, times / max(len(rows), 1)


def check_quotes(data: bytes, start: int, delimiter: str) -> None:
    """Refuse a quoted cell that runs on to later lines and does not end where a cell ends."""
    cell = rf'(?<![^\r\n{delimiter}])(?:{_QUOTED}(?= *(?:[\r\n{delimiter}]|\Z))|("[^"\n]*\n))'
    for match in re.compile(cell.encode()).finditer(data, start):
        if match[1]:
            line = data.count(b"\n", 0, match.start()) + 1
            raise JaxgaError(f"Line {line} opens a quote that it does not close.")


def _find_delimiter(text: Sequence[str]) -> str:
    """The delimiter that splits lines most evenly. A comma loses ties: it may be a decimal mark."""
    shares = {
        delimiter: usual_width(split(text, delimiter)[0])[1]
        for delimiter in "\t;|,"
        if any(delimiter in line for line in text)
    }
    best = max(shares, key=shares.__getitem__, default=",")
    words = next((line for line in reversed(text) if line.strip()), "").split()
    spaced_commas = best == "," and all(is_number(word) for word in words if "," in word)
    if shares.get(best, 0) < 0.5 or (spaced_commas and not words[0].endswith(",")):
        rows = split([" ".join(line.split()) for line in text], " ")[0]
        if usual_width(rows)[1] >= max(shares.get(best, 0), 0.5):
            return " "
    return best


def _find_wrapper(text: Sequence[str]) -> str | None:
    """The delimiter of a spreadsheet that took whole lines for cells, and saved them so."""
    lines = [line.rstrip("\r\n") for line in text if line.strip(",; \r\n")]
    for outer in ",;":
        wrapped = re.compile(f'{_QUOTED}{outer}*|[^"{outer}]++{outer}+')
        for inner in "\t;|,":
            whole = [bool(wrapped.fullmatch(x)) and inner in x.rstrip(outer) for x in lines]
            # A spreadsheet that splits at commas splits most lines at their decimal commas.
            enough = sum(whole) > (0 if outer == "," != inner else len(lines) / 2)
            if enough and all(inner in line for line in lines[whole.index(True) :]):
                return outer
    return None
