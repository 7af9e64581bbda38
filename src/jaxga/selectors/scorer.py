"""Masks in, scores out, for people who write their own search."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol

import numpy as np
from jaxtyping import Bool, Float

from jaxga.core.setup import open_bench
from jaxga.errors import JaxgaError
from jaxga.options import ModelOptions
from jaxga.subsets import from_masks
from jaxga.tables.convert import to_dataset


class Scorer(Protocol):
    def __call__(self, masks: Bool[np.ndarray, "n columns"]) -> Float[np.ndarray, " n"]: ...


@contextmanager
def subset_scorer(
    X: Any, y: Any, *, groups: Any = None, sample_weight: Any = None, **options: Any
) -> Iterator[Scorer]:
    """Yield a function that gives each mask the search score that `GeneticSelector` would.

    `options` are those of `jaxga.options.ModelOptions`. A subset whose model fails gets NaN.

    >>> X = np.random.default_rng(0).normal(size=(200, 2))
    >>> with subset_scorer(X, X[:, 0] > 0) as score:
    ...     score([[True, False], [False, True]]).round(1).tolist()
    [1.0, 0.5]
    """
    model = ModelOptions(**options)
    dataset = to_dataset(X, y, groups=groups, sample_weight=sample_weight, task=model.task)
    with open_bench(dataset, model) as bench:
        trials = bench.trials(dataset, dataset.usable_rows)

        def score(masks: Any) -> np.ndarray:
            masks = np.atleast_2d(np.asarray(masks, bool))
            if masks.shape[1:] != (len(dataset.names),) or not masks.any(axis=1).all():
                raise JaxgaError(
                    f"Each mask needs {len(dataset.names)} entries, some of them true."
                )
            jobs = trials.jobs(from_masks(masks), range(trials.regular))
            scores = bench.fitness.scores(bench.model, jobs).reshape(trials.regular, -1)
            return np.ascontiguousarray(scores.T).mean(axis=1)

        yield score
