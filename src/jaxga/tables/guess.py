"""What a column is for, where the user has not said: target, groups, or no feature at all."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from jaxga import limits
from jaxga.errors import JaxgaError
from jaxga.tables.cells import is_word
from jaxga.tables.coding import FEW_NUMBERS, Levels, are_few
from jaxga.tables.columns import Cells, empty_rows
from jaxga.tables.dataset import Dataset
from jaxga.tables.names import find_column, listing, normalise, quote
from jaxga.tables.times import are_dates

TARGETS = {"label", "class", "target", "y"}
NUMBERS_IN_TEXT = "text around numbers, which must stand alone or share one unit"
_GROUP = re.compile(
    r"(?:id[\W_]*)?(?:subject|subj|participant|patient|person|individual|volunteer|respondent"
    r"|speaker|donor|user|animal)[\W_]*(?:id|no|nr|nbr|num|number|code|name)?[\W_]*"
)
ID_NAME = re.compile(
    r"(?i:(?:.*[\W_])?(?:id|uuid|guid)|id[\W_].*|index|idx|#|nr|no\.?|row[\W_]*(?:no|num|number|id)?"
    r"|(?:sample|specimen|case|record|serial)[\W_]*(?:no\.?|nr|num|number)"
    r"|unnamed[\W_]*\d+|__index_level_\d+__)|.*[a-z](?:Id|ID)"
)
SAVED_INDEX = re.compile(r"unnamed1|Unnamed: \d+(?:\.\d+)?|__index_level_\d+__|level_0")
_REAL = r"(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?"
_COMPLEX = re.compile(rf"\(?[+-]?{_REAL} ?[+-] ?{_REAL}[ij]\)?", re.IGNORECASE)
_MEASUREMENT = re.compile(r"(?:^|[\s(\[<>=~])[+-]?\d+[.,]\d+(?![.,]?\d)")
_TRANSPOSE = "If the table has a column for each example, pass --transpose."


def guess_target(frame: pd.DataFrame, free: Sequence[str]) -> str:
    """The one column with a target's name, else the last if it looks like class labels."""
    if not free:
        raise JaxgaError("No column is left to be the target. Drop fewer columns.")
    named = [name for name in free if normalise(name) in TARGETS]
    has_axes = {"x", "y", "z"} <= set(map(normalise, free))
    sure = [name for name in named if not (has_axes and normalise(name) == "y")]
    if len(sure) == 1:
        return sure[0]
    last, sideways = free[-1], _may_be_sideways(frame)
    may_be_example = sideways and _is_like_the_others(frame, last)
    if (last in sure or not named) and not may_be_example and _looks_like_labels(frame[last]):
        return last
    edges = dict.fromkeys([*free[:-30:-1], *free[:30]])
    labels = [name for name in edges if _looks_like_labels(frame[name])]
    likely = sure or list(dict.fromkeys([*labels, *named])) or list(edges)
    question = f"Which column is the target? Pass --target. Candidates: {listing(likely, 8)}."
    raise JaxgaError(f"{question} {_TRANSPOSE}" if sideways else question)


def refuse_target_in_a_row(frame: pd.DataFrame, target: str) -> None:
    """Offer to transpose a table that has no such column, and may have such a row."""
    try:
        find_column(frame.columns.tolist(), target, "--target")
    except JaxgaError as error:
        if _may_be_sideways(frame) or normalise(target) in map(normalise, frame.iloc[:, 0]):
            raise JaxgaError(f"{error} {_TRANSPOSE}") from None
        raise


def _may_be_sideways(frame: pd.DataFrame) -> bool:
    """Whether it is a matrix of numbers, with a name for each row in its first column."""
    names, row = frame.iloc[:, 0], frame.iloc[len(frame) // 2, 1:]
    named = names.dtype.kind == "O" and names.nunique() > 0.9 * len(names)
    return named and sum(is_word(str(cell)) for cell in row) < len(row) / 10


def _is_like_the_others(frame: pd.DataFrame, name: str) -> bool:
    """Whether a column's name, or its values, are just those of the columns before it."""
    others = frame.columns[1:].drop(name, errors="ignore")[-10:]
    stems = {re.sub(r"\d+", "", each) for each in (name, *others)}
    values = set(frame[name].dropna())
    alike = sum(set(frame[other].dropna()) == values for other in others)
    return (len(stems) == 1 and stems != {"column"}) or (len(values) > 2 and alike > 5)


def _looks_like_labels(column: pd.Series) -> bool:
    column = column[~empty_rows(column)]
    if column.empty or column.dtype.kind in "mM":
        return False
    if column.dtype.kind in "biuf":
        return are_few(column.to_numpy(np.float64))
    labels = list({normalise(label) for label in Cells.of(column).labels()})
    few = len(labels) <= min(limits.MAX_CLASSES, max(2, len(column) // 2))
    return few and not are_dates(labels)


def guess_groups(frame: pd.DataFrame, free: Sequence[str]) -> str | None:
    """The column whose whole name says that it holds subjects, if there is one."""
    named = [
        name for name in free if _GROUP.fullmatch(normalise(name)) and frame[name].nunique() > 1
    ]
    if len(named) > 1:
        raise JaxgaError(
            f"Which of {listing(named)} groups the rows? Pass --groups with one, or --groups none."
        )
    return named[0] if named else None


def has_role(name: str) -> bool:
    """Whether a column's name is that of a target, a subject or an identifier."""
    return name.lower() in TARGETS or names_a_row(name)


def names_a_row(name: str) -> bool:
    return bool(_GROUP.fullmatch(name.lower()) or ID_NAME.fullmatch(name))


def is_named_identifier(frame: pd.DataFrame, name: str) -> bool:
    """Whether a column has an identifier's name and no fractions, and hardly ever repeats.

    The row numbers of stacked tables do repeat, but they count up or bear the name of an index.
    """
    saved = SAVED_INDEX.fullmatch(name)
    if not (saved or ID_NAME.fullmatch(name)):
        return False
    column = frame[name].dropna()
    if column.dtype.kind == "f" and (column != column.round()).any():
        return False
    stacked = column.dtype.kind in "iuf" and (saved or (column.diff() == 1).mean() > 0.8)
    return column.nunique() > min(0.9 * len(column), FEW_NUMBERS if stacked else np.inf) > 0


def non_features(values: np.ndarray, levels: Sequence[Levels], rows: np.ndarray) -> dict[int, str]:
    """The coded columns that are no features, with why. `rows` are positions in the whole table."""
    low, high = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    reasons = dict.fromkeys(np.flatnonzero(low == high).tolist(), "constant")
    reasons |= dict.fromkeys(np.flatnonzero(np.isnan(low)).tolist(), "empty")
    for at in np.flatnonzero((low == values[:, 0]) & np.isin(low - rows[0], (0, 1))).tolist():
        if levels[at] is None and np.array_equal(values[at] - low[at], rows - rows[0]):
            reasons[at] = "row numbers"
    for at, words in enumerate(levels):
        if words is None or at in reasons:
            continue
        words = words[not words[0] :]
        if are_dates(words):
            reasons[at] = "dates"
        elif len(words) > 0.9 * np.count_nonzero(~np.isnan(values[at])):
            reasons[at] = _kind_of_unique(words)
    return reasons


def _kind_of_unique(words: Sequence[str]) -> str:
    """Text that hardly repeats names the rows, unless its cells hold fractions, as in '1.5 ± 2'."""
    sample = words[:: len(words) // 100 + 1]
    measured = sum(bool(_MEASUREMENT.search(word)) for word in sample)
    return NUMBERS_IN_TEXT if measured > len(sample) / 2 else "identifiers"


def refuse_complex(frame: pd.DataFrame, names: Sequence[str]) -> None:
    """Complex numbers would pass for text that never repeats, and be left out."""
    found = {}
    for name in names:
        cells = [str(cell) for cell in frame[name].dropna().head(20)]
        if sum(bool(_COMPLEX.fullmatch(cell)) for cell in cells) > len(cells) / 2:
            found[name] = next(filter(_COMPLEX.fullmatch, cells))
    if found:
        raise JaxgaError(
            f"There are complex numbers, such as {quote(next(iter(found.values())))}, in"
            f" {listing(list(found), 20)}. Write the real and imaginary parts as columns of their"
            " own, or pass --drop."
        )


def copies_of_target(data: Dataset) -> list[str]:
    """The features that are the target on every training row: a copy, or its classes renamed."""
    target = data.target[: data.rows - data.test_rows]
    renamable = data.classes is not None or are_few(target)
    _, first, codes = np.unique(target, return_index=True, return_inverse=True)
    suspects = np.arange(len(data.names))
    for rows in (slice(min(64, len(target))), slice(len(target))):  # a few rows rule out most
        cells = np.nan_to_num(data.values[suspects, rows], nan=np.inf)
        if renamable:
            labels = np.nan_to_num(data.values[np.ix_(suspects, first)], nan=np.inf)
            apart = (np.sort(labels)[:, 1:] != np.sort(labels)[:, :-1]).all(axis=1)
            suspects = suspects[apart & (cells == labels[:, codes[rows]]).all(axis=1)]
        else:
            suspects = suspects[(cells == target[None, rows]).all(axis=1)]
    return [data.names[at] for at in suspects]
