"""Growing arrays, and a hash table over them, for bookkeeping with no Python object an entry."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import TypeVar

import numpy as np
from jaxtyping import Int, UInt64
from threadpoolctl import ThreadpoolController

Keys = UInt64[np.ndarray, " keys"]
"""Well-mixed hashes. Two different things share one with a chance of 2 ** -64."""
Ids = Int[np.ndarray, " keys"]

_SLOTS_PER_KEY = 4
"""A lookup takes as many passes as its unluckiest key, so the table stays mostly empty."""
T = TypeVar("T")
U = TypeVar("U")

_SAMPLE_CELLS = 5_000_000
_THREAD_CELLS = 200_000_000
"""Bounds the memory of the work that goes on at once."""


def mixed(numbers: np.ndarray) -> Keys:
    """SplitMix64: distinct numbers to distinct keys that look random."""
    keys = (numbers.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        keys = (keys ^ keys >> np.uint64(shift)) * np.uint64(factor)
    return keys ^ keys >> np.uint64(31)


def grown(array: np.ndarray, fill: object, rows: int, width: int = 0) -> np.ndarray:
    """`array` with more than `rows` rows and, if it is 2-D, at least `width` columns.

    The last row is thus never used. It holds `fill`, which is what the id -1 looks up.
    """
    length = len(array) if rows < len(array) else max(rows + 1, 2 * len(array))
    shape = (length, *(max(old, width) for old in array.shape[1:]))
    if shape == array.shape:
        return array
    larger = np.full(shape, fill, array.dtype)
    larger[tuple(map(slice, array.shape))] = array
    return larger


class KeyIndex:
    """Numbers keys from 0, in the order in which they first come. It probes linearly.

    >>> index = KeyIndex()
    >>> [part.tolist() for part in index.add(mixed(np.array([7, 3, 7])))]
    [[0, 1, 0], [0, 1]]
    >>> index.find(mixed(np.array([3, 4]))).tolist()
    [1, -1]
    """

    def __init__(self) -> None:
        self.count = 0
        self._keys = np.zeros(1, np.uint64)
        self._slots = np.full(1 << 17, -1, np.int32)

    def find(self, keys: Keys) -> Ids:
        """Each key's id, or -1."""
        slots = self._home(keys)
        ids = self._slots.take(slots)
        (clashing,) = ((self._keys.take(ids) != keys) & (ids >= 0)).nonzero()
        distance = 0
        while len(clashing):
            distance += 1
            ids[clashing] = found = self._slots.take(slots[clashing] + distance, mode="wrap")
            clashing = clashing[(self._keys.take(found) != keys[clashing]) & (found >= 0)]
        return ids

    def add(self, keys: Keys) -> tuple[Ids, Ids]:
        """Each key's id, and where each key that was new first stands."""
        ids = self.find(keys)
        (absent,) = (ids < 0).nonzero()
        if not len(absent):
            return ids, absent
        new = absent[firsts(keys[absent])]
        start, end = self.count, self.count + len(new)
        self._keys = grown(self._keys, 0, end)
        self._keys[start:end] = keys[new]
        if end * _SLOTS_PER_KEY > len(self._slots):
            self._slots, start = np.full(1 << (end * _SLOTS_PER_KEY).bit_length(), -1, np.int32), 0
        self._place(np.arange(start, end))
        ids[absent] = (
            np.arange(self.count, end) if len(new) == len(absent) else self.find(keys[absent])
        )
        self.count = end
        return ids, new

    def _home(self, keys: Keys) -> np.ndarray:
        return keys.view(np.int64) & (len(self._slots) - 1)

    def _place(self, ids: Ids) -> None:
        slots = self._home(self._keys[ids])
        while len(ids):
            free = self._slots[slots] < 0
            self._slots[slots[free]] = ids[free]
            waiting = self._slots[slots] != ids
            ids, slots = ids[waiting], (slots[waiting] + 1) % len(self._slots)


def firsts(keys: Keys) -> Ids:
    """Where each distinct key first stands, in rising order."""
    rising = np.sort(keys)
    if (rising[1:] != rising[:-1]).all():
        return np.arange(len(keys))
    return np.sort(np.unique(keys, return_index=True)[1])


def sample_of(rows: Ids, columns: int, most: int) -> Ids:
    """Evenly spaced rows for a rough look: `most`, or as few as 300 of a very wide table."""
    return rows[:: -(-len(rows) // int(np.clip(_SAMPLE_CELLS // columns, 300, most)))]


def cells_at(values: np.ndarray, columns: Ids, rows: Ids) -> np.ndarray:
    """`values[columns][:, rows]`, with no copy of the other rows, and faster than one index."""
    if (np.diff(columns) == 1).all():
        return values[columns[0] : columns[-1] + 1].take(rows, axis=1, mode="clip")
    block = np.empty((len(columns), len(rows)), values.dtype)
    for cells, column in zip(block, columns.tolist(), strict=True):
        values[column].take(rows, out=cells, mode="clip")
    return block


def side_by_side(
    work: Callable[[T], U], items: Sequence[T], cells: int, fewest: int = _SAMPLE_CELLS
) -> list[U]:
    """Each item's result. Threads pay where each works through at least `fewest` cells in NumPy."""
    if cells < fewest:
        return list(map(work, items))
    return on_threads(work, items, min(os.cpu_count() or 1, _THREAD_CELLS // cells))


def on_threads(work: Callable[[T], U], items: Sequence[T], threads: int) -> list[U]:
    """Each item's result, which is the same to the last bit on any number of threads."""
    with single_threaded():
        if min(threads, len(items)) < 2:
            return list(map(work, items))
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(work, items))


def single_threaded() -> AbstractContextManager:
    """Keeps BLAS to the calling thread. On small matrices its own threads only wait."""
    return _thread_pools().limit(limits=1, user_api="blas")


_thread_pools = cache(ThreadpoolController)
