"""Numbers cut at their quartiles into ramps, whose weighted sum can be any broken line."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxga.resampling.encoding import BENT, NUMERIC, TIME, pull_in
from jaxga.resampling.folds import Fold

PIECES = 4
_SPREAD = 0.77
"""A ramp runs from 0 to 1 and is divided by this, so that a column's four have a variance of 1."""


class Pieces(NamedTuple):
    """Each is an input, held within bounds. An input that is not cut has infinite ones."""

    source: Int[np.ndarray, " pieces"]
    bounds: Float[np.ndarray, "2 pieces"]

    @classmethod
    def uncut(cls, source: np.ndarray) -> "Pieces":
        return cls(source, np.tile(np.array([[-np.inf], [np.inf]], np.float32), len(source)))

    @property
    def units(self) -> Float[np.ndarray, " pieces"]:
        """What gives every piece the same say under one penalty."""
        lengths = self.bounds[1] - self.bounds[0]
        return np.where(np.isfinite(lengths), lengths * _SPREAD, 1)

    def of(self, x: Float[np.ndarray, "inputs rows"]) -> Float[np.ndarray, "pieces rows"]:
        held = x[self.source]
        pull_in(held, self.bounds)
        return held


def cut_into_pieces(fold: Fold, inputs: Int[np.ndarray, " inputs"]) -> Pieces:
    """At the quartiles of the fold's training rows. Their sources are places in `inputs`."""
    encoder = fold.view.encoder
    number = np.isin(encoder.level[inputs], (NUMERIC, BENT, TIME))
    # A long-tailed column may come twice. Its pieces are those of the first, the bent one.
    again = number & np.roll(number, 1) & (np.diff(encoder.column[inputs], prepend=-1) == 0)
    rising = np.sort(fold.view.x[inputs].take(fold.train.at, axis=1), axis=1)
    places = np.linspace(0.002, 0.998, PIECES + 1) * (rising.shape[1] - 1)
    edges = rising[:, places.round().astype(int)]
    cut = number & ~again & (np.count_nonzero(np.diff(rising), axis=1) > 1)
    cut &= edges[:, -1] > edges[:, 0]
    source, piece = np.nonzero((np.diff(edges) > 0) & cut[:, None])
    bounds = np.array([edges[source, piece], edges[source, piece + 1]])
    others = Pieces.uncut(np.flatnonzero(~cut & ~again))
    return Pieces(np.append(source, others.source), np.hstack([bounds, others.bounds]))
