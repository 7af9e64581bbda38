"""A quick model of all columns, which shows what keeping some rows together does to a score.

It blends what a real model could use: a ridge regression, the targets of the nearest training
rows, and the mean target of a column's level. It is tested on a sample of the rows, and all rows
train it, since a sample would part the very rows that belong together.
"""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float, Int

from jaxga.resampling.dependence.points import (
    Points,
    nearest,
    normal_scores,
    without_common_factors,
)
from jaxga.resampling.dependence.units import Units
from jaxga.resampling.splits import queue_of
from jaxga.tables.dataset import Dataset

FOLDS = 5
_NEIGHBOURS = 32
_MOST_OUTPUTS = 16
"""Further classes share an indicator."""
_FITTED_ROWS = 2048
_COMPARISONS = 30_000_000
"""Bounds the tested rows times all rows."""

Answers = Float[np.ndarray, "rows outputs"]


def answers_of(table: Dataset) -> Answers:
    """The target as centred numbers: indicators of the classes, or a quantity's normal scores."""
    if table.classes is None:
        return normal_scores(table.target)[:, None]
    outputs = min(len(table.classes), _MOST_OUTPUTS)
    marks = np.eye(outputs, dtype=np.float32)[table.target % outputs]
    marks = marks[:, 1:] if outputs == 2 else marks
    return marks - marks.mean(axis=0)


def ridge(x: Points, y: Answers, fold: np.ndarray) -> Float[np.ndarray, "folds columns outputs"]:
    """For each fold, the slopes that the other folds' rows give."""
    x, y = x - x.mean(axis=0, dtype=float), y - y.mean(axis=0, dtype=float)
    parts = [(x[fold == number], y[fold == number]) for number in range(FOLDS)]
    grams, moments = np.array([a.T @ a for a, _ in parts]), np.array([a.T @ b for a, b in parts])
    # Collinear columns, such as a spectrum's, hold their signal in the directions that vary least.
    variance = np.median(np.linalg.eigvalsh(grams.sum(axis=0))[-len(x) // 2 :]) / len(x)
    penalty = (x.shape[1] * variance + 1e-9 * np.vdot(x, x) / len(x) + 1e-300) * np.eye(x.shape[1])
    return np.linalg.solve(grams.sum(axis=0) - grams + penalty, moments.sum(axis=0) - moments)


@dataclass(frozen=True)
class Trial:
    """The quick model under one set of folds."""

    errors: Float[np.ndarray, " tested"]
    """Squared, as shares of the target's variance."""
    units: Int[np.ndarray, " tested"]
    fold: Int[np.ndarray, " rows"]
    slopes: Float[np.ndarray, "folds columns outputs"]

    @property
    def score(self) -> float:
        return 1 - float(self.errors.mean())


class QuickModel:
    def __init__(self, table: Dataset, points: Points, rng: np.random.Generator) -> None:
        self.table, self.rng = table, rng
        self.points, self.answers = points, answers_of(table)
        sample = rng.permutation(table.rows)
        if table.classes is not None:  # The classes take turns, so that rare ones are tested.
            by_class = np.argsort(table.target[sample], kind="stable")
            labels = table.target[sample][by_class]
            turn = np.arange(table.rows) - labels.searchsorted(labels)
            sample = sample[by_class][np.argsort(turn, kind="stable")]
        self.fitted = sample[:_FITTED_ROWS]
        self.tested = sample[: np.clip(_COMPARISONS // table.rows, 128, _FITTED_ROWS // 2)]
        self.neighbours = nearest(without_common_factors(points), self.tested, _NEIGHBOURS)[0]

    def trial(self, units: Units) -> Trial:
        """Cross-validate with each of these units on one side."""
        rows = np.arange(self.table.rows)
        fold = queue_of(replace(self.table, groups=units), rows, self.rng)[0] % FOLDS
        root = np.sqrt(self.table.row_weights[self.fitted, None])
        x, y = root * self.points[self.fitted], root * self.answers[self.fitted]
        slopes = ridge(x, y, fold[self.fitted])
        trial = Trial(np.zeros(0), units[self.tested], fold, slopes)
        return replace(trial, errors=self._errors(trial))

    def with_levels(self, trial: Trial, levels: Units) -> Trial:
        """The same trial, where the model may also look up each row's level."""
        rows, means = self.tested, []
        cell, count = levels * FOLDS + trial.fold, FOLDS * (levels.max() + 1)
        left = self.answers - self.points @ trial.slopes.mean(axis=0).astype(np.float32)
        for answers in (self.answers, left):  # A level's effect may come on top of the others'.
            totals = np.array([np.bincount(cell, each, count) for each in (None, *answers.T)]).T
            known = totals.reshape(-1, FOLDS, totals.shape[1]).sum(axis=1)[levels[rows]]
            known -= totals[cell[rows]]
            means.append(known[:, 1:] / (known[:, :1] + 1))
        return replace(trial, errors=self._errors(trial, *means))

    def without_nearest(self, trial: Trial) -> Trial:
        """The same trial, where no row may learn from its very nearest neighbours."""
        return replace(trial, errors=self._errors(trial, skipped=_NEIGHBOURS // 2))

    def linear_answers(self, trial: Trial, rows: np.ndarray) -> Answers:
        """What the ridge regression that has not seen it says of each of these rows."""
        return (self.points[rows] @ trial.slopes)[trial.fold[rows], np.arange(len(rows))]

    def _errors(self, trial: Trial, *more: Answers, skipped: int = 0) -> np.ndarray:
        rows, fold = self.tested, trial.fold
        guesses = [self.linear_answers(trial, rows), *more]
        trains = fold[self.neighbours] != fold[rows, None]
        trains[:, :skipped] = False
        for count in (1, 8):
            used = trains & (trains.cumsum(axis=1) <= count)
            guesses.append(np.einsum("rn,rno->ro", used, self.answers[self.neighbours]) / count)
        weights = self.table.row_weights[rows]
        truth, *centred = (
            np.sqrt(weights[:, None]) * (each - np.average(each, axis=0, weights=weights))
            for each in (self.answers[rows], *guesses)
        )
        said = np.stack(centred, axis=2).reshape(truth.size, -1)
        # No guess counts against itself: whole groups held out make a model err the opposite way.
        said = said[:, truth.ravel() @ said > 0]
        left = truth - (said @ np.linalg.lstsq(said, truth.ravel())[0]).reshape(truth.shape)
        return (left**2).sum(axis=1) / max((truth**2).sum(axis=1).mean(), 1e-12)
