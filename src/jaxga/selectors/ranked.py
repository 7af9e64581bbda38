"""The two rankings as scikit-learn selectors."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np

from jaxga.core.rank import rank
from jaxga.docstrings import documented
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

    _method: ClassVar[str]

    @documented()
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Rank the columns on all the rows, and choose the strongest.

        Parameters
        ----------
        {X, y, sample_weight}

        Returns
        -------
        self : object
            The fitted selector.
        """
        wanted = self.max_features
        if wanted is not None and not (isinstance(wanted, Integral) and wanted > 0):
            raise JaxgaError(f"max_features must be a whole number above 0, not {wanted!r}.")
        model = as_options(ModelOptions, self)
        dataset = self._dataset(X, y, model.task, sample_weight=sample_weight)
        options = as_options(RankOptions, self, method=self._method)
        with opened(dataset, model) as run:
            self.result_ = rank(run, dataset, model, options, SplitOptions())
        score = {entry.feature: entry.score for entry in self.result_.ranking}
        self.scores_ = np.array([score.get(name, 0.0) for name in dataset.names])
        if wanted is None and self.redundant is None:
            wanted = max(len(score) // 2, 1)
        self.support_ = np.isin(dataset.names, self.result_.kept[:wanted])
        return self


@documented(RedundancyOptions, NetworkOptions)
@dataclass(eq=False, repr=False, kw_only=True)
class CorrelationSelector(_RankingSelector):
    """Keep the columns that correlate most strongly with the target.

    It trains no model, so it is quick, but it misses columns that only matter together.

    Parameters
    ----------
    max_features : int, default=None
        How many columns to keep. Default: half, or with `redundant`, all that are not redundant.
    {redundant, task}

    Attributes
    ----------
    scores_ : ndarray of float, of shape (columns,)
        Each column's correlation with the target. Its absolute value ranks the column. It is
        Pearson's r where both are numeric or have two levels, the correlation ratio where one has
        more levels, and Cramér's V where both do. Only r has a sign. A constant column gets 0.
    support_ : ndarray of bool, of shape (columns,)
        Which columns were chosen.
    result_ : Ranking
        The whole run. Its `ranking` lists the columns, strongest first. An entry has the
        `feature`'s name, its `score`, and the column that it is `redundant_with`, if any.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of str, of shape (columns,)
        Their names. Only if `X` was a data frame whose column names are all strings.

    Examples
    --------
    >>> import numpy as np
    >>> from jaxga import CorrelationSelector
    >>> X = np.random.default_rng(0).normal(size=(200, 4))
    >>> selector = CorrelationSelector(max_features=2).fit(X, X[:, 0] - X[:, 2])
    >>> selector.get_feature_names_out().tolist()
    ['x0', 'x2']
    >>> np.sign(selector.scores_[[0, 2]]).tolist()
    [1.0, -1.0]
    """

    task: str | None = None

    _method: ClassVar[str] = "correlation"


@documented(RedundancyOptions, NetworkOptions, MagnitudeOptions)
@dataclass(eq=False, repr=False, kw_only=True)
class MagnitudeSelector(MagnitudeOptions, NetworkOptions, _RankingSelector):
    """Keep the columns from which most weight flows in networks trained on all of them.

    Parameters
    ----------
    max_features : int, default=None
        How many columns to keep. Default: half, or with `redundant`, all that are not redundant.
    {options}

    Attributes
    ----------
    scores_ : ndarray of float, of shape (columns,)
        Each column's magnitude, as a mean over the networks.
    support_ : ndarray of bool, of shape (columns,)
        Which columns were chosen.
    result_ : Ranking
        The whole run. Its `ranking` lists the columns, strongest first. An entry has the
        `feature`'s name, its `score`, and the column that it is `redundant_with`, if any.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of str, of shape (columns,)
        Their names. Only if `X` was a data frame whose column names are all strings.

    See Also
    --------
    magnitude_measure : The measure itself, from any network's weights.

    Examples
    --------
    The class depends on two of four columns, and neither says anything about it alone.

    >>> import numpy as np
    >>> from jaxga import MagnitudeSelector
    >>> X = np.random.default_rng(0).normal(size=(200, 4))
    >>> selector = MagnitudeSelector(max_features=2).fit(X, X[:, 1] * X[:, 3] > 0)
    >>> selector.get_feature_names_out().tolist()
    ['x1', 'x3']
    """

    _method: ClassVar[str] = "magnitude"
