"""Masks in, scores out, for people who write their own search."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
from jaxtyping import Bool, Float

from jaxga.core.constraints import Constraints
from jaxga.core.examine import as_taken, examined
from jaxga.core.setup import make_procedure, open_run
from jaxga.errors import JaxgaError
from jaxga.options import ModelOptions, SearchOptions, as_options
from jaxga.paper.protocol import preset_named
from jaxga.selectors.implied import order_of, task_of
from jaxga.subsets import Subsets, from_masks, mask_sizes
from jaxga.tables.convert import to_dataset


class Scorer(Protocol):
    def __call__(self, masks: Bool[np.ndarray, "n columns"]) -> Float[np.ndarray, " n"]: ...


def checked_subsets(masks: Any, columns: int) -> Subsets:
    masks = np.atleast_2d(np.asarray(masks, bool))
    if masks.shape[1:] != (columns,) or not mask_sizes(masks).all():
        raise JaxgaError(f"Each mask needs {columns} entries, some of them true.")
    return from_masks(masks)


@contextmanager
def subset_scorer(
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    sample_weight: Any = None,
    population: int | None = None,
    **options: Any,
) -> Iterator[Scorer]:
    """Yield a function that gives each mask the search score that `GeneticSelector` would.

    `options` are those of `jaxga.options.ModelOptions`. A subset whose model fails gets NaN.
    `population` is about how many masks a call will hold, which sizes XLA's chunks on an
    accelerator.

    >>> X = np.random.default_rng(0).normal(size=(200, 2))
    >>> with subset_scorer(X, X[:, 0] > 0) as score:
    ...     score([[True, False], [False, True]]).round(1).tolist()
    [1.0, 0.5]
    """
    model = as_options(SearchOptions, ModelOptions(**options), population=population)
    order, task = order_of(None, model.cv, y), model.task or task_of(model.estimator)
    dataset = to_dataset(X, y, groups=groups, sample_weight=sample_weight, order=order, task=task)
    dataset = replace(dataset, source=X if hasattr(X, "shape") else np.asarray(X))
    with open_run(dataset, model, preset_named(model.preset)) as run:
        dataset = as_taken(run, examined(run, dataset, keep=dataset.names))
        procedure = make_procedure(run, dataset, Constraints(model))
        scores = procedure.scorer([procedure.inner_folds(dataset, dataset.usable_rows)])

        def score(masks: Any) -> np.ndarray:
            return scores.means(checked_subsets(masks, dataset.feature_count), 0)

        yield score
