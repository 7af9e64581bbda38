"""A second round on the leading features: pairs and triples whose product follows the target.

A network needs a team of about sixteen to notice three columns that only matter together, and
covering every triple with such teams is too dear. All the products take a few matrix products.
"""

import numpy as np
from jaxtyping import Float, Int

from jaxga.arrays import sample_of
from jaxga.resampling.folds import Fold
from jaxga.subsets import Subsets, subsets_of

MOST_FOR_TRIPLES = 256
LEADING_FOR_TRIPLES = 64
"""Of a wider table."""
MOST_FOR_PAIRS = 4096
LEADING_FOR_PAIRS = 1024
"""Where the scouts have covered the pairs, and only a weak one can be left."""
_FEWEST_ROWS = 80
"""With fewer, even a perfect product is lost among the others."""
_MOST_ROWS = 2000
_BEST = 3
_BLOCK = 256


def product_candidates(
    fold: Fold, order: Int[np.ndarray, " features"], covered: bool
) -> list[Subsets]:
    """The best few pairs, and triples, on the fold's training rows, among the head of `order`."""
    rows = sample_of(np.arange(len(fold.train.at)), 1, _MOST_ROWS)
    if len(rows) < _FEWEST_ROWS or len(order) < 3:
        return []
    order = order[: min(LEADING_FOR_PAIRS if covered else MOST_FOR_PAIRS, 4 * len(rows))]
    encoder, contrast = fold.view.encoder, _contrast(fold, rows)
    first, last = encoder.starts[order], encoder.starts[order + 1] - 1
    terms = _terms(*(fold.view.x[inputs][:, fold.train.at[rows]] for inputs in (first, last)))
    few = len(order) if encoder.features <= MOST_FOR_TRIPLES else LEADING_FOR_TRIPLES
    found = _pairs(terms, contrast), _triples(terms[:few], contrast)
    return [subsets_of(order[each]) for each in found]


def _contrast(fold: Fold, rows: np.ndarray) -> Float[np.ndarray, " rows"]:
    """The commonest class against the rest, or the target's ranks; centred and weighted."""
    target, weights = fold.train.target[rows], fold.train.weights[rows]
    answer = (
        target == np.bincount(target).argmax()
        if fold.classes
        else np.sort(target).searchsorted(target)
    )
    contrast = (answer - np.average(answer, weights=weights)) * weights
    return (contrast / (np.linalg.norm(contrast) or 1)).astype(np.float32)


def _terms(first: np.ndarray, last: np.ndarray) -> Float[np.ndarray, "features 2 rows"]:
    """Two uncorrelated terms each: the first and last input, or the one input and its size."""

    def standard(x: np.ndarray) -> np.ndarray:
        x = x - x.mean(axis=1, keepdims=True)
        spread = np.sqrt((x**2).mean(axis=1, keepdims=True))
        # A rare value must not make a product large on its own.
        x = np.clip(x / np.where(spread > 1e-3, spread, np.inf), -3, 3)
        return x - x.mean(axis=1, keepdims=True)

    line = standard(np.tanh(last))
    bend = np.where((first == last).all(axis=1, keepdims=True), np.abs(line), first)
    along = (bend * line).sum(axis=1) / np.maximum((line**2).sum(axis=1), 1e-9)
    return np.stack([line, standard(bend - along[:, None] * line)], axis=1)


def _strengths(left: np.ndarray, right: np.ndarray) -> Float[np.ndarray, "left right"]:
    """For each two features, the summed squares of their terms' products.

    `right` starts with the features of `left`, and only those that come later count.
    """
    rows = left.shape[-1]
    squares = left.reshape(-1, rows) @ right.reshape(-1, rows).T
    squares *= squares
    squares = squares[:, ::2] + squares[:, 1::2]
    by_term = squares.reshape(len(left), -1, len(right))
    return np.triu(by_term.sum(axis=1), 1)


def _pairs(terms: np.ndarray, contrast: np.ndarray) -> Int[np.ndarray, "best 2"]:
    found = []
    for start in range(0, len(terms) - 1, _BLOCK):
        strengths = _strengths(terms[start : start + _BLOCK] * contrast, terms[start:])
        partners = strengths.argmax(axis=1)
        found += [(strengths[i, j], start + i, start + j) for i, j in enumerate(partners) if j > i]
    return _best(found, 2)


def _triples(terms: np.ndarray, contrast: np.ndarray) -> Int[np.ndarray, "best 3"]:
    """Each feature is taken as the middle one, between those before it and those after."""
    found, rows = [], terms.shape[-1]
    for middle in range(1, len(terms) - 1):
        sides = terms[:middle], terms[middle + 1 :]
        short, long = sorted(sides, key=len)
        weighted = short[:, :, None] * (terms[middle] * contrast)
        squares = (weighted.reshape(-1, rows) @ long.reshape(-1, rows).T) ** 2
        squares = squares.reshape(len(short), 4, -1).sum(axis=1)
        strengths = squares[:, ::2] + squares[:, 1::2]
        strengths = strengths if short is sides[0] else strengths.T
        before, after = divmod(int(strengths.argmax()), strengths.shape[1])
        found.append((strengths[before, after], before, middle, middle + 1 + after))
    return _best(found, 3)


def _best(found: list, size: int) -> np.ndarray:
    return np.array(
        [features for _, *features in sorted(found, reverse=True)[:_BEST]], int
    ).reshape(-1, size)
