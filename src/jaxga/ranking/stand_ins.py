"""The columns that may be able to take a selected one's place, whatever the target."""

from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Float

from jaxga.arrays import sample_of
from jaxga.resampling.encoding import GAP
from jaxga.resampling.folds import View, fingerprint, make_view
from jaxga.tables.dataset import Dataset

MOST_TRIED = 3
LEAST_SHARE = 0.5
"""Under a linear model, a column recovers about its share of what dropping the other loses. So one
with less is not worth a trial."""
_ROWS = 2000


class Likely(NamedTuple):
    """Features that were not selected."""

    copies: list[int]
    """They have the same cells, but for their unit or their levels' names."""
    others: list[int]
    """The likeliest first."""


def likely_stand_ins(dataset: Dataset, features: Sequence[int]) -> dict[int, Likely]:
    """For each of these features, those that say most of what it adds to the rest of them.

    Plain correlation cannot tell: every wavelength of a spectrum is like every other.
    """
    rows = sample_of(dataset.usable_rows, len(dataset.names), _ROWS)
    shares = _partial_shares(make_view(dataset, rows, gaps=True, reshape=True), features)
    shares[:, features] = 0
    found, cells_of = {}, cache(partial(_plain_cells, dataset))
    for feature, own in zip(features, shares, strict=True):
        close = np.argsort(-own, kind="stable")[: np.count_nonzero(own >= LEAST_SHARE)].tolist()
        copies = [other for other in close if cells_of(other) == cells_of(feature)]
        found[feature] = Likely(copies, [o for o in close if o not in copies][:MOST_TRIED])
    return found


def _partial_shares(view: View, features: Sequence[int]) -> Float[np.ndarray, "chosen features"]:
    """The squared partial correlation of each of these with every feature, given the rest of them.

    Where features have several inputs, it is summed over the other's, and averaged over its own.
    No other column need say which of its cells are empty.
    """
    encoder, x = view.encoder, view.x[:-1].astype(np.float64)
    x -= x.mean(axis=1, keepdims=True)
    x /= np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-12)
    (inputs,) = encoder.inputs_of(np.array([features]))
    left, lengths, span = np.linalg.svd(x[inputs], full_matrices=False)
    real = lengths > 1e-6
    along = span[real] @ x.T
    unexplained = np.maximum((x**2).sum(axis=1) - (along**2).sum(axis=0), 0)
    # A row of the pseudo-inverse is orthogonal to all the chosen inputs but its own.
    inverse = left[:, real] / lengths[None, real]
    shares = np.zeros((len(features), encoder.features))
    for share, feature in zip(shares, features, strict=True):
        filled = (encoder.feature[inputs] == feature) & (encoder.level[inputs] != GAP)
        _, reach, own = np.linalg.svd(inverse[filled], full_matrices=False)
        own = own[reach > 1e-4]
        explained = ((own @ along) ** 2).sum(axis=0)
        of_input = explained / (explained + unexplained + 1e-12)
        share[:] = np.add.reduceat(of_input, encoder.starts[:-1]) / max(len(own), 1)
    return shares


def _plain_cells(dataset: Dataset, feature: int) -> str:
    """A digest, with levels numbered as they appear, and the first two numbers made 0 and 1."""
    plain = []
    for column in np.flatnonzero(dataset.feature_of_column == feature).tolist():
        cells = dataset.values[column]
        codes, values = pd.factorize(cells)
        if dataset.levels[column] is None and len(values) > 1:
            plain.append((cells - values[0]) / (values[1] - values[0]))
        else:
            plain.append(np.where(codes < 0, np.nan, codes))
    return fingerprint(np.nan_to_num(np.round(plain, 6) + 0.0, nan=np.inf))
