"""Columns whose levels may be subjects or the like, and columns that count the rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from jaxga.resampling.dependence.points import Points
from jaxga.resampling.dependence.quick import Answers
from jaxga.resampling.dependence.units import Units, codes_of
from jaxga.tables.dataset import Dataset
from jaxga.tables.guess import names_a_row

MANY_LEVELS = 10
"""A column with fewer is a category, unless its name, its rows or the target say otherwise."""
_MOST_SUSPECTS = 32
_PAIRS = 1000

Column = Float[np.ndarray, " rows"]


@dataclass(frozen=True)
class Suspect:
    """A column of text or whole numbers, most of whose values repeat."""

    name: str
    at: int | None
    """Its position among the features. None for a column that is set aside, or a date."""
    cells: Column
    named: bool
    """Whether its name is that of an id."""
    ordered: bool
    """Whether neighbouring levels may be alike, as a measurement's are."""
    levels: int
    explained: float
    """The share of the target's variance that lies between its levels, beyond chance."""
    erratic: float
    """The part of that share that neighbouring levels do not have in common."""

    @property
    def numbered(self) -> bool:
        """Whether its levels only count things. A measurement has gaps between its values."""
        span = np.nanmax(self.cells) - np.nanmin(self.cells)
        return not self.ordered or bool(span < 1.1 * self.levels)

    @property
    def fixes_target(self) -> bool:
        """Whether each level has nearly one target, and not as under a measurement's threshold."""
        return self.explained > 0.9 and self.erratic > 0.4


def suspects_in(table: Dataset, answers: Answers, rows: np.ndarray) -> list[Suspect]:
    """The likeliest: those named as ids, then those that say most of the target in these rows."""
    found, answers = [], answers[rows].T.astype(float)
    for name, at, cells in _repeating_columns(table):
        sizes, sums, squares = _totals_by_level(cells[rows], answers)
        if len(sizes) < 3 or sizes[sizes > 1].sum() < len(rows) / 4:
            continue
        named = names_a_row(name)
        if 3 * sizes.max() > len(rows) and not named:
            continue
        ordered = at is not None and table.levels[at] is None and not named
        explained, smooth = _variance_shares(sizes, sums, squares)
        erratic = explained - max(smooth, 0) if ordered else explained
        found.append(Suspect(name, at, cells, named, ordered, len(sizes), explained, erratic))
    return sorted(found, key=lambda each: (not each.named, -each.explained))[:_MOST_SUSPECTS]


def _repeating_columns(table: Dataset) -> Iterator[tuple[str, int | None, Column]]:
    for name, cells in table.set_aside.items():
        if name in table.sequences or not (cells > np.floor(cells)).any():
            yield name, None, cells
    for at in _whole_columns(table.values).tolist():
        if table.names[at] not in table.dates:
            yield table.names[at], at, table.values[at]


def _whole_columns(values: Float[np.ndarray, "columns rows"]) -> np.ndarray:
    """Those of text or whole numbers that can have four levels or more, judged on a sample."""
    # Evenly spaced rows could all be of one subject, where the subjects take turns.
    sample = values[:, np.random.default_rng(0).permutation(values.shape[1])[:128]]
    whole = np.flatnonzero(~(sample > np.floor(sample)).any(axis=1))
    return whole[np.fmax.reduce(sample[whole], axis=1) - np.fmin.reduce(sample[whole], axis=1) >= 3]


def _totals_by_level(
    cells: Column, answers: Float[np.ndarray, "outputs rows"]
) -> tuple[np.ndarray, np.ndarray, float]:
    """Of the filled cells: each level's rows and sums of answers, and the sum of squares."""
    if not (known := ~np.isnan(cells)).all():
        cells, answers = cells[known], answers[:, known]
    codes = (cells - cells.min(initial=np.inf)).clip(max=len(cells)).astype(int)
    if len(cells) in codes:  # Numbers that lie close together need no sorting.
        codes = codes_of(cells)
    sizes = np.bincount(codes)
    sums = np.array([np.bincount(codes, each) for each in answers])
    return sizes[sizes > 0], sums[:, sizes > 0], float(np.vdot(answers, answers))


def _variance_shares(sizes: np.ndarray, sums: np.ndarray, squares: float) -> tuple[float, float]:
    """The target's correlation between two rows of one level, and of neighbouring levels."""
    rows, centre = sizes.sum(), sums.sum(axis=1, keepdims=True) / sizes.sum()
    means, squares = sums / sizes - centre, max(squares - rows * np.vdot(centre, centre), 1e-12)
    within = (squares - (means**2 @ sizes).sum()) / (rows - len(sizes))
    pairs = np.minimum(sizes[1:], sizes[:-1])
    between = ((means[:, 1:] * means[:, :-1]) @ pairs).sum() / pairs.sum()
    return 1 - within * rows / squares, between * rows / squares


def likeness(
    suspect: Suspect, points: Points, others: np.ndarray, rows: np.ndarray, rng: np.random.Generator
) -> float:
    """In the median of the `others` columns, the share of the variance that a level's rows share.

    A measurement's neighbouring values have similar rows too, and an id's have not. So ordered
    levels are compared with their neighbours, and others with any level.
    """
    rows = rng.permutation(rows[~np.isnan(suspect.cells[rows])])[: 8 * max(suspect.levels, _PAIRS)]
    level = codes_of(suspect.cells[rows])
    rows, sizes = rows[np.argsort(level)], np.bincount(level)
    level, starts = np.sort(level), sizes.cumsum() - sizes
    at = np.flatnonzero(np.diff(level) == 0)
    at = at[:: len(at) // _PAIRS + 1]
    beside = np.where(level[at] > 0, level[at] - 1, 1)
    other = rows[starts[beside] + at % sizes[beside]]
    same, apart = (
        ((points[rows[at]] - points[partners]) ** 2).mean(axis=0)
        for partners in (rows[at + 1], other if suspect.ordered else rng.choice(rows, len(at)))
    )
    # Standardised columns differ by 2 on average, which is the whole variance here.
    return float(np.median((np.minimum(apart, 2) - same)[others]) / 2) if others.any() else 0.0


def least_likeness(points: Points, units: Units, rng: np.random.Generator) -> float:
    """The share of the variance that a unit's rows share, at least, in nine columns of ten."""
    rows = np.lexsort((rng.random(len(units)), units))
    at = np.flatnonzero(np.diff(units[rows]) == 0)
    at = at[:: len(at) // _PAIRS + 1]
    apart = ((points[rows[at]] - points[rows[at + 1]]) ** 2).sum(axis=0) / max(len(at), 1)
    return float(1 - np.quantile(apart, 0.9, method="higher") / 2)


def units_by(suspect: Suspect, points: Points) -> Units:
    """A unit for each level. A row with an empty cell joins the nearby row that is most like it."""
    units, known = codes_of(suspect.cells), np.flatnonzero(~np.isnan(suspect.cells))
    for row in np.flatnonzero(np.isnan(suspect.cells)).tolist():
        near = known[max(known.searchsorted(row) - 500, 0) :][:1000]
        units[row] = units[near[((points[near] - points[row]) ** 2).sum(axis=1).argmin()]]
    return codes_of(units)


def counters_in(table: Dataset) -> list[int]:
    """The numbers that rise down the file as sample numbers do, with at most a few restarts.

    A table may be sorted by a measurement too, but then its steps are far from even. They need not
    be even where each class fills one stretch of the file.
    """
    in_blocks = np.count_nonzero(np.diff(table.target)) < len(table.classes or ())
    head = np.diff(table.values[:, :64], axis=1)
    found = []
    rising = np.flatnonzero((head > 0).mean(axis=1) > 0.9)
    for at in np.setdiff1d(rising, table.date_columns).tolist():
        steps = np.diff(table.values[at][~np.isnan(table.values[at])])
        rises = table.levels[at] is None and not (steps % 1).any() and (steps > 0).mean() > 0.95
        if rises and (in_blocks or np.quantile(steps, 0.25) >= 0.2 * np.quantile(steps, 0.9)):
            found.append(at)
    return found
