"""What a column is for, where the user has not said: target, groups, or no feature at all."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from jaxga import limits
from jaxga.errors import JaxgaError
from jaxga.tables.columns import Cells, Levels, are_classes, empty_rows
from jaxga.tables.dataset import Dataset
from jaxga.tables.names import listing, normalise
from jaxga.tables.times import are_dates

_TARGETS = {"label", "class", "target", "y"}
_GROUP = re.compile(
    r"(?:id[\W_]*)?(?:subject|subj|participant|patient|person|individual|volunteer|respondent"
    r"|speaker|donor|user|animal)[\W_]*(?:id|no|nr|nbr|num|number|code|name)?[\W_]*"
)
_ID = re.compile(
    r"(?i:(?:.*[\W_])?(?:id|uuid|guid)|id[\W_].*|index|idx|#|nr|no\.?|row[\W_]*(?:no|num|number|id)?"
    r"|unnamed[\W_]*\d+|__index_level_\d+__)|.*[a-z](?:Id|ID)"
)
_MANY_LEVELS = 10


def guess_target(frame: pd.DataFrame, free: Sequence[str]) -> str:
    """The one column with a target's name, else the last if it looks like class labels."""
    if not free:
        raise JaxgaError("No column is left to be the target. Drop fewer columns.")
    named = [name for name in free if normalise(name) in _TARGETS]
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
        return are_classes(column.to_numpy(np.float64))
    labels = [str(label) for label in Cells.of(column).labels()]
    return len(labels) <= min(limits.MAX_CLASSES, max(2, len(column) // 2)) and not are_dates(
        labels
    )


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


def is_named_identifier(frame: pd.DataFrame, name: str) -> bool:
    """Whether a column has an identifier's name, holds no fractions, and hardly ever repeats."""
    if not _ID.fullmatch(name):
        return False
    column = frame[name].dropna()
    whole = column.dtype.kind != "f" or bool((column == column.round()).all())
    return whole and column.nunique() > 0.9 * len(column) > 0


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
        if are_dates(words):
            reasons[at] = "dates"
        elif len(words) > 0.9 * np.count_nonzero(~np.isnan(values[at])):
            reasons[at] = "identifiers"
    return reasons


def find_give_away(data: Dataset) -> int | None:
    """A column of many repeating levels or ids that nearly tells the target, as a subject does."""
    for at, words in enumerate(data.levels):
        if words and len(words) >= _MANY_LEVELS and _unexplained(data, at) <= 0.1:
            return at
    # The first rows rule out nearly all numeric columns at once: a fraction, or a clash of labels.
    head = data.values[:, :128]
    whole = np.flatnonzero(~(head > np.floor(head)).any(axis=1))
    order = np.argsort(head[whole], axis=1)
    same = np.diff(np.take_along_axis(head[whole], order, axis=1)) == 0
    clash = (same & (np.diff(data.target[order]) != 0)).any(axis=1)
    suspects = [at for at in whole[~clash].tolist() if data.levels[at] is None]
    suspects.sort(key=lambda at: not _ID.fullmatch(data.names[at]))
    return next((at for at in suspects if _are_subject_numbers(data, at)), None)


def _unexplained(data: Dataset, at: int) -> float:
    """The share of the target's variance left within a column's levels; 1 where they are too few,
    or repeat too seldom, to tell."""
    known = ~np.isnan(data.values[at])
    _, codes, sizes = np.unique(data.values[at, known], return_inverse=True, return_counts=True)
    target, repeats = data.target[known], len(codes) - len(sizes)
    if len(sizes) < _MANY_LEVELS or repeats < len(codes) / 3 or np.ptp(target) == 0:
        return 1.0
    if data.classes is None:
        within = np.sum((target - (np.bincount(codes, target) / sizes)[codes]) ** 2)
        return float(within / repeats / target.var())
    classes = len(data.classes)
    chance = np.sum((np.bincount(target) / len(target)) ** 2)
    if len(sizes) < 2 * classes or chance**repeats > 1e-5:
        return 1.0
    pairs, counts = np.unique(codes * classes + target, return_counts=True)
    within = np.sum(counts * (1 - counts / sizes[pairs // classes]))
    return float(within / repeats / (1 - chance))


def _are_subject_numbers(data: Dataset, at: int) -> bool:
    """Whole numbers with one label each, that do not act like a measurement with a threshold."""
    values = data.values[at]
    if not np.array_equal(values, np.floor(values)) or _unexplained(data, at) > 1e-12:
        return False
    _, first, sizes = np.unique(values, return_index=True, return_counts=True)
    in_blocks = np.count_nonzero(np.diff(values)) < len(sizes)
    steps = np.sign(np.diff(data.target[first]))
    turns = np.count_nonzero(np.diff(steps[steps != 0]))
    erratic = turns >= max(3, len(sizes) / 6)
    return bool(_ID.fullmatch(data.names[at]) or in_blocks or np.ptp(sizes) == 0 or erratic)
