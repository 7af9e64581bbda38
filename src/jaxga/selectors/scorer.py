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
from jaxga.docstrings import documented, naming_options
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


@documented(ModelOptions)
@naming_options(ModelOptions)
@contextmanager
def subset_scorer(
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    sample_weight: Any = None,
    order: Any = None,
    population: int | None = None,
    **options: Any,
) -> Iterator[Scorer]:
    """Open a function that scores subsets of columns, for a search of your own.

    Use it in a `with` block, which holds the folds and the devices. A subset gets the search
    score that `GeneticSelector` would give it. The best of many such scores is optimistic.

    Parameters
    ----------
    {X, y, groups, sample_weight, order}
    population : int, default=None
        About how many masks a call will hold. It only matters where XLA trains on an accelerator,
        where it sets how many networks are sent at a time.
    {options}

    Yields
    ------
    score : callable
        `score(masks)` takes booleans of shape (subsets, columns), and returns an array with each
        subset's score. Pass many masks in one call, since their networks train together.

    Examples
    --------
    The target follows the third column, so only that column has a high R².

    >>> import numpy as np
    >>> from jaxga import subset_scorer
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 4))
    >>> y = X[:, 2] + rng.normal(scale=0.4, size=200)
    >>> each_alone = np.eye(4, dtype=bool)
    >>> with subset_scorer(X, y, estimator="linear") as score:
    ...     scores = score(each_alone)
    >>> (scores > 0.5).tolist()
    [False, False, True, False]
    """
    model = as_options(SearchOptions, ModelOptions(**options), population=population)
    order, task = order_of(order, model.cv, y), model.task or task_of(model.estimator)
    dataset = to_dataset(X, y, groups=groups, sample_weight=sample_weight, order=order, task=task)
    dataset = replace(dataset, source=X if hasattr(X, "shape") else np.asarray(X))
    with open_run(dataset, model, preset_named(model.preset)) as run:
        dataset = as_taken(run, examined(run, dataset, keep=dataset.names))
        procedure = make_procedure(run, dataset, Constraints(model))
        scores = procedure.scorer([procedure.inner_folds(dataset, dataset.usable_rows)])

        def score(masks: Any) -> np.ndarray:
            """Give each subset its mean score on the folds of `cv`.

            Parameters
            ----------
            masks : array-like of bool, of shape (subsets, columns) or (columns,)
                Which columns each subset holds. It must hold at least one.

            Returns
            -------
            ndarray of shape (subsets,)
                The scores, where higher is better. A subset whose model fails gets NaN.
            """
            return scores.means(checked_subsets(masks, dataset.feature_count), 0)

        yield score
