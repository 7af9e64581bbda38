"""A cheap look at every column before a search."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, Int

from jaxga.resampling.folds import Fold


def by_significance(folds: Sequence[Fold], evidence: float) -> Int[np.ndarray, "folds genes"]:
    """For folds of one view: the genes that follow the target most surely on each one's training
    rows, first. `evidence` is how many rows those count for.

    The order allows for a text column's many levels. It only guides a search.
    """
    view = folds[0].view
    encoder, starts = view.encoder, view.encoder.starts[:-1]
    squares = (view.x[:-1] @ np.hstack([_contrast(fold) for fold in folds])) ** 2
    squares = squares.reshape(len(squares), len(folds), -1).sum(axis=2, dtype=float)
    # A centred indicator, over the root of its share, is an orthonormal input.
    centred = encoder.only_centred
    squares[centred] /= np.maximum(encoder.mean[centred, None], 1e-12)
    freedom = np.diff(encoder.starts) - (np.add.reduceat(centred, starts, dtype=int) > 1)
    sides = len(folds[0].classes) - 1 if folds[0].classes else 1
    # Fisher's normal approximation of a chi-square, which stays exact enough far into the tail.
    surprise = np.sqrt(evidence * np.add.reduceat(squares, starts).T)
    return np.argsort(np.sqrt(freedom * sides - 0.5) - surprise, kind="stable")


def _contrast(fold: Fold) -> Float[np.ndarray, "view_rows answers"]:
    """The target, standardised and weighted on the training rows, and zero on the others."""
    at, target, weights = fold.train
    shares = weights / weights.sum()
    if fold.classes:
        answers = np.eye(len(fold.classes))[target]
        answers = (answers - shares @ answers) / np.sqrt(np.maximum(shares @ answers, 1e-12))
    else:
        centre, spread = fold.target_scale
        answers = (target[:, None] - centre) / spread
    contrast = np.zeros((len(fold.view.rows), answers.shape[1]), np.float32)
    contrast[at] = answers * shares[:, None]
    return contrast
