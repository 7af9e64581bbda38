"""Backward elimination by exact ridge regression.

Read as a Bayesian model, ridge regression gives the targets a likelihood, the *evidence*. Each
step drops the feature that the evidence misses least. A feature's worth is its gain in squared
error less its Occam factor, so a text column gets nothing for its many levels. The others are then
refitted exactly, so of several copies one stays.
"""

from collections.abc import Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxga.models.ridge import PenaltyRule, spectrum_of
from jaxga.resampling.encoding import BENT, NUMERIC, TIME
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
    number = np.isin(encoder.level[own], (NUMERIC, BENT, TIME))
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
        self.fold, self._scale = fold, fold.output_scale(balanced)
        x, y, self._test, self.feature = _centred(fold, inputs, features, balanced)
        self._gram, self._moments = x @ x.T, x @ y

    def predict(self, features: Sequence[int], penalty: float) -> Float[np.ndarray, "rows outputs"]:
        """On the fold's test rows, from these features alone."""
        own, gram, moments = self.equations(features, penalty)
        said = self._test[own].T @ np.linalg.solve(gram, moments)
        return said / self._scale[None] + self.fold.mean_answer[None]

    def equations(
        self, features: Sequence[int] | np.ndarray, penalty: float
    ) -> tuple[np.ndarray, ...]:
        """These features' inputs, and the two sides of their normal equations."""
        wanted = np.zeros(self.fold.view.encoder.features, bool)
        wanted[np.asarray(features, int)] = True
        own = np.flatnonzero(wanted[self.feature])
        gram = self._gram[own].take(own, axis=1)
        gram.flat[:: len(gram) + 1] += penalty
        return own, gram, self._moments[own]


def best_penalty(
    fold: Fold, inputs: Inputs, features: np.ndarray, balanced: bool, rule: PenaltyRule
) -> tuple[float, float]:
    """With the variance of the noise."""
    x, y, *_ = _centred(fold, inputs, features, balanced)
    return rule(spectrum_of(x, y), (y**2).sum(), fold.units)


def _centred(
    fold: Fold, inputs: Inputs, features: np.ndarray, balanced: bool
) -> tuple[np.ndarray, ...]:
    """The weighted training inputs and targets, the test inputs, and each input's feature."""
    own = np.flatnonzero(np.isin(inputs.feature, features))
    own = own[np.argsort(inputs.feature[own], kind="stable")]
    weights = fold.train.weights * (fold.units / fold.train.weights.sum())
    every, roots = inputs.x[own], np.sqrt(weights)
    x = every.take(fold.train.at, axis=1).astype(np.float64)
    centre = (x @ weights / fold.units)[:, None]
    x -= centre
    x *= roots[None]
    answers = fold.as_numbers(fold.train.target) - fold.mean_answer[None]
    y = answers * fold.output_scale(balanced)[None] * roots[:, None]
    return x, y, every.take(fold.test.at, axis=1) - centre, inputs.feature[own]


def eliminate(
    ridges: Sequence[Ridge], kept: np.ndarray, prices: np.ndarray, penalty: float, noise: float
) -> Int[np.ndarray, "ridges entered"]:
    """For each ridge, its features, with the last to go first. `kept` says which must stay.

    The ridges have equally many features and go in step, which saves many calls on tiny arrays.
    """
    alive, gone = np.array([np.unique(ridge.feature) for ridge in ridges]), []
    each = np.arange(len(ridges))[:, None]
    while to_go := -(-np.count_nonzero(~kept[alive], axis=1).min() // 2):
        fits, left = _Fits(ridges, alive, penalty), np.ones(alive.shape, bool)
        while to_go:
            # What is clearly of use is weighed against its price. Of the rest, the dear go
            # first, so that a cheap copy stays. Equal prices leave the order as it is.
            worth = fits.worth(left, noise) - _CLEAR * noise
            worth *= prices[alive] ** -np.sign(worth)
            count = to_go if alive.shape[1] > ONE_BY_ONE else 1
            going = np.lexsort((worth, kept[alive] | ~left))[:, :count]
            left[each, going], to_go = False, to_go - count
            gone.append(alive[each, going])
            if to_go:
                fits.take_out(going[:, 0])
        alive = alive[left].reshape(len(ridges), -1)
    return np.hstack([*gone, alive[:, ::-1]])[:, ::-1]


class _Fits:
    """Several ridges, each solved on its own features. A feature is known by its place there."""

    def __init__(self, ridges: Sequence[Ridge], features: np.ndarray, penalty: float) -> None:
        inputs, grams, moments = zip(
            *map(Ridge.equations, ridges, features, repeat(penalty)), strict=True
        )
        longest, self._penalty = max(map(len, inputs)), penalty
        self._inverse = np.zeros((len(ridges), longest, longest))
        self._weights = np.zeros((len(ridges), longest, moments[0].shape[1]))
        for at, (gram, moment) in enumerate(zip(grams, moments, strict=True)):
            self._inverse[at, : len(gram), : len(gram)] = inverse = np.linalg.inv(gram)
            self._weights[at, : len(gram)] = inverse @ moment
        self._counts = np.array(
            [np.unique_counts(r.feature[own]).counts for r, own in zip(ridges, inputs, strict=True)]
        )
        """Of each feature's inputs."""
        self._starts = self._counts.cumsum(axis=1) - self._counts

    def worth(self, left: np.ndarray, noise: float) -> Float[np.ndarray, "ridges features"]:
        """What the evidence would lose without each feature that is `left`, in squared error."""
        worth = np.zeros(left.shape)
        for count in np.bincount(self._counts[left]).nonzero()[0]:
            ridge, place = np.nonzero(left & (self._counts == count))
            inputs = self._starts[ridge, place, None] + np.arange(count)[None]
            block = self._inverse[ridge[:, None, None], inputs[:, :, None], inputs[:, None, :]]
            weights = self._weights[ridge[:, None], inputs]
            gain = np.einsum("fio,fio->f", weights, np.linalg.solve(block, weights))
            worth[ridge, place] = gain + noise * np.linalg.slogdet(self._penalty * block)[1]
        return worth

    def take_out(self, places: Int[np.ndarray, " ridges"]) -> None:
        """Make each fit what it would be without this feature."""
        for at, place in enumerate(places.tolist()):
            inverse, weights, start = self._inverse[at], self._weights[at], self._starts[at, place]
            own = slice(start, start + self._counts[at, place])
            solved = np.linalg.inv(inverse[own, own]) @ inverse[own]
            weights -= solved.T @ weights[own]
            inverse -= inverse[own].T @ solved
