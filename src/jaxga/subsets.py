"""A subset of genes as a small hashable value, whose size follows the subset and not the table."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
from jaxtyping import Bool, Int

Subset = bytes
"""The chosen genes in rising order, as little-endian int32."""

_INDEX = np.dtype("<i4")


def subset_of(genes: Iterable[int]) -> Subset:
    return np.unique(np.fromiter(genes, _INDEX)).tobytes()


def genes_of(subset: Subset) -> Int[np.ndarray, " chosen"]:
    return np.frombuffer(subset, _INDEX)


def size_of(subset: Subset) -> int:
    return len(subset) // _INDEX.itemsize


def from_masks(masks: Bool[np.ndarray, "subsets genes"]) -> list[Subset]:
    count, width = masks.shape
    chosen = np.flatnonzero(masks)
    packed = (chosen % width).astype(_INDEX).tobytes()
    ends = np.searchsorted(chosen, np.arange(count + 1) * width) * _INDEX.itemsize
    return [packed[start:end] for start, end in pairwise(ends.tolist())]


def to_masks(subsets: Sequence[Subset], genes: int) -> Bool[np.ndarray, "subsets genes"]:
    masks = np.zeros((len(subsets), genes), bool)
    owners = np.repeat(np.arange(len(subsets)), [size_of(subset) for subset in subsets])
    masks[owners, genes_of(b"".join(subsets))] = True
    return masks
