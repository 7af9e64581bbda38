"""What a column is for, where the user has not said: target, groups, or no feature at all."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from jaxga import limits
from jaxga.errors import JaxgaError
from jaxga.tables.coding import FEW_NUMBERS, Levels, are_few
from jaxga.tables.columns import Cells, empty_rows
from jaxga.tables.dataset import Dataset
from jaxga.tables.names import listing, normalise
from jaxga.tables.times import are_dates

TARGETS = {"label", "class", "target", "y"}
_GROUP = re.compile(
    r"(?:id[\W_]*)?(?:subject|subj|participant|patient|person|individual|volunteer|respondent"
    r"|speaker|donor|user|animal)[\W_]*(?:id|no|nr|nbr|num|number|code|name)?[\W_]*"
)
ID_NAME = re.compile(
    r"(?i:(?:.*[\W_])?(?:id|uuid|guid)|id[\W_].*|index|idx|#|nr|no\.?|row[\W_]*(?:no|num|number|id)?"
    r"|unnamed[\W_]*\d+|__index_level_\d+__)|.*[a-z](?:Id|ID)"
)
SAVED_INDEX = re.compile(r"unnamed1|Unnamed: \d+(?:\.\d+)?|__index_level_\d+__|level_0")


def guess_target(frame: pd.DataFrame, free: Sequence[str]) -> str:
    """The one column with a target's name, else the last if it looks like class labels."""
    if not free:
        raise JaxgaError("No column is left to be the target. Drop fewer columns.")
    named = [name for name in free if normalise(name) in TARGETS]
    if len(named) == 1:
        return named[0]
    if (not named or free[-1] in named) and _looks_like_labels(frame[free[-1]]):
        return free[-1]
    edges = dict.fromkeys([*free[:-30:-1], *free[:30]])
    likely = named or [name for name in edges if _looks_like_labels(frame[name])] or list(edges)
    raise JaxgaError(
        f"Which column is the target? Pass --target. Candidates: {listing(likely, 8)}."
    )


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
            reasons[at] = "identifiers"
    return reasons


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
