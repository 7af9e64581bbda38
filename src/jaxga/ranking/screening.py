"""A cheap look at each feature on its own. It decides which ones enter an elimination."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, Int

from jaxga.resampling.folds import Fold

_BLOCK_INPUTS = 512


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


def _contrast(fold: Fold) -> Float[np.ndarray, "view_rows outputs"]:
    """The target, standardised and weighted on the training rows, and zero on the others."""
    at, target, weights = fold.train
    shares = weights / weights.sum()
    answers = (fold.as_numbers(target) - fold.mean_answer) * fold.output_scale(balanced=True)
    contrast = np.zeros((len(fold.view.rows), answers.shape[1]), np.float32)
    contrast[at] = answers * shares[:, None]
    return contrast
