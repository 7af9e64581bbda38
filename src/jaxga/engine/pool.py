"""Folds on the device, and how a compiled program reads one job's rows from them.

Everything lies in one array, the pool. Each of its lines holds one batch of rows of one series: a
fold's target, its weights, or one of its inputs. A program reads whole lines, so it depends on
neither the table's size nor the number of folds.

The first line is zeros, and stands for the inputs that a job lacks. A fold's series then follow
one another, each with its training batches and then its test batches.
"""

from collections.abc import Sequence
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, Int32, UInt32

from jaxga.errors import JaxgaError
from jaxga.resampling.folds import Fold

Pool = Float[np.ndarray, "lines rows"]

POOL_CELLS = 1 << 24
"""Nearly every table needs no larger pool, and so shares its programs with the others."""
_MOST_CELLS = 1 << 30
_ALIGNMENT = 64
"""XLA's CPU back end uses an array in place if it starts at a multiple of this many bytes."""
_INPUTS_AT_A_TIME = 64


class Chunk(NamedTuple):
    """The jobs of one call to a device. Any that only fill it come last, and are all zeros."""

    target: Int32[Array, "*jobs"]
    """The first line of the fold's target."""
    weights: Int32[Array, "*jobs"]
    inputs: Int32[Array, "*jobs width"]
    """The first line of each input, or 0."""
    identities: Int32[Array, "*jobs width"]
    """Tells the inputs apart, alike in every subset and fold. It means nothing for line 0."""
    seed: UInt32[Array, "*jobs"]
    decay_level: Float[Array, "*jobs"]
    """From 0, the model's usual regularisation, to 1, its strongest."""
    units: Float[Array, "*jobs"]
    """How many independent rows the training rows are worth."""
    spread: Float[Array, "*jobs"]
    """One unit of a standardised target, in the target's own units."""
    variance: Float[Array, "*jobs"]
    """Of the standardised target: R2's denominator."""

    @classmethod
    def empty(cls, jobs: int, width: int) -> "Chunk":
        lines = (np.zeros(shape, np.int32) for shape in (jobs, jobs, (jobs, width), (jobs, width)))
        return cls._make([*lines, np.zeros(jobs, np.uint32), *np.zeros((4, jobs), np.float32)])


class Batch(NamedTuple):
    """Padding rows repeat a real one, at no weight."""

    x: Float[Array, "width rows"]
    target: Float[Array, " rows"]
    """Class codes, or the standardised regression target."""
    weights: Float[Array, " rows"]
    """Their mean over the training batches is 1."""


def read_batch(pool: Array, job: Chunk, number: Array | int) -> Batch:
    """Only the job's own inputs are read, so that no other column can have any effect."""

    def lines(first: Array) -> Array:
        return pool.take(jnp.where(first > 0, first + number, 0), axis=0, mode="clip")

    return Batch(lines(job.inputs), lines(job.target), lines(job.weights))


class Dealt(NamedTuple):
    """A fold's rows in batches: those for training, and then those for testing."""

    fold: Fold
    at: Int[np.ndarray, "batches rows"]
    """Positions in the view."""
    target: Float[np.ndarray, "batches rows"]
    weights: Float[np.ndarray, "batches rows"]
    numbers: Float[np.ndarray, "3"]
    """A chunk's `units`, `spread` and `variance`."""


def deal(fold: Fold, batches: int, rows: int, balanced: bool) -> Dealt:
    """Training rows are dealt into batches of like make-up. Any that find no room are left out."""
    count, room = len(fold.train.at), batches * rows
    order = np.arange(count)
    if count > room or batches > 1:
        order = np.random.default_rng(0).permutation(count)[:room]
        order = order[np.argsort(fold.train.target[order], kind="stable")]
    train = np.arange(room).reshape(rows, batches).T.ravel()
    test = np.arange(test_batches(fold, rows) * rows)

    def in_batches(of_train: np.ndarray, of_test: np.ndarray) -> np.ndarray:
        both = of_train.take(train, mode="clip"), of_test.take(test, mode="clip")
        return np.concatenate(both).reshape(-1, rows)

    real = np.concatenate([train < len(order), test < len(fold.test.at)]).reshape(-1, rows)
    weights, (centre, spread) = fold.training_weights(balanced)[order], fold.target_scale
    test_weights = fold.test.weights / fold.test.weights.max(initial=0)
    units = len(order) * fold.independence
    with np.errstate(over="ignore"):
        target = (in_batches(fold.train.target[order], fold.test.target) - centre) / spread
        return Dealt(
            fold,
            in_batches(fold.train.at[order], fold.test.at).astype(np.int32),
            target.astype(np.float32),
            (in_batches(weights * room / weights.sum(), test_weights) * real).astype(np.float32),
            np.array([units, spread, fold.test_variance / spread / spread], np.float32),
        )


def test_batches(fold: Fold, rows: int) -> int:
    return -(-len(fold.test.at) // rows)


def pool_lines(lines: int, rows: int) -> int:
    """The length of a pool that has room for these lines. Lengths rise fourfold, so few compile."""
    if (cells := (1 + lines) * rows) > _MOST_CELLS:
        raise JaxgaError(f"One model's inputs take {4e-9 * cells:.1f} GB; the limit is 4.2 GB.")
    return power_of(4, cells, POOL_CELLS) // rows


def power_of(base: int, least: int, start: int = 1) -> int:
    """The first of start, start * base, start * base**2 and so on that reaches `least`."""
    while start < least:
        start *= base
    return start


def fill_pool(
    lines: int, folds: Sequence[Dealt], inputs: Sequence[np.ndarray]
) -> tuple[Pool, Int[np.ndarray, " folds"]]:
    """A pool of these inputs of each fold, and each fold's first line.

    The lines that are left over are never touched, so they take no memory on the host.
    """
    rows = folds[0].at.shape[1]
    spare = np.zeros(lines * rows + _ALIGNMENT, np.float32)
    pool = spare[-spare.ctypes.data % _ALIGNMENT // 4 :][: lines * rows].reshape(lines, rows)
    ends = np.cumsum(
        [1, *((2 + len(own)) * len(f.at) for f, own in zip(folds, inputs, strict=True))]
    )
    for dealt, own, start, end in zip(folds, inputs, ends, ends[1:], strict=False):
        series, at = pool[start:end].reshape(2 + len(own), -1), dealt.at.ravel()
        series[0], series[1] = dealt.target.ravel(), dealt.weights.ravel()
        for first in range(0, len(own), _INPUTS_AT_A_TIME):
            some = own[first : first + _INPUTS_AT_A_TIME]
            series[2 + first :][: len(some)] = dealt.fold.view.x[some].take(at, 1, mode="clip")
    return pool, ends[:-1]
