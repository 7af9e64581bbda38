"""Numbers that look like codes for a missing value, such as -9999 among temperatures."""

import re
from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float

from jaxga.errors import JaxgaError
from jaxga.tables.dataset import Dataset
from jaxga.tables.names import count, decimal, listing, quote, spell

_FEWEST_ROWS = 3
"""Fewer cells are typing errors, which the encoder's fences bring in."""
_MOST_CODES = 3
"""At one end of a column, as in 97, 98 and 99 for three reasons to have no answer."""
_CUSTOMARY = re.compile(r"-?(?:9|9+[789]|999+\.\d+|666+|777+|888+)")
_FAR = 10
"""How many ranges of the other cells away any other number must lie."""
_FEW_LEVELS = 10
"""So few values may lie any distance apart, as doses do."""
_SAMPLE_ROWS = 2048
_BLOCK_COLUMNS = 512


@dataclass(frozen=True)
class Sentinel:
    column: str
    code: float
    rows: int
    others: tuple[float, float]
    """The lowest and highest of the column's other numbers."""

    def __str__(self) -> str:
        low, high = map(decimal, self.others)
        return (
            f"In {quote(self.column)}, {count(self.rows, 'cell')} hold {spell(self.code)}, far"
            f" from the others ({low} to {high})"
        )


def find_sentinels(data: Dataset) -> list[Sentinel]:
    """Among the numeric features of the training rows."""
    values = data.values[:, : data.rows - data.test_rows]
    numeric = np.flatnonzero([levels is None for levels in data.levels])
    numeric = np.setdiff1d(numeric, data.date_columns)
    sample = np.random.default_rng(0).permutation(values.shape[1])[:_SAMPLE_ROWS]
    found = []
    for some in np.array_split(numeric, len(numeric) // _BLOCK_COLUMNS + 1):
        for at in some[_may_have_codes(values[np.ix_(some, sample)])]:
            found += _sentinels_in(data.names[at], values[at])
    return found


def refuse_sentinels(data: Dataset, target: str) -> None:
    """Ask whether such numbers are real. A target's few far cells are left to the wild ones."""
    found = find_sentinels(data)
    if data.classes is None:
        cells = data.target[: data.rows - data.test_rows]
        most_wild = max(len(cells) // 100, _FEWEST_ROWS)
        found += [each for each in _sentinels_in(target, cells) if each.rows > most_wild]
    if found:
        codes = dict.fromkeys(spell(each.code) for each in found)
        options = " ".join(f"--missing {code}" for code in list(codes)[:10])
        raise JaxgaError(
            f"{_described(found)} If that means missing, pass {options}. If it is real,"
            " pass --missing '' to say that the table has no further codes."
        )


def sentinel_findings(data: Dataset) -> list[str]:
    """A line that names them, for a run that goes on."""
    found = find_sentinels(data)
    return [f"{_described(found)} That is taken as a real number, not as missing."] if found else []


def _described(found: list[Sentinel]) -> str:
    """One sentence on the first, and the names of the other columns."""
    others = list(dict.fromkeys(each.column for each in found))[1:]
    return f"{found[0]}; likewise in {listing(others, 20)}." if others else f"{found[0]}."


def _may_have_codes(block: Float[np.ndarray, "columns rows"]) -> Bool[np.ndarray, " columns"]:
    """A quick look that clears most columns: a code leaves a gap of a third of the range."""
    steps = np.nan_to_num(np.diff(np.sort(block) / 8))  # eighths, so that nothing overflows
    widest = steps.max(axis=1, initial=0)
    varied = np.count_nonzero(steps, axis=1) > _FEW_LEVELS
    return (3 * widest >= steps.sum(axis=1)) & (varied | (np.abs(block) >= 9).any(axis=1))


def _sentinels_in(name: str, cells: np.ndarray) -> list[Sentinel]:
    """The outermost values that repeat, and lie further from the others than those reach."""
    values, rows = np.unique(cells[~np.isnan(cells)], return_counts=True)
    ends = [(low, high) for low in range(_MOST_CODES + 1) for high in range(_MOST_CODES + 1)]
    for low, high in sorted(ends[1:], key=sum, reverse=True):
        others = values[low : max(len(values) - high, 0)].tolist()
        outer = [*range(low), *range(len(values) - high, len(values))]
        if len(others) < 2 or rows[outer].max() < _FEWEST_ROWS:
            continue
        if all(_is_code(float(values[at]), rows[at], others) for at in outer):
            span = (others[0], others[-1])
            return [Sentinel(name, float(values[at]), int(rows[at]), span) for at in outer]
    return []


def _is_code(value: float, rows: int, others: list[float]) -> bool:
    gap, reach = max(others[0] - value, value - others[-1]), others[-1] - others[0]
    if _CUSTOMARY.fullmatch(spell(value)):
        return gap > reach
    # Zero is often real, however far off.
    return value != 0 and rows >= _FEWEST_ROWS and len(others) > _FEW_LEVELS and gap > _FAR * reach
