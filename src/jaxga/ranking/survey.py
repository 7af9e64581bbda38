"""A cheap look at every column before a search."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Float, Int

from jaxga.resampling.folds import Fold


@dataclass(frozen=True)
class Survey:
    """How surely each gene follows the target, on the training rows of each fold."""

    chi_square: Float[np.ndarray, "folds genes"]
    freedom: Int[np.ndarray, " genes"]

    @classmethod
    def of(cls, folds: Sequence[Fold], evidence: float) -> "Survey":
        """The folds are of one view. `evidence` is how many rows each one's count for."""
        view = folds[0].view
        encoder, starts = view.encoder, view.encoder.starts[:-1]
        squares = (view.x[:-1] @ np.hstack([_contrast(fold) for fold in folds])) ** 2
        squares = squares.reshape(len(squares), len(folds), -1).sum(axis=2, dtype=float)
        # A centred indicator, over the root of its share, is an orthonormal input.
        centred = encoder.only_centred
        squares[centred] /= np.maximum(encoder.mean[centred, None], 1e-12)
        freedom = np.diff(encoder.starts) - (np.add.reduceat(centred, starts, dtype=int) > 1)
        sides = len(folds[0].classes) - 1 if folds[0].classes else 1
        return cls(evidence * np.add.reduceat(squares, starts).T, freedom * sides)

    @cached_property
    def order(self) -> Int[np.ndarray, "folds genes"]:
        """The surest first. It allows for a text column's many levels."""
        # Fisher's normal approximation of a chi-square, which stays exact enough far into the tail.
        return np.argsort(np.sqrt(self.freedom - 0.5) - np.sqrt(self.chi_square), kind="stable")

    def luck(self, leading: int) -> Float[np.ndarray, "folds genes"]:
        """Of the genes that do as well as this one, the share that noise would account for: its
        false discovery rate. All but the `leading` genes get 1."""
        from scipy.special import chdtrc  # a quarter of a second that narrow tables need not pay

        best, luck = self.order[:, :leading], np.ones(self.chi_square.shape, np.float32)
        chance = chdtrc(self.freedom[best], np.take_along_axis(self.chi_square, best, axis=1))
        rate = chance * len(self.freedom) / np.arange(1, best.shape[1] + 1)
        np.put_along_axis(luck, best, np.minimum(rate, 1), axis=1)
        return luck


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
