"""The two rankings as scikit-learn selectors."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np

from jaxga.core.rank import rank
from jaxga.errors import JaxgaError
from jaxga.options import (
    MagnitudeOptions,
    ModelOptions,
    NetworkOptions,
    RankOptions,
    RedundancyOptions,
    SplitOptions,
    as_options,
)
from jaxga.selectors.base import Selector, opened


@dataclass(eq=False, repr=False)
class _RankingSelector(RedundancyOptions, Selector):
    max_features: int | None = None

    def _fit(self, X: Any, y: Any, sample_weight: Any, method: str) -> Self:
        wanted = self.max_features
        if wanted is not None and not (isinstance(wanted, Integral) and wanted > 0):
            raise JaxgaError(f"max_features must be a whole number above 0, not {wanted!r}.")
        model = as_options(ModelOptions, self)
        dataset = self._dataset(X, y, model.task, sample_weight=sample_weight)
        options = as_options(RankOptions, self, method=method)
        with opened(dataset, model) as run:
            self.result_ = rank(run, dataset, model, options, SplitOptions())
        score = {entry.feature: entry.score for entry in self.result_.ranking}
        self.scores_ = np.array([score.get(name, 0.0) for name in dataset.names])
        if wanted is None and self.redundant is None:
            wanted = max(len(score) // 2, 1)
        self.support_ = np.isin(dataset.names, self.result_.kept[:wanted])
        return self


@dataclass(eq=False, repr=False, kw_only=True)
class CorrelationSelector(_RankingSelector):
    """Keep the columns that correlate most strongly with the target.

    max_features : int or None
        How many to keep. Default: half, or with `redundant`, all that are not redundant.
    redundant : float or None
        First drop the weaker of any two columns that are correlated above this.
    task : "classification", "regression" or None
        Default: read from the target.

    After `fit`, `scores_` has each column's correlation, and `result_` the whole `Ranking`.
    """

    task: str | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._fit(X, y, sample_weight, "correlation")


@dataclass(eq=False, repr=False, kw_only=True)
class MagnitudeSelector(MagnitudeOptions, NetworkOptions, _RankingSelector):
    """Keep the columns from which most weight flows in networks trained on all of them.

    `max_features`, `redundant` and the fitted attributes are as for `CorrelationSelector`. The
    other parameters are those of `MagnitudeOptions` and `NetworkOptions` in `jaxga.options`.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._fit(X, y, sample_weight, "magnitude")
