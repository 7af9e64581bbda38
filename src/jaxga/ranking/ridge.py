"""Backward elimination on one fold, by exact ridge regression.

Read as a Bayesian model, ridge regression gives the targets a likelihood, the *evidence*. Each
step drops the feature that the evidence misses least. A feature's worth is its gain in squared
error less its Occam factor, so a text column gets nothing for its many levels. The others are then
refitted exactly, so of several copies one stays.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxga.models.ridge import PenaltyRule, spectrum_of
from jaxga.resampling.encoding import BENT, NUMERIC
from jaxga.resampling.folds import Fold

PIECES = 4
ONE_BY_ONE = 64
"""From this many features down, they go one at a time. Of more, half go at once."""
_CLEAR = 3.0**2
"""In variances of the noise, the worth of three standard errors."""
_PIECE_SPREAD = 0.77
"""A piece runs from 0 to 1 and is divided by this, so that a column's four have a variance of 1."""


class Inputs(NamedTuple):
    """Those of some features, on all the rows of a view."""

    x: Float[np.ndarray, "inputs rows"]
    feature: Int[np.ndarray, " inputs"]


def plain_inputs(whole: Fold, features: np.ndarray) -> Inputs:
    """As the network gets them."""
    view, feature = whole.view, whole.view.encoder.feature
    (own,) = np.isin(feature, features).nonzero()
    return Inputs(view.x[own], feature[own])


def piecewise_inputs(whole: Fold, features: np.ndarray) -> Inputs:
    """Each number is cut at its quartiles into ramps, whose weighted sum can be any broken line.

    The quartiles are those of the training rows of `whole`.
    """
    encoder, (x, feature) = whole.view.encoder, plain_inputs(whole, features)
    own = np.isin(encoder.feature, features)
    number = np.isin(encoder.level[own], (NUMERIC, BENT))
    # A long-tailed column may come twice. Its pieces are those of the first, the bent one.
    again = number & np.roll(number, 1) & (np.diff(encoder.column[own], prepend=-1) == 0)
    rising = np.sort(x.take(whole.train.at, axis=1), axis=1)
    cut = number & ~again & (np.count_nonzero(np.diff(rising), axis=1) > 1)
    places = np.linspace(0.002, 0.998, PIECES + 1) * (rising.shape[1] - 1)
    edges = rising[cut][:, places.round().astype(int)]
    cut[cut], edges = edges[:, -1] > edges[:, 0], edges[edges[:, -1] > edges[:, 0]]
    source, piece = np.nonzero(np.diff(edges) > 0)
    low, high = edges[source, piece, None], edges[source, piece + 1, None]
    ramps = ((x[cut][source] - low) / (high - low)).clip(0, 1) / _PIECE_SPREAD
    uncut = ~cut & ~again
    return Inputs(np.vstack([ramps, x[uncut]]), np.append(feature[cut][source], feature[uncut]))


class Ridge:
    """Of some features, on the training rows of a fold."""

    def __init__(self, fold: Fold, inputs: Inputs, features: np.ndarray, balanced: bool) -> None:
        own = np.flatnonzero(np.isin(inputs.feature, features))
        own = own[np.argsort(inputs.feature[own], kind="stable")]
        self.fold, self.feature, self._scale = (
            fold,
            inputs.feature[own],
            fold.output_scale(balanced),
        )
        weights = fold.train.weights * (fold.units / fold.train.weights.sum())
        x, roots = inputs.x[own], np.sqrt(weights)
        self._x = x.take(fold.train.at, axis=1).astype(np.float64)
        centre = (self._x @ weights / fold.units)[:, None]
        self._x -= centre
        self._x *= roots[None]
        self._test = x.take(fold.test.at, axis=1) - centre
        answers = fold.as_numbers(fold.train.target) - fold.mean_answer[None]
        self._y = answers * self._scale[None] * roots[:, None]

    @cached_property
    def _gram(self) -> Float[np.ndarray, "inputs inputs"]:
        return self._x @ self._x.T

    @cached_property
    def _moments(self) -> Float[np.ndarray, "inputs outputs"]:
        return self._x @ self._y

    def best_penalty(self, rule: PenaltyRule) -> tuple[float, float]:
        """With the variance of the noise."""
        spectrum = spectrum_of(self._x, self._y)
        return rule(spectrum, (self._y**2).sum(), self.fold.units)

    def predict(self, features: Sequence[int], penalty: float) -> Float[np.ndarray, "rows outputs"]:
        """On the fold's test rows, from these features alone."""
        own = self._inputs_of(features)
        weights = np.linalg.solve(self._penalised(own, penalty), self._moments[own])
        return self._test[own].T @ weights / self._scale[None] + self.fold.mean_answer[None]

    def eliminate(
        self, kept: np.ndarray, prices: np.ndarray, penalty: float, noise: float
    ) -> Int[np.ndarray, " entered"]:
        """The features, with the last to go first. `kept` says of each feature if it must stay."""
        alive, gone = np.unique(self.feature), list[int]()
        while not kept[alive].all():
            own = self._inputs_of(alive)
            inverse = np.linalg.inv(self._penalised(own, penalty))
            weights, blocks = inverse @ self._moments[own], _blocks(self.feature[own])
            left, to_go = np.ones(len(alive), bool), -(-np.count_nonzero(~kept[alive]) // 2)
            while to_go:
                worth = _worth(inverse, weights, blocks, left, penalty, noise)
                # What is clearly of use is weighed against its price. Of the rest, the dear go
                # first, so that a cheap copy stays. Equal prices leave the order as it is.
                worth -= _CLEAR * noise
                worth *= prices[alive] ** -np.sign(worth)
                (free,) = np.nonzero(left & ~kept[alive])
                going = free[np.argsort(worth[free], kind="stable")]
                going = going[: to_go if len(alive) > ONE_BY_ONE else 1]
                left[going], to_go = False, to_go - len(going)
                gone += alive[going].tolist()
                if to_go:
                    _take_out(inverse, weights, self.feature[own] == gone[-1])
            alive = alive[left]
        return np.array([*alive, *gone[::-1]], int)

    def _inputs_of(self, features: Sequence[int] | np.ndarray) -> np.ndarray:
        wanted = np.zeros(self.fold.view.encoder.features, bool)
        wanted[np.asarray(features, int)] = True
        return np.flatnonzero(wanted[self.feature])

    def _penalised(self, inputs: np.ndarray, penalty: float) -> np.ndarray:
        gram = self._gram[inputs].take(inputs, axis=1)
        gram.flat[:: len(gram) + 1] += penalty
        return gram


Blocks = list[tuple[np.ndarray, np.ndarray]]


def _blocks(feature: Int[np.ndarray, " inputs"]) -> Blocks:
    """For each number of inputs: the places of the features that have so many, and their inputs."""
    _, starts, counts = np.unique(feature, return_index=True, return_counts=True)
    alike = ((count, np.flatnonzero(counts == count)) for count in np.unique(counts))
    return [(places, starts[places, None] + np.arange(count)[None]) for count, places in alike]


def _worth(
    inverse: np.ndarray,
    weights: np.ndarray,
    blocks: Blocks,
    left: np.ndarray,
    penalty: float,
    noise: float,
) -> Float[np.ndarray, " features"]:
    """What the evidence would lose without each feature that is `left`, in squared error."""
    worth = np.zeros(len(left))
    for places, inputs in blocks:
        if (wanted := left[places]).any():
            own = inputs[wanted]
            block = inverse[own[:, :, None], own[:, None, :]]
            gain = np.einsum("fio,fio->f", weights[own], np.linalg.solve(block, weights[own]))
            worth[places[wanted]] = gain + noise * np.linalg.slogdet(penalty * block)[1]
    return worth


def _take_out(inverse: np.ndarray, weights: np.ndarray, inputs: np.ndarray) -> None:
    """Make both what they would be without these inputs."""
    rows = inverse[inputs]
    solved = np.linalg.solve(rows[:, inputs], rows)
    weights -= solved.T @ weights[inputs]
    inverse -= rows.T @ solved
