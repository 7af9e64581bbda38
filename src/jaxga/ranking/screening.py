"""A cheap look at each feature on its own. It decides which ones enter an elimination."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, Int

from jaxga.arrays import sample_of
from jaxga.resampling.encoding import BENT, NUMERIC, TIME
from jaxga.resampling.folds import Fold

_BLOCK_INPUTS = 512
COPY = 0.99999
"""The correlation from which one number is another in other units, but for rounding."""
_COPY_ROWS = 1000


def marginal_orders(folds: Sequence[Fold]) -> Int[np.ndarray, "folds features"]:
    """For the training rows of each fold, the features that most surely follow the target first.

    The folds are of one view, and the first trains on all the others' rows. An input counts with
    its value or with its distance from the mean, whichever says more, so that a U is seen too.
    """
    view = folds[0].view
    encoder, starts = view.encoder, view.encoder.starts[:-1]
    contrasts = np.hstack([_contrast(fold) for fold in folds])

    def squared_correlations(x: np.ndarray) -> Float[np.ndarray, "inputs folds"]:
        squares = ((x @ contrasts) ** 2).reshape(len(x), len(folds), -1).sum(axis=2)
        return squares / np.maximum(x.take(folds[0].train.at, axis=1).var(axis=1)[:, None], 1e-6)

    blocks = np.split(view.x[:-1], range(_BLOCK_INPUTS, len(encoder.column), _BLOCK_INPUTS))
    squares = np.vstack(
        [np.maximum(squared_correlations(x), squared_correlations(np.abs(x))) for x in blocks]
    )
    units = np.array([fold.units for fold in folds])
    chi_square = (np.add.reduceat(squares, starts) * units).T
    sides = len(folds[0].classes) - 1 if folds[0].classes else 1
    freedom = np.diff(encoder.starts) * sides
    # Fisher's normal approximation of a chi-square, which allows for a text column's many levels.
    return np.argsort(np.sqrt(freedom - 0.5) - np.sqrt(chi_square), kind="stable")


def originals_of(whole: Fold, order: Int[np.ndarray, " some"]) -> Int[np.ndarray, " features"]:
    """For each feature of `order`, the first there of which it is a copy. Any other is its own."""
    encoder, originals = whole.view.encoder, np.arange(whole.view.encoder.features)
    first, last = encoder.starts[order], encoder.starts[order + 1] - 1
    number = (encoder.column[first] == encoder.column[last]) & np.isin(
        encoder.level[last], (NUMERIC, BENT, TIME)
    )
    x = whole.view.x[last[number]].take(sample_of(whole.train.at, 1, _COPY_ROWS), axis=1)
    x = x - x.mean(axis=1, keepdims=True, dtype=np.float64)
    x /= np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-9)
    alike = np.abs(x @ x.T) > COPY
    is_first = ~np.tril(alike, -1).any(axis=1)
    copy, original = np.nonzero(np.tril(alike, -1) & is_first[None])
    originals[order[number][copy]] = order[number][original]
    return originals


def _contrast(fold: Fold) -> Float[np.ndarray, "view_rows outputs"]:
    """The target, standardised and weighted on the training rows, and zero on the others."""
    at, target, weights = fold.train
    shares = weights / weights.sum()
    answers = (fold.as_numbers(target) - fold.mean_answer) * fold.output_scale(balanced=True)
    contrast = np.zeros((len(fold.view.rows), answers.shape[1]), np.float32)
    contrast[at] = answers * shares[:, None]
    return contrast
