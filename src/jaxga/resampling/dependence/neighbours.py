"""Rows that resemble their neighbours in some order: runs of replicates, or a drifting series."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxga import limits
from jaxga.resampling.dependence.profile import CLEAR, Units, linked, normal_scores

FEWEST_BLOCKS = 10
_FEWEST_ROWS = 30
_MOST_COLUMNS_ALIKE = 0.25
"""The correlation between neighbours, in the median column, from which it matters."""
_ONE_COLUMN_ALIKE = 0.5
"""Likewise in any one column, where the target follows the order too."""
_CLEAN_CUT = 0.6
"""Rows on the two sides of a cut should differ by this share of what any two stretches do, and by
more in few columns, where a wandering series makes large steps by chance."""
_MOST_KEYS = 32

Points = Float[np.ndarray, "rows columns"]


class Runs(NamedTuple):
    blocks: Units | None
    """Stretches of the order with little in common. None if there are too few: the rows drift."""
    sorted_target: bool


def sort_keys(others: Points, features: Points) -> tuple[list[np.ndarray], list[int]]:
    """The columns that the rows are sorted by, first key first, and which features they are.

    Both are (columns, rows). The first of `others` is the target, which is never returned.
    """
    keys, own, tied = [], list[int](), np.ones(features.shape[1] - 1, bool)
    while len(own) < _MOST_KEYS and len(at := np.flatnonzero(tied)) >= _FEWEST_ROWS / 2:
        found = [
            (changes, table is features, index)
            for table in (others, features)
            for changes, index in _monotone(table, at)
        ]
        if not found:
            break
        _, is_feature, index = min(found)
        column = (features if is_feature else others)[index]
        keys += [column] * bool(is_feature or index)
        own += [index] * is_feature
        tied &= ~(np.abs(np.diff(column)) > 0)
    return keys, own


def _monotone(columns: np.ndarray, at: np.ndarray) -> Iterator[tuple[int, int]]:
    """The columns that only rise or only fall over these steps: their changes and their index."""
    # The first steps rule out nearly every column at once.
    steps = columns[:, at[:128] + 1] - columns[:, at[:128]]
    for index in np.flatnonzero(~((steps > 0).any(axis=1) & (steps < 0).any(axis=1))).tolist():
        steps = columns[index, at + 1] - columns[index, at]
        if (steps > 0).any() != (steps < 0).any():
            yield int((np.abs(steps) > 0).sum()), index


def autocorrelation(points: Points, lag: int = 1) -> Float[np.ndarray, " columns"]:
    products = np.einsum("rc,rc->c", points[lag:], points[:-lag]) / (len(points) - lag)
    return products / np.maximum(np.einsum("rc,rc->c", points, points) / len(points), 1e-12)


def without(points: Points, keys: list[np.ndarray]) -> Points:
    """What is left of the points beside each of a key's few levels, or a smooth function of it."""
    if not keys or len(points) < _FEWEST_ROWS / 2:
        return points - points.mean(axis=0)
    levels, codes = np.unique(np.nan_to_num(keys[0], nan=np.inf), return_inverse=True)
    if len(levels) <= min(len(points) / 8, limits.MAX_CLASSES):
        left = np.empty_like(points)
        for level in range(len(levels)):
            left[codes == level] = without(
                points[codes == level], [k[codes == level] for k in keys[1:]]
            )
        return left
    scores = normal_scores(keys[0])
    knots = np.quantile(scores, np.linspace(0, 1, 6))
    basis = np.array([np.interp(scores, knots, peak) for peak in np.eye(len(knots))], np.float32)
    return points - basis.T @ (np.linalg.pinv(basis @ basis.T, 1e-5) @ (basis @ points))


def follows_order(target: np.ndarray, classes: int) -> bool:
    """Whether neighbouring rows have more nearly the same target than any two."""
    if classes:
        chance = np.sum((np.bincount(target) / len(target)) ** 2)
        alike = ((target[1:] == target[:-1]).mean() - chance) / max(1 - chance, 1e-12)
    else:
        alike = autocorrelation(normal_scores(target)[:, None])[0]
    return bool(alike * np.sqrt(len(target)) > CLEAR)


def runs_in(
    points: Points, target: np.ndarray, classes: int, keys: list[np.ndarray]
) -> Runs | None:
    """None where neighbours are only as alike as sorting by `keys` or the target makes them."""
    rows = len(points)
    if rows < _FEWEST_ROWS:
        return None
    changes = np.flatnonzero(np.diff(target)) + 1
    steps = np.diff(target)
    sorted_target = len(changes) < classes if classes else (steps >= 0).all() or (steps <= 0).all()
    points = without(points, [target.astype(float)] * bool(sorted_target or classes) + keys[:2])
    # What the keys all but determine is smooth in any table that is sorted by them.
    points = points[:, points.var(axis=0) > 0.05]
    if not points.shape[1]:
        return None
    points = (points - points.mean(axis=0)) / points.std(axis=0)
    alike, error = autocorrelation(points.clip(-3, 3)), 1 / np.sqrt(rows)
    products = np.einsum("rc,rc->r", points[1:], points[:-1])
    unrelated = np.einsum("rc,rc->r", points, points[np.random.default_rng(0).permutation(rows)])
    clear = products.mean() > CLEAR * error * max(unrelated.std(), products.std())
    strong = alike > max(_ONE_COLUMN_ALIKE, (CLEAR + 1) * error)
    # Where the target follows the order too, less likeness is enough to mislead.
    follows = not (keys or sorted_target) and follows_order(target, classes)
    if not (clear and np.median(alike) > _MOST_COLUMNS_ALIKE * (0.6 if follows else 1)):
        if not (follows and strong.any()):
            return None
        points = points[:, strong]
    ends = changes if sorted_target and classes else np.zeros(0, int)
    return Runs(_blocks(points, target, classes, ends), bool(sorted_target))


def _reach(points: Points) -> int:
    """The lag at which a quarter is left of what neighbours have in common."""
    lag, first = 1, autocorrelation(points).mean()
    while lag < len(points) / 4 and autocorrelation(points, lag).mean() > first / 4:
        lag += max(lag // 4, 1)
    return lag


def _blocks(
    points: Points, target: np.ndarray, classes: int, ends: Int[np.ndarray, " ends"]
) -> Units | None:
    """Cut where the rows before and after differ most, and at `ends`. Few cuts leak little."""
    rows, reach = len(points), _reach(points)
    window = int(np.clip(reach // 2, 1, 8))
    sums = np.vstack([np.zeros((1, points.shape[1])), points.cumsum(axis=0, dtype=float)])
    stretches = sums[window:] - sums[:-window]
    contrast = np.zeros(rows)
    differences = stretches[window:] - stretches[:-window]
    contrast[window : rows - window + 1] = (differences**2).mean(axis=1) / (2 * stretches.var())
    moves = np.diff(target) != 0 if classes else np.diff(normal_scores(target)) ** 2
    merit = contrast + np.pad(np.minimum(moves, 1), (1, 0))
    wanted = max(rows / (4 * reach), min(rows / (1.5 * reach), 2 * FEWEST_BLOCKS), FEWEST_BLOCKS)
    cuts = []
    for start, end in zip([0, *ends], [*ends, rows], strict=True):
        count = max(round(wanted * (end - start) / rows), 3)
        cuts += _best_places(merit, start, end, count)
    if not cuts or np.median(contrast[cuts]) < _CLEAN_CUT * (1 + 1 / points.shape[1]):
        return None
    return np.searchsorted(np.sort([*cuts, *ends]), np.arange(rows), side="right")


def _best_places(merit: np.ndarray, start: int, end: int, blocks: int) -> list[int]:
    """Cuts for this many blocks, each at least a third of the average length."""
    apart, cuts = max((end - start) // (3 * blocks), 1), []
    free = np.zeros(len(merit), bool)
    free[start + apart : end - apart + 1] = True
    free[end:] = False
    for place in (start + np.argsort(-merit[start:end], kind="stable")).tolist():
        if free[place]:
            cuts.append(place)
            free[max(place - apart + 1, 0) : place + apart] = False
            if len(cuts) == blocks - 1:
                break
    return cuts


def with_close_neighbours(points: Points, clusters: Units) -> Units:
    """Where clusters are runs in the table, neighbours that lie close join up too."""
    steps, inside = np.linalg.norm(np.diff(points, axis=0), axis=1), np.diff(clusters) == 0
    if not 0.25 < inside.mean() < 1:
        return clusters
    (close,) = np.nonzero(steps < (np.median(steps[inside]) + np.median(steps[~inside])) / 2)
    return linked(clusters, close, close + 1)
