"""Where a table starts, judged from its first rows: titles, then a header or none, then data."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from jaxga.errors import JaxgaError
from jaxga.tables.cells import NO_NUMBER, is_number, is_word, quantity
from jaxga.tables.names import count, normalise, quote, spell

SAMPLE_ROWS = 120
_EDGE = 60  # of a wide table, this many columns at each end are looked at
_USUAL_NAMES = {"label", "class", "target", "y", "id"}

Row = Sequence[str]


@dataclass(frozen=True)
class Layout:
    header: list[str] | None
    """One name a column, blank where it has none."""
    start: int
    """The position of the first row of data."""
    notes: tuple[str, ...]
    top: int
    """The position of the header, or else of the first row of data."""
    guessed: bool
    """Whether no row shows itself to be the header, by words above numbers."""


def find_layout(rows: Sequence[Row], lines: Sequence[int], header: bool | None) -> Layout:
    """Lay out rows of one length. `lines` numbers them, and `header` overrides the guess."""
    kept = _filled_rows(rows)
    sample = _Sample([rows[position] for position in kept])
    first = sample.first_row()
    found = sample.named_row() if header is not False else None
    notes, guessed = [], found is None
    if found is None and header is None:
        header = sample.is_header(first, lines[kept[first]])
        if header:
            notes.append(f"Took row {lines[kept[first]]} as the header; if not, pass --no-header.")
        else:
            notes.append("Found no header, so columns are numbered; if it has one, pass --header.")
    if found is None and header:
        found = first

    if found is None:
        names, start, skipped = None, kept[first], first
    else:
        names, end = [spell(cell) for cell in rows[kept[found]]], found + 1
        if found and sample.filled[found - 1] > 1 and kept[found - 1] + 1 == kept[found]:
            above = rows[kept[found - 1]]  # a merged cell keeps its text in its top row
            names = [name or spell(cell) for name, cell in zip(names, above, strict=True)]
        for ordinal in ("second", "third", "fourth", "fifth"):
            if end >= len(kept) - 1 or not sample.is_subheader(end):
                break
            notes.append(f"Skipped row {lines[kept[end]]}, a {ordinal} header row.")
            end += 1
        start, skipped = kept[end - 1] + 1, found
    if skipped:
        notes.insert(0, f"Skipped {count(skipped, 'row')} above the table.")
    return Layout(names, start, tuple(notes), kept[skipped], guessed)


def layout_to_transpose(rows: Sequence[Row]) -> Layout:
    """Only titles are skipped: every row from the top one on is to become a column."""
    kept = _filled_rows(rows)
    first = _Sample([rows[position] for position in kept]).first_row()
    notes = (f"Skipped {count(first, 'row')} above the table.",) if first else ()
    return Layout(list(rows[kept[first]]), kept[first] + 1, notes, kept[first], guessed=True)


def _filled_rows(rows: Sequence[Row]) -> list[int]:
    kept = [position for position, row in enumerate(rows) if any(map(str.strip, row))]
    if not kept:
        raise JaxgaError("The table is empty.")
    return kept


class _Sample:
    """The first rows that are not empty. The later of them show what each column holds."""

    def __init__(self, rows: Sequence[Row]) -> None:
        if len(rows[0]) > 2 * _EDGE:
            rows = [[*row[:_EDGE], *row[-_EDGE:]] for row in rows]
        self.rows = [[cell.strip() for cell in row] for row in rows]
        self.filled = [sum(map(bool, row)) for row in self.rows]
        half = len(rows) // 2
        self.usual = median(self.filled[half:])
        self.numeric = [
            position
            for position, cells in enumerate(zip(*self.rows[half:], strict=True))
            if sum(map(is_number, cells)) > sum(map(is_word, cells))
        ]

    def first_row(self) -> int:
        """The first row that is neither a title nor a comment."""
        for position, row in enumerate(self.rows):
            lead = next((cell for cell in row if cell), "")
            short = self.filled[position] <= max(self.usual / 2, self.usual > 1)
            over_ids = len(row) == 2 and not row[0]  # as pandas and R save one column
            if not (short and is_word(lead) and not over_ids) and not self._is_comment(position):
                return position
        return 0

    def named_row(self) -> int | None:
        """The fullest row above the data that has words where the data has numbers."""
        wordy = []
        for position in range(len(self.rows)):
            if self._is_wordy(position):
                if self.filled[position] > self.usual / 2:
                    wordy.append(position)
            elif self.filled[position] >= 0.8 * self.usual and not self._is_comment(position):
                break
        wordy = [position for position in wordy if not self._is_comment(position)] or wordy[::-1]
        return max(wordy, key=lambda at: len(set(self.rows[at]) - {""}), default=None)

    def is_subheader(self, position: int) -> bool:
        """Whether a row under the header holds units or more names, and no data."""
        cells = [self.rows[position][column] for column in self.numeric]
        if any(map(is_number, cells)) or any(self._recurs(position)):
            return False
        return self._is_wordy(position) or self._is_foreign(position)

    def is_header(self, position: int, line: int) -> bool:
        """Judge a first row that has numbers over numbers, or words over words."""
        row, below = self.rows[position], self.rows[position + 1 :]
        recurs = self._recurs(position)
        if not self.numeric:
            return sum(recurs) <= len(recurs) / 2
        if any(recurs):
            return False
        if _USUAL_NAMES & set(map(normalise, row)):
            return True
        strays = [row[column] for column in self.numeric if is_word(row[column])]
        numbers = {at: pair[0] for at in self.numeric if (pair := quantity(row[at]))}
        steps = {after - before for before, after in pairwise(numbers.values())}
        if len(numbers) >= 3 and (min(steps) > 0 or max(steps) < 0):  # years, wavelengths, 0 1 2
            far = sum(_is_far(value, [r[at] for r in below]) for at, value in numbers.items())
            if strays or far > len(numbers) / 2 or (len(numbers) >= 5 and len(steps) <= 2):
                return True
        if strays:
            raise JaxgaError(
                f"Row {line} has both numbers and the word {quote(strays[0])} above numbers, so it"
                " may be a header or data. Pass --header or --no-header."
            )
        return False

    def _is_comment(self, position: int) -> bool:
        marked = [
            row[0].startswith("#") and row[0].lower() not in NO_NUMBER
            for row in (self.rows[position], self.rows[-1])
        ]
        return marked[0] and not marked[1] and self.rows[position][0] != "#"

    def _is_wordy(self, position: int) -> bool:
        cells = [self.rows[position][column] for column in self.numeric]
        return sum(map(is_word, cells)) > sum(map(is_number, cells))

    def _is_foreign(self, position: int) -> bool:
        """Whether a row is unlike all below it in three columns that hold numbers or few levels."""
        unlike = []
        for column, cell in enumerate(self.rows[position]):
            below = [row[column] for row in self.rows[position + 1 :]]
            regular = column in self.numeric or len(set(below)) <= len(below) / 3
            if regular and cell not in below:
                unlike.append(cell)
            elif regular and cell:
                return False
        return len(unlike) >= 3 and any(map(is_word, unlike))

    def _recurs(self, position: int) -> list[bool]:
        """For each word in a text column: does it appear again further down?"""
        below = self.rows[position + 1 :]
        return [
            any(normalise(row[column]) == normalise(cell) for row in below)
            for column, cell in enumerate(self.rows[position])
            if column not in self.numeric and is_word(cell)
        ]


def _is_far(value: float, cells: Sequence[str]) -> bool:
    numbers = [pair[0] for pair in map(quantity, cells) if pair]
    low, high = min(numbers, default=value), max(numbers, default=value)
    return not 2 * low - high <= value <= 2 * high - low
