"""What each selected column does to the saved model's prediction, alone and in a pair.

A column's own effect is its accumulated local effect (Apley and Zhu, 2016). A pair is judged by
the share of its joint effect that no sum of two curves explains, as in Friedman's H squared.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np
from jaxtyping import Float, Int

from jaxga.core.predictor import Predictor
from jaxga.core.what_if import Positions, Scores, WhatIf
from jaxga.tables.dataset import Dataset
from jaxga.tables.schema import Column

SAMPLE_ROWS = 2000
MOST_COLUMNS = 40
MOST_LEVELS = 12
MOST_PAIRED = 8
"""Every pair of this many columns is tried."""
MOST_PAIRS = 4
_QUANTILES = np.linspace(0.01, 0.99, 21)
"""Without the outermost cells, one of which could take up the whole axis."""
_STEP_ROWS = 128
_PAIR_QUANTILES = (np.arange(6) + 0.5) / 6
_PAIR_ROWS = 40
_MOSTLY = 0.5
_LEAST_SPREAD = 0.2
"""An interaction whose standard deviation is under this share of the predictions' is not shown."""


@dataclass(frozen=True, eq=False)
class Effect:
    """How far the prediction lies above its mean at some values of one column."""

    column: Column
    points: Float[np.ndarray, " points"]
    """Rising numbers, seconds since 1970, or codes into the column's levels. A last one of NaN is
    the empty cell."""
    shares: Float[np.ndarray, " points"]
    """Of the rows, at or nearest to each point."""
    change: Float[np.ndarray, "outputs points"]
    unevenness: float
    """How much a step's effect differs from row to row. It is 0 for a column that acts alone."""

    @property
    def strength(self) -> float:
        """The root mean square of the change, over the rows."""
        return float(np.sqrt(np.mean(self.change**2 @ self.shares)))


@dataclass(frozen=True, eq=False)
class Pair:
    """Two columns whose joint effect is mostly interaction."""

    columns: tuple[Column, Column]
    points: tuple[np.ndarray, np.ndarray]
    prediction: Float[np.ndarray, "outputs first second"]
    """The mean, with both columns set to these points. NaN where no row lies."""
    share: float
    """Of the joint effect's variance, that is interaction."""
    strength: Float[np.ndarray, " outputs"]
    """The interaction's standard deviation."""


@dataclass(frozen=True, eq=False)
class Effects:
    """Columns and pairs come strongest first. The outputs are the classes, or the one value."""

    columns: list[Effect]
    pairs: list[Pair]
    paired: int
    """Among how many columns pairs were looked for."""
    classes: tuple[object, ...] | None
    probabilities: bool
    """Whether a class's output is its probability, and not a decision value."""
    spread: float
    """The standard deviation of the predictions."""


@dataclass(frozen=True)
class _Grid:
    """Some observed values of a column."""

    donors: Int[np.ndarray, " points"]
    """A row that has each."""
    place: Float[np.ndarray, " rows"]
    """Each row's position among them, which is fractional between two, or NaN."""

    @property
    def nearest(self) -> Int[np.ndarray, " rows"]:
        """Each row's nearest point, or -1."""
        return np.nan_to_num(self.place.round(), nan=-1).astype(int)


def effects_of(
    predictor: Predictor, dataset: Dataset, names: Sequence[str], rng: np.random.Generator
) -> Effects:
    """Of the first `MOST_COLUMNS` of `names`, on a sample of the rows that the model learnt."""
    rows = rng.permutation(dataset.usable_rows)[:SAMPLE_ROWS]
    model = WhatIf.of(predictor, dataset, rows)
    said = model.predictions(model.scores(np.arange(len(rows)), {}))
    spread = float(np.sqrt(said.var(axis=1).mean()))
    wanted = [predictor.features.index(name) for name in names[:MOST_COLUMNS]]
    alone = {at: effect for at in wanted if (effect := _effect(model, at, said))}
    uneven = sorted(alone, key=lambda at: -alone[at].unevenness)[:MOST_PAIRED]
    pairs = [
        pair
        for pair in (_pair(model, *two, said) for two in combinations(sorted(uneven), 2))
        if pair and pair.share > _MOSTLY and pair.strength.max() > _LEAST_SPREAD * spread
    ]
    return Effects(
        sorted(alone.values(), key=lambda effect: -effect.strength),
        sorted(pairs, key=lambda pair: -pair.strength.max())[:MOST_PAIRS],
        len(uneven),
        predictor.classes,
        predictor.classes is not None and predictor.gives_probabilities,
        spread,
    )


def _grid(model: WhatIf, at: int, said: Scores, quantiles: np.ndarray, levels: int) -> _Grid:
    """Numbers at these quantiles; or the commonest levels, in the order of their predictions."""
    cells = model.values[at]
    filled = cells[~np.isnan(cells)]
    points, counts = np.unique_counts(filled)
    if not len(points):
        return _Grid(np.zeros(0, int), cells)
    if model.predictor.columns[at].levels is not None:
        common = points[np.argsort(-counts, kind="stable")[:levels]]
        points = np.array(sorted(common, key=lambda code: said[-1, cells == code].mean()))
        place = np.full(len(cells), np.nan)
        for position, code in enumerate(points):
            place[cells == code] = position
    else:
        if len(points) > len(quantiles):
            usual = np.unique(np.quantile(filled, quantiles, method="nearest"))
            # Where nearly every cell is the same, the others are what matters.
            points = usual if len(usual) > 2 else np.quantile(points, quantiles, method="nearest")
        place = np.interp(cells, points, np.arange(len(points)))
        place[np.isnan(cells)] = np.nan
    return _Grid(np.array([np.argmax(cells == point) for point in points]), place)


def _effect(model: WhatIf, at: int, said: Scores) -> Effect | None:
    """Move the rows between two neighbouring points from one to the other, and add up the steps.

    Rows with an empty cell step to that from the middle point. None if the column is constant, or
    if the model fails.
    """
    grid, empty = _grid(model, at, said, _QUANTILES, MOST_LEVELS), np.isnan(model.values[at])
    donors, count = grid.donors, len(grid.donors)
    counts = np.bincount(grid.nearest + 1, minlength=count + 1)[1:]
    steps = [
        (start, end, np.flatnonzero((grid.place >= start) & (grid.place <= end))[:_STEP_ROWS])
        for start, end in pairwise(range(count))
    ]
    if count and empty.any():
        steps.append((count // 2, count, np.flatnonzero(empty)[:_STEP_ROWS]))
        donors, counts = np.append(donors, empty.argmax()), np.append(counts, empty.sum())
    if not steps:
        return None
    starts, ends, members = zip(*steps, strict=True)
    sizes, rows = [len(each) for each in members], np.concatenate(members)
    moved = donors[np.repeat([starts, ends], sizes, axis=1).ravel()]
    scores = model.scores(np.tile(rows, 2), {at: moved})
    if not np.isfinite(scores).all():
        return None

    def rises(outputs: Scores) -> list[Scores]:
        before, after = np.split(outputs, 2, axis=1)
        return np.split(after - before, np.cumsum(sizes)[:-1], axis=1)

    change, shares = np.zeros((len(said), len(donors))), counts / counts.sum()
    for start, end, rise in zip(starts, ends, rises(model.predictions(scores)), strict=True):
        change[:, end] = change[:, start] + rise.mean(axis=1)
    return Effect(
        model.predictor.columns[at],
        model.values[at, donors],
        shares,
        change - (change @ shares)[:, None],
        float(sum(rise.std(axis=1).mean() for rise in rises(scores))),
    )


def _pair(model: WhatIf, first: int, second: int, said: Scores) -> Pair | None:
    """Only combinations that some row has count, so two near copies show no interaction."""
    one, other = (
        _grid(model, at, said, _PAIR_QUANTILES, len(_PAIR_QUANTILES)) for at in (first, second)
    )
    nearest = np.array([one.nearest, other.nearest])
    cells, counts = np.unique(nearest[:, nearest.min(axis=0) >= 0], axis=1, return_counts=True)
    if not len(counts):
        return None
    some: Positions = np.arange(min(_PAIR_ROWS, said.shape[1]))
    taken = cells.repeat(len(some), axis=1)
    donors = {first: one.donors[taken[0]], second: other.donors[taken[1]]}
    scores = model.scores(np.tile(some, len(counts)), donors)
    mean_score, mean = (
        each.reshape(len(said), len(counts), -1).mean(axis=2)
        for each in (scores, model.predictions(scores))
    )
    if not np.isfinite(mean_score).all():
        return None
    share, strength = _interaction(mean, cells, counts)
    # Two effects that add up as logits do not as probabilities, nor the other way round.
    share = min(share, _interaction(mean_score, cells, counts)[0])
    prediction = np.full((len(said), len(one.donors), len(other.donors)), np.nan)
    prediction[:, cells[0], cells[1]] = mean
    return Pair(
        (model.predictor.columns[first], model.predictor.columns[second]),
        (model.values[first, one.donors], model.values[second, other.donors]),
        prediction,
        share,
        strength,
    )


def _interaction(
    joint: Float[np.ndarray, "outputs cells"],
    cells: Int[np.ndarray, "2 cells"],
    counts: Int[np.ndarray, " cells"],
) -> tuple[float, Float[np.ndarray, " outputs"]]:
    """What the best sum of two curves leaves: its share of the variance, and its deviation."""
    weights = counts / counts.sum()
    roots = np.sqrt(weights)[:, None]
    design = np.hstack([np.eye(side.max() + 1)[side] for side in cells]) * roots
    centred = (joint - (joint @ weights)[:, None]).T * roots
    left = np.square(centred - design @ np.linalg.lstsq(design, centred)[0]).sum(axis=0)
    return float(left.sum() / (np.square(centred).sum() or 1)), np.sqrt(left)
