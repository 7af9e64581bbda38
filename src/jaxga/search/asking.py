"""How a search gets scores: it is a generator that yields requests, and is sent the answers."""

from collections.abc import Callable, Generator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from jaxtyping import Float, Int

from jaxga.subsets import Subsets, joined


class Ask(NamedTuple):
    """The answer is a score for each row, with NaN for a failure."""

    subsets: Subsets
    fold: Int[np.ndarray, " subsets"]
    shrinkage: Int[np.ndarray, " subsets"]
    """How strongly the model is regularised, from 0 for the usual."""


T = TypeVar("T")
Steps = Generator[Ask, Float[np.ndarray, " subsets"], T]
"""A piece of a search, which returns its result."""


def scores_on(
    subsets: Subsets,
    first_fold: Int[np.ndarray, " subsets"] | int,
    folds: range,
    shrinkage: Int[np.ndarray, " subsets"] | int = 0,
) -> Steps[Float[np.ndarray, "subsets folds"]]:
    """Each subset's scores on these folds, which count from its search's first."""
    if not len(subsets) or not folds:
        return np.empty((len(subsets), len(folds)))
    fold = np.add.outer(
        np.zeros(len(subsets), int) + first_fold, np.arange(folds.start, folds.stop)
    )
    levels = (np.zeros(len(subsets), int) + shrinkage).repeat(len(folds))
    ask = Ask(subsets.repeat(len(folds), axis=0), fold.ravel(), levels)
    return (yield ask).reshape(fold.shape)


def together(parts: Sequence[Steps[T]]) -> Steps[list[T]]:
    """Advance these in step, with one request for them all, so that their jobs share chunks."""
    if len(parts) == 1:
        return [(yield from parts[0])]
    results: dict[int, T] = {}
    answers: dict[int, Any] = dict.fromkeys(range(len(parts)))
    while True:
        asks = {}
        for index, answer in answers.items():
            try:
                asks[index] = parts[index].send(answer)
            except StopIteration as stop:
                results[index] = stop.value
        if not asks:
            return [results[index] for index in range(len(parts))]
        subsets, folds, levels = zip(*asks.values(), strict=True)
        scores = yield Ask(joined(subsets), np.concatenate(folds), np.concatenate(levels))
        answers = dict(zip(asks, np.split(scores, np.cumsum([*map(len, folds)])[:-1]), strict=True))


def answered(steps: Steps[T], answer: Callable[[Ask], np.ndarray]) -> T:
    """Take these steps to their end."""
    try:
        ask = next(steps)
        while True:
            ask = steps.send(answer(ask))
    except StopIteration as stop:
        return stop.value
