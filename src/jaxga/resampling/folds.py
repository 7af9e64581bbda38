"""Folds: a split's rows, with their targets and their encoded inputs."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import joblib
import numpy as np
from jaxtyping import Float, Int, Shaped
from numpy.typing import DTypeLike

from jaxga.resampling.encoding import Encoder, fit_encoder
from jaxga.resampling.splits import Rows, Split, independence
from jaxga.subsets import Subsets
from jaxga.tables.dataset import Dataset


def fingerprint(*parts: object) -> str:
    """A digest of arrays and bytes, by content, and of anything else, by its `repr`."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(f"{part.dtype.str}{part.shape}".encode())
            digest.update(np.ascontiguousarray(part).data)
        elif isinstance(part, bytes):
            digest.update(b"%d:%b" % (len(part), part))
        else:
            digest.update(repr(part).encode() + b"\0")
    return digest.hexdigest()


@dataclass(frozen=True, eq=False)
class View:
    """Some rows of a dataset, encoded with what one outer split's training rows taught."""

    encoder: Encoder
    rows: Rows
    """The dataset's rows that `x` holds, in rising order."""
    x: Float[np.ndarray, "inputs+1 rows"]
    source: Any = None
    """All the dataset's rows as the user gave them, for an estimator that takes those instead."""

    @cached_property
    def fingerprint(self) -> str:
        encoder = self.encoder
        given = None if self.source is None else (joblib.hash(self.source), self.rows.tobytes())
        return fingerprint(
            self.x, encoder.column, encoder.level, encoder.starts, encoder.scales, given
        )


def make_view(
    dataset: Dataset,
    learn_from: Rows,
    also: Rows | None = None,
    *,
    scale: bool = True,
    gaps: bool = False,
    reshape: bool = False,
    every_level: bool = False,
    extrapolate: bool = False,
    dtype: DTypeLike = np.float32,
) -> View:
    """Encode the rows `learn_from` and `also`, learning from the first alone.

    With `extrapolate`, only those have their far cells pulled in.
    """
    rows = np.unique(learn_from if also is None else np.concatenate([learn_from, also]))
    encoder = fit_encoder(
        dataset, learn_from, scale=scale, gaps=gaps, reshape=reshape, every_level=every_level
    )
    x = encoder.transform(dataset.values, rows, dtype)
    if extrapolate:
        encoder, others = encoder.unfenced(), ~np.isin(rows, learn_from)
        x[:, others] = encoder.transform(dataset.values, rows[others], dtype)
    return View(encoder, rows, x, dataset.source)


def variance_of(target: np.ndarray, weights: np.ndarray) -> float:
    """NaN where the target does not vary."""
    varies = len(target) and np.ptp(target)
    return float(np.cov(target, aweights=weights, ddof=0)) if varies else np.nan


def labels_of(target: np.ndarray, classes: tuple[object, ...] | None) -> np.ndarray:
    return target if classes is None else np.array(classes)[target]


class Side(NamedTuple):
    """The training or the test rows of a fold."""

    at: Int[np.ndarray, " rows"]
    """Positions in the view."""
    target: Shaped[np.ndarray, " rows"]
    weights: Float[np.ndarray, " rows"]


@dataclass(frozen=True, eq=False)
class Labels:
    """What a fold says of its rows, apart from their inputs."""

    train: Side
    test: Side
    classes: tuple[object, ...] | None
    latest: tuple[np.ndarray, ...] | None
    """Where the rows have an order: which training rows come last, for a few lengths."""
    variance: float | None
    """Of a regression target, over the test rows of this fold and its siblings: R2's denominator.
    One fold's own is tiny where it holds one or two groups, and its R2 would swamp the others'."""

    @property
    def outputs(self) -> int:
        """How many a model gives for a row: one for each class, or the one regression value."""
        return 1 if self.classes is None else len(self.classes)

    def training_weights(self, balanced: bool) -> Float[np.ndarray, " rows"]:
        """The rows' weights; where `balanced`, scaled so that every class weighs the same."""
        weights = self.train.weights
        if not balanced or self.classes is None:
            return weights
        totals = np.bincount(self.train.target, weights)
        return weights * weights.sum() / (totals[self.train.target] * np.count_nonzero(totals))

    @cached_property
    def test_variance(self) -> float:
        """R2's denominator: `variance`, or else the test rows' own. NaN where there is none."""
        if self.classes is not None:
            return np.nan
        return self.variance or variance_of(self.test.target, self.test.weights)

    @cached_property
    def target_scale(self) -> tuple[float, float]:
        """The centre and spread by which a regression target is standardised for training."""
        if self.classes is not None:
            return 0.0, 1.0
        centre = np.average(self.train.target, weights=self.train.weights)
        spread = np.sqrt(np.average((self.train.target - centre) ** 2, weights=self.train.weights))
        return float(centre), float(spread) or 1.0

    def as_numbers(self, target: np.ndarray) -> Float[np.ndarray, "rows outputs"]:
        """An indicator for each class, or the standardised value."""
        if self.classes is not None:
            return np.eye(len(self.classes))[target]
        centre, spread = self.target_scale
        return (target[:, None] - centre) / spread

    @cached_property
    def mean_answer(self) -> Float[np.ndarray, " outputs"]:
        """The mean of `as_numbers` on the training rows."""
        if self.classes is None:
            return np.zeros(1)
        totals = np.bincount(self.train.target, self.train.weights, len(self.classes))
        return totals / totals.sum()

    def output_scale(self, balanced: bool) -> Float[np.ndarray, " outputs"]:
        """Where `balanced`, what gives every class the same say in a squared error."""
        shares = self.mean_answer
        if self.classes is None or not balanced:
            return np.ones(len(shares))
        return 1 / np.sqrt(np.where(shares > 0, shares, 1))


@dataclass(frozen=True, eq=False)
class Fold(Labels):
    view: View
    capacity: int
    """The most training rows among its sibling folds, which so share one compiled shape."""
    independence: float = 1.0
    """The share of the training rows that count as independent evidence about the target."""

    @cached_property
    def units(self) -> float:
        """How many independent rows of equal weight the training rows are worth."""
        weights = self.train.weights / self.train.weights.max()
        return float(self.independence * weights.sum() ** 2 / (weights**2).sum())

    def test_inputs(self, subsets: Subsets) -> list[Float[np.ndarray, "rows inputs"]]:
        chosen = self.view.encoder.inputs_of(subsets)
        return [self.view.x[row[row >= 0]].T[self.test.at] for row in chosen]

    @cached_property
    def labels(self) -> Labels:
        return Labels(self.train, self.test, self.classes, self.latest, self.variance)

    @cached_property
    def fingerprint(self) -> str:
        sides = (*self.train, *self.test)
        return fingerprint(
            self.view.fingerprint,
            *sides,
            self.classes,
            self.capacity,
            self.independence,
            self.variance,
        )


def make_folds(
    dataset: Dataset, view: View | Sequence[View], splits: Sequence[Split]
) -> list[Fold]:
    """Sibling folds, on one view or each on its own."""
    weights, variance = dataset.row_weights, None

    def side(view: View, rows: Rows) -> Side:
        at = np.searchsorted(view.rows, rows)
        return Side(at, dataset.target[rows], weights[rows])

    def latest(rows: Rows) -> tuple[np.ndarray, ...] | None:
        if dataset.order is None:
            return None
        backwards = np.argsort(-dataset.order[rows], kind="stable")
        return tuple(backwards[: len(rows) // share + 1] for share in (100, 20, 5))

    tested = np.unique(np.concatenate([split.test for split in splits]))
    if dataset.classes is None and len(splits) > 1 and len(tested) > 1:
        variance = float(np.cov(dataset.target[tested], aweights=weights[tested], ddof=0))
    capacity = max(len(split.train) for split in splits)
    views = [view] * len(splits) if isinstance(view, View) else view
    return [
        Fold(
            side(v, train),
            side(v, test),
            dataset.classes,
            latest(train),
            variance,
            v,
            capacity,
            independence(dataset, train),
        )
        for v, (train, test) in zip(views, splits, strict=True)
    ]


def training_fold(
    dataset: Dataset, rows: Rows, view: View | None = None, *, scale: bool = True
) -> Fold:
    """A fold that trains on `rows` and tests on none."""
    view = view or make_view(dataset, rows, scale=scale, gaps=True)
    return make_folds(dataset, view, [Split(rows, rows[:0])])[0]
