"""Folds on the device, and how a compiled program gathers one job's rows from them.

Everything lies in one flat array of 32-bit words, the pool, so that a program depends on neither
the size of the table nor the number of folds. A job is a row of integers: its fold's address in
the pool, its seed, its decay level, and its inputs.

A view is stored once, as each input's identity and then its cells. A fold is a header, followed by
the positions of its rows in the view, their targets and their weights.
"""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int, Int32

from jaxga.engine.family import Test, Training
from jaxga.engine.jobs import STRONGEST, Jobs
from jaxga.errors import JaxgaError
from jaxga.resampling.folds import Fold, View
from jaxga.subsets import Subsets

Pool = Int32[np.ndarray, " words"]
PADDING = -1
"""The address of a job that only fills a chunk."""
JOB_HEADER = 3

_HEADER = 6
"""Where the view's identities and cells start; its rows; the target's spread and its variance;
and how many independent rows the training rows are worth."""
_SMALLEST_POOL = 1 << 20
"""Most tables fit in this many words, and so share their compiled programs."""
_ALIGNMENT = 64
"""XLA's CPU back end uses an array in place if it starts at a multiple of this many bytes."""


class Layout(NamedTuple):
    """How many rows of a fold a program sees, padding included."""

    batches: int
    rows: int
    test_rows: int

    @property
    def all_rows(self) -> int:
        return self.batches * self.rows + self.test_rows

    @property
    def words(self) -> int:
        return _HEADER + 3 * self.all_rows


def view_words(view: View, inputs: int | None = None) -> int:
    """What the view, or some of its inputs, takes of a pool."""
    return (len(view.encoder.column) if inputs is None else inputs) * (1 + len(view.rows))


def pool_size(words: int) -> int:
    """A power of two, so that few sizes compile."""
    if words > 1 << 30:
        raise JaxgaError(f"One model's inputs take {4e-9 * words:.1f} GB; the limit is 4.2 GB.")
    return max(_SMALLEST_POOL, 1 << (words - 1).bit_length())


def deal(fold: Fold, layout: Layout, balanced: bool) -> Pool:
    """The fold's words. Training rows are dealt into batches of like make-up."""
    count, room = len(fold.train.at), layout.batches * layout.rows
    order = np.arange(count)
    if count > room or layout.batches > 1:
        order = np.random.default_rng(0).permutation(count)[:room]
        order = order[np.argsort(fold.train.target[order], kind="stable")]
    weights = fold.training_weights(balanced)[order]
    # Padding repeats the last row, at no weight.
    train = np.arange(room).reshape(layout.rows, layout.batches).T.ravel()
    test, (centre, spread) = np.arange(layout.test_rows), fold.target_scale

    def rows(of_train: np.ndarray, of_test: np.ndarray) -> np.ndarray:
        return np.concatenate([of_train.take(train, mode="clip"), of_test.take(test, mode="clip")])

    words = np.zeros(layout.words, np.int32)
    at, target, weight = words[_HEADER:].reshape(3, -1)
    real = np.concatenate([train < len(order), test < len(fold.test.at)])
    test_weights = fold.test.weights / fold.test.weights.max(initial=0)
    with np.errstate(over="ignore"):
        at[:] = rows(fold.train.at[order], fold.test.at)
        target.view(np.float32)[:] = (
            rows(fold.train.target[order], fold.test.target) - centre
        ) / spread
        weight.view(np.float32)[:] = rows(weights * room / weights.sum(), test_weights) * real
        variance, units = fold.test_variance / spread / spread, len(order) * fold.independence
        words[3:_HEADER].view(np.float32)[:] = spread, variance, units
    return words


def fill_pool(
    size: int, folds: Sequence[tuple[View, Pool]], only: dict[View, np.ndarray] | None = None
) -> tuple[Pool, Int[np.ndarray, " folds"]]:
    """A pool of these dealt folds, and their addresses. It holds `only` some inputs, or all."""
    spare = np.zeros(size + _ALIGNMENT, np.int32)
    pool = spare[-spare.ctypes.data % _ALIGNMENT // 4 :][:size]
    end, headers, addresses = 0, dict[View, tuple[int, int, int]](), []
    for view, words in folds:
        if view not in headers:
            inputs = slice(len(view.encoder.column)) if only is None else only[view]
            identities = view.encoder.identities[inputs]
            start, cells = end, end + len(identities)
            end += view_words(view, len(identities))
            pool[start:cells] = identities
            pool[cells:end].view(np.float32).reshape(len(identities), -1)[:] = view.x[inputs]
            headers[view] = start, cells, len(view.rows)
        addresses.append(end)
        pool[end : end + len(words)] = words
        pool[end : end + 3] = headers[view]
        end += len(words)
    return pool, np.array(addresses)


def job_rows(
    addresses: np.ndarray, jobs: Jobs, inputs: Subsets, count: int, width: int
) -> np.ndarray:
    """A chunk of `count` jobs, of which the first are these."""
    chunk = np.full((count, JOB_HEADER + width), PADDING, np.int32)
    real, inputs = chunk[: len(jobs)], inputs[:, :width]
    real[:, 0], real[:, 1], real[:, 2] = addresses, jobs.seed.view(np.int32), jobs.decay_level
    real[:, JOB_HEADER : JOB_HEADER + inputs.shape[1]] = inputs
    return chunk


def gather(
    pool: Array, job: Int32[Array, " header+width"], layout: Layout
) -> tuple[Training, Test]:
    """Only the chosen inputs are read, so that no other column can have any effect."""

    def floats(words: Array) -> Array:
        return jax.lax.bitcast_convert_type(words, jnp.float32)

    inputs, used = jnp.maximum(job[JOB_HEADER:], 0), job[JOB_HEADER:] >= 0
    words = jax.lax.dynamic_slice_in_dim(pool, job[0], layout.words, allow_negative_indices=False)
    at, target, weights = words[_HEADER:].reshape(3, -1)
    first_cells = words[1] + inputs * words[2]

    def cells(rows: Array) -> Array:
        shape = (*(1,) * (rows.ndim - 1), -1, 1)
        found = pool.take(first_cells.reshape(shape) + rows[..., None, :], mode="clip")
        return floats(jnp.where(used.reshape(shape), found, 0))

    cut, batches = layout.batches * layout.rows, (layout.batches, layout.rows)
    training = Training(
        cells(at[:cut].reshape(batches)),
        floats(target[:cut].reshape(batches)),
        floats(weights[:cut].reshape(batches)),
        jnp.where(used, pool.take(words[0] + inputs, mode="clip"), -1),
        jax.lax.bitcast_convert_type(job[1], jnp.uint32),
        job[2].astype(np.float32) / STRONGEST,
        floats(words[5]),
    )
    judged = map(floats, (target[cut:], weights[cut:], words[3], words[4]))
    return training, Test(cells(at[cut:]), *judged)
