"""Subsets of features as rows of integers, whose size follows the subsets and not the table."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np
from jaxtyping import Bool, Int, Int32

from jaxga import limits
from jaxga.arrays import Keys, mixed

Subsets = Int32[np.ndarray, "subsets width"]
"""Each row holds its chosen features in rising order, and then -1."""
Masks = Bool[np.ndarray, "*subsets features"]

_FEATURE_KEYS = np.append(mixed(np.arange(limits.MAX_COLUMNS)), np.uint64(0))


def subsets_of(feature_lists: Iterable[Collection[int] | np.ndarray]) -> Subsets:
    """
    >>> subsets_of([{4, 1}, [2]]).tolist()
    [[1, 4], [2, -1]]
    """
    rows = [sorted(features) for features in feature_lists]
    features = np.array([feature for row in rows for feature in row], np.int32)
    return packed(features, np.array([len(row) for row in rows], int))


def size_grid(smallest: int, largest: int) -> list[int]:
    """The sizes worth comparing: each up to 16, then steps of a quarter, and doublings from 64.

    >>> size_grid(14, 300)
    [14, 15, 16, 20, 25, 32, 40, 50, 64, 128, 256, 300]
    """
    sizes = [*range(1, 17), 20, 25, 32, 40, 50, *(2**power for power in range(6, 17))]
    return sorted({smallest, largest, *(size for size in sizes if smallest < size < largest)})


def whole(features: int) -> Subsets:
    """The one subset that holds every feature."""
    return np.arange(features, dtype=np.int32)[None]


def packed(features: Int[np.ndarray, " all"], sizes: Int[np.ndarray, " subsets"]) -> Subsets:
    """Subsets from their features, one subset's after another's."""
    subsets = np.full((len(sizes), sizes.max(initial=0)), -1, np.int32)
    subsets[np.arange(subsets.shape[1]) < sizes[:, None]] = features
    return subsets


def spans(
    first: Int[np.ndarray, "subsets width"], lengths: Int[np.ndarray, "subsets width"]
) -> Subsets:
    """Subsets made of runs of numbers, such as the inputs of each feature.

    >>> spans(np.array([[0, 5]]), np.array([[2, 3]])).tolist()
    [[0, 1, 5, 6, 7]]
    """
    flat = lengths.ravel()
    offsets = np.repeat(first.ravel() - (flat.cumsum() - flat), flat)
    return packed(offsets + np.arange(len(offsets)), lengths.sum(axis=1))


def rising(features: Int[np.ndarray, "subsets width"]) -> Subsets:
    """Subsets from rows of features and padding in any order."""
    return np.sort(features.astype(np.uint32), axis=1).view(np.int32)


def joined(parts: Sequence[Subsets]) -> Subsets:
    width = max(part.shape[1] for part in parts)
    return np.concatenate([fitted(part, width) for part in parts])


def fitted(subsets: Subsets, width: int) -> Subsets:
    """With padding added or taken away."""
    if subsets.shape[1] >= width:
        return subsets[:, :width]
    wider = np.full((len(subsets), width), -1, np.int32)
    wider[:, : subsets.shape[1]] = subsets
    return wider


def sizes_of(subsets: Subsets) -> Int[np.ndarray, " subsets"]:
    return mask_sizes(subsets >= 0)


def mask_sizes(masks: Masks) -> Int[np.ndarray, "*subsets"]:
    # `sum` is several times slower over a short last axis.
    return np.einsum("...g->...", masks.view(np.uint8), dtype=np.int32)


def from_masks(masks: Masks) -> Subsets:
    return packed(np.flatnonzero(masks) % masks.shape[1], mask_sizes(masks))


def to_masks(subsets: Subsets, features: int) -> Masks:
    masks = np.zeros((len(subsets), features + 1), bool)
    masks[np.arange(len(subsets))[:, None], subsets] = True
    return masks[:, :-1]


def keys_of(subsets: Subsets) -> Keys:
    """A subset's key is the sum of its features' keys, whatever its padding."""
    return np.einsum("sg->s", _FEATURE_KEYS.take(subsets))


def mask_keys(masks: Masks) -> Keys:
    """The keys of the subsets that these masks stand for."""
    return np.einsum("...g,g->...", masks, _FEATURE_KEYS[: masks.shape[-1]])
