"""Correlation between columns, and of each column with the target.

Every column is a set of orthonormal inputs: one if it is numeric or has two levels, else one for
each level, or for a date's trend and each of its waves.
The strength of a pair is the root mean of their squared canonical correlations. That is
|Pearson's r| for two numeric columns, the correlation ratio for a numeric and a text one, and
Cramér's V for two text ones, so levels and classes are never put in an order. Empty
cells count as one more level beside the target, and not at all beside another column.

The products are NumPy's: compiling one for each size of table takes longer than doing it.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from jaxga.resampling.encoding import GAP, TIME, WAVE, Encoder, fit_encoder
from jaxga.resampling.splits import Rows
from jaxga.subsets import subsets_of
from jaxga.tables.dataset import Dataset

_BLOCK = 256


@jax.jit
def correlation_kernel(
    left: Float[ArrayLike, "a rows"], right: Float[ArrayLike, "b rows"]
) -> Float[Array, "a b"]:
    """Compute Pearson's r between two sets of columns, as a jitted JAX function.

    JAX narrows its arguments to float32, so first centre any column that lies far from zero.
    `correlation` does that for you.

    Parameters
    ----------
    left : array of shape (left columns, rows)
        Columns of a table, transposed so that each lies along the last axis.
    right : array of shape (right columns, rows)
        The columns to compare them with, laid out in the same way.

    Returns
    -------
    jax.Array of shape (left columns, right columns)
        The correlation of every pair. It is 0 where either column is constant.

    Examples
    --------
    >>> import numpy as np
    >>> from jaxga import correlation_kernel
    >>> left = np.array([[1.0, 2.0, 3.0]])
    >>> right = np.array([[6.0, 4.0, 2.0], [1.0, 3.0, 2.0]])
    >>> [round(r, 3) for r in correlation_kernel(left, right)[0].tolist()]
    [-1.0, 0.5]
    """
    left, right = (_unit(jnp.asarray(x, float)) for x in (left, right))
    return jnp.einsum("ar,br->ab", left, right, precision="float32")


def _unit(x: Any) -> Any:
    """Each row centred and of length one, or else zero. For NumPy's arrays or JAX's."""
    xp = x.__array_namespace__()
    x = x - x[:, :1]
    x = x - x.mean(axis=1, keepdims=True)
    norm = xp.linalg.norm(x, axis=1, keepdims=True)
    return x / xp.where(norm == 0, 1, norm)


def correlation(X: np.ndarray, y: np.ndarray | None = None) -> np.ndarray:
    """Compute Pearson's r of each column with a target, or with every other column.

    Parameters
    ----------
    X : array-like of shape (rows, columns)
        Numbers, none of them missing.
    y : array-like of shape (rows,), default=None
        The numbers to compare each column with. Default: every column of `X`.

    Returns
    -------
    ndarray of float32, of shape (columns,), or without `y`, (columns, columns)
        The correlations. A constant column gives 0.

    Examples
    --------
    >>> from jaxga import correlation
    >>> X = [[1.0, 5.0], [2.0, 5.0], [3.0, 5.0]]
    >>> correlation(X, [6, 4, 2]).round(3).tolist()
    [-1.0, 0.0]
    >>> correlation(X).shape
    (2, 2)
    """

    def narrowed(columns: np.ndarray) -> np.ndarray:
        columns = columns - columns[:, :1]
        reach = np.abs(columns).max(axis=1, keepdims=True)
        return _unit((columns / np.where(reach == 0, 1, reach)).astype(np.float32))

    left = narrowed(np.asarray(X, np.float64).T)
    right = left if y is None else narrowed(np.asarray(y, np.float64)[None])
    r = left @ right.T
    return r if y is None else r[:, 0]


@dataclass(frozen=True)
class Basis:
    """Some rows of a table as orthonormal inputs."""

    encoder: Encoder
    inputs: Float[np.ndarray, "inputs+1 rows"]

    @classmethod
    def of(cls, dataset: Dataset, rows: Rows) -> "Basis":
        encoder = fit_encoder(dataset, rows, whiten=True, gaps=True)
        inputs = encoder.transform(dataset.values, rows)
        weights = dataset.row_weights[rows]
        inputs *= np.sqrt(weights / weights.sum()).astype(np.float32)
        for column in encoder.date_columns:  # A trend and the waves are correlated.
            own = np.flatnonzero((encoder.column == column) & (encoder.level <= TIME))
            inputs[own] = _orthonormal(inputs[own])
        return cls(encoder, inputs)

    @property
    def freedom(self) -> Int[np.ndarray, " features"]:
        """Of a feature's filled cells."""
        # Indicators add up to one, which costs a degree. Waves do not.
        has_waves = np.logical_or.reduceat(self.encoder.level <= WAVE, self.encoder.starts[:-1])
        return np.maximum(np.diff(self.encoder.starts) - self.gaps - 1 + has_waves, 1)

    @property
    def gaps(self) -> Int[np.ndarray, " features"]:
        """How many of a feature's inputs mark empty cells."""
        return np.add.reduceat(self.encoder.level == GAP, self.encoder.starts[:-1], dtype=int)


def _orthonormal(inputs: Float[np.ndarray, "inputs rows"]) -> Float[np.ndarray, "inputs rows"]:
    """The nearest orthonormal inputs. Directions in which they do not vary stay zero."""
    left, lengths, right = np.linalg.svd(inputs, full_matrices=False)
    return (left * (lengths > 1e-3)) @ right


def target_correlation(
    dataset: Dataset, rows: Rows, basis: Basis
) -> Float[np.ndarray, " features"]:
    """Each feature's strength with the target. It has a sign where both sides are one input."""
    levels = None if dataset.classes is None else tuple(map(str, dataset.classes))
    values = dataset.target[None].astype(np.float64)
    target = Basis.of(
        replace(dataset, values=values, names=("",), levels=(levels,), features=None), rows
    )
    r = (basis.inputs[:-1] @ target.inputs[:-1].T).astype(np.float64)
    starts = basis.encoder.starts
    squares = np.add.reduceat((r**2).sum(axis=1), starts[:-1])
    # As in an adjusted R2, each level after the first two is charged what chance would give it.
    left_over = (len(rows) - 2) / np.maximum(len(rows) - 1 - basis.freedom, 1)
    adjusted = squares - (target.freedom - squares) * (left_over - 1)
    most = np.minimum(basis.freedom + basis.gaps, target.freedom)
    strength = np.sqrt(np.clip(adjusted / most, 0.0, 1.0))
    signed = (np.diff(starts) - basis.gaps == 1) & (r.shape[1] == 1)
    # Where the gaps say more than the numbers, the numbers' sign would mislead.
    falls = r[starts[1:] - 1, 0] < -np.sqrt(squares / 2)
    return np.where(signed & falls, -strength, strength)


def pair_squares(
    basis: Basis, features: Int[np.ndarray, " features"]
) -> Callable[[np.ndarray], Float[np.ndarray, "some features"]]:
    """A function that gives the squared canonical correlations of some features with these, summed
    for each pair. Both sets are in rising order."""

    def gathered(chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The features' inputs, and where each feature's start."""
        (inputs,) = basis.encoder.inputs_of(subsets_of([chosen]))
        inputs = inputs[basis.encoder.level[inputs] != GAP]
        return basis.inputs[inputs], np.searchsorted(inputs, basis.encoder.starts[chosen])

    everything, starts = gathered(features)

    def squares_with(some: np.ndarray) -> np.ndarray:
        inputs, own_starts = gathered(some)
        squares = (inputs @ everything.T) ** 2
        if basis.encoder.features == len(basis.encoder.column):
            return squares
        return np.add.reduceat(np.add.reduceat(squares, starts, axis=1), own_starts, axis=0)

    return squares_with


def redundant_with(
    basis: Basis, order: Int[np.ndarray, " ranked"], limit: float
) -> Int[np.ndarray, " features"]:
    """For each feature in `order`, an earlier kept one correlated with it above `limit`, or -1."""
    twin = np.full(basis.encoder.features, -1)
    features, freedom = np.sort(order), basis.freedom
    kept: Bool[np.ndarray, " ranked"] = np.zeros(len(features), bool)
    squares_with = pair_squares(basis, features)
    for first in range(0, len(order), _BLOCK):
        block = np.sort(order[first : first + _BLOCK])
        squares = squares_with(block)
        for feature in order[first : first + _BLOCK]:
            row = squares[np.searchsorted(block, feature)]
            row = row * kept / np.minimum(freedom[features], freedom[feature])
            if row.max() > limit**2:
                twin[feature] = features[row.argmax()]
            else:
                kept[np.searchsorted(features, feature)] = True
    return twin
