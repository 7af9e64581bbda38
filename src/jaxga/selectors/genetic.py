"""The genetic search as a scikit-learn selector."""

from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import ClassifierTags, RegressorTags, Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from jaxga.core.evolve import evolve
from jaxga.core.predictor import Predictor
from jaxga.docstrings import documented
from jaxga.options import COMPILED_MODELS, TREE_MODELS, AssessmentOptions, SearchOptions, is_module
from jaxga.report.repeat import fit_call, with_command
from jaxga.selectors.base import Selector, opened, save_result
from jaxga.selectors.implied import order_of, task_of
from jaxga.tables.dataset import Dataset

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _refits(selector: "GeneticSelector") -> bool:
    return selector.refit


def _gives_probabilities(selector: "GeneticSelector") -> bool:
    able = selector.estimator in (*COMPILED_MODELS, *TREE_MODELS) or hasattr(
        selector.estimator, "predict_proba"
    )
    able = able or is_module(selector.estimator)
    return selector.refit and able and selector._task != "regression"


@documented(SearchOptions)
@dataclass(eq=False, repr=False, kw_only=True)
class GeneticSelector(SearchOptions, Selector):
    """Choose the fewest columns that keep a model's score.

    An elimination drops the least useful column again and again, which gives a subset of each
    size. A genetic search then looks for what that misses, such as columns that only matter
    together. The size is chosen last, by cross-validation.

    `fit` only searches, so its `search_score_` is optimistic. Use `assess` for a score to quote.

    Parameters
    ----------
    {options}
    refit : bool, default=False
        Also fit the model on the chosen columns and all rows. The selector then offers `predict`,
        `predict_proba` and `score`, and `save` writes the model.
    verbose : bool, default=None
        Whether to show progress. Default: only in a notebook.

    Attributes
    ----------
    support_ : ndarray of bool, of shape (columns,)
        Which columns were chosen.
    ranking_ : ndarray of int, of shape (columns,)
        Each column's place in the elimination, where 1 is the most useful. Constant columns and
        ids take no part, and share the last place. The chosen columns need not be the first ones,
        since the genetic search may find a better subset.
    search_score_ : float
        The chosen subset's mean score on the folds of `cv`. The search maximised such scores, so
        new rows will usually score lower.
    history_ : pandas.DataFrame
        A row for each generation, with the columns `generation`, `best_score`, `best_size`,
        `mean_score`, `diversity` and `subsets_evaluated`. It is empty if every subset was tried,
        as on a small table.
    subsets_ : pandas.DataFrame
        A row for each subset that was tried, with its `columns`, `search_score` and `status`. The
        status is "scored", "dropped" after a hopeless first fold, or "failed". Only a scored
        subset has a score.
    result_ : Evolution
        The whole run. Among its fields, `selected` names the chosen columns, `best_by_size` has
        the best subset tried at each size, `sizing` says why this size was chosen, and `findings`
        lists what a look at the rows found, such as copies.
    predictor_ : Predictor
        The model of the chosen columns, as `jaxga.load` returns it. Only with `refit=True`.
    classes_ : ndarray of shape (classes,)
        The classes in sorted order. Only for classification, with `refit=True`.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of str, of shape (columns,)
        Their names. Only if `X` was a data frame whose column names are all strings.

    See Also
    --------
    assess : Measure this selector on rows that it never saw.
    subset_scorer : Score subsets for a search of your own.

    Examples
    --------
    The class depends on two of four columns, and neither says anything about it alone.

    >>> import numpy as np
    >>> from jaxga import GeneticSelector
    >>> X = np.random.default_rng(0).normal(size=(200, 4))
    >>> y = X[:, 1] * X[:, 3] > 0
    >>> selector = GeneticSelector(max_features=2).fit(X, y)
    >>> selector.get_feature_names_out().tolist()
    ['x1', 'x3']
    >>> selector.transform(X).shape
    (200, 2)

    With `refit=True`, the selector is also a model of the chosen columns.

    >>> y = X[:, 0] - X[:, 2]
    >>> model = GeneticSelector("linear", refit=True).fit(X[:150], y[:150])
    >>> model.score(X[150:], y[150:]) > 0.99
    True
    """

    refit: bool = False
    verbose: bool | None = None

    __metadata_request__fit: ClassVar = {"groups": True, "sample_weight": True, "order": True}

    @documented()
    def fit(
        self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None, order: Any = None
    ) -> "GeneticSelector":
        """Search for the best subset of columns, on all the rows.

        Parameters
        ----------
        {X, y, groups, sample_weight, order}

        Returns
        -------
        self : GeneticSelector
            The fitted selector.
        """
        self.__dict__.pop("predictor_", None)
        dataset = self._rows(X, y, groups, sample_weight, order)
        options = self._options()
        with opened(dataset, options, self.verbose) as run:
            plain = AssessmentOptions(outer_folds=0)
            result = evolve(run, dataset, options, plain, refitted=self.refit)
        call = fit_call(self, result.provenance.seed, groups, sample_weight, order)
        self.result_ = with_command(result, call)
        self.support_ = np.isin(dataset.names, self.result_.selected)
        place = dict(zip(self.result_.features, self.result_.ranking, strict=True))
        last = max(place.values()) + 1  # for constants and ids, which took no part
        self.ranking_ = np.array([place.get(name, last) for name in dataset.names])
        if self.result_.predictor:
            self.predictor_: Predictor = self.result_.predictor
        self.search_score_ = self.result_.search_score
        return self

    @property
    def history_(self) -> pd.DataFrame:
        """One row for each generation."""
        return pd.DataFrame(self.result_.history)

    @property
    def subsets_(self) -> pd.DataFrame:
        """One row for each subset that was tried."""
        return pd.DataFrame(self.result_.subsets)

    @property
    def classes_(self) -> np.ndarray:
        """The classes in sorted order."""
        return self.predictor_.classes_

    @available_if(_refits)
    def predict(self, X: Any) -> np.ndarray:
        """Predict with the model of the chosen columns. This needs `refit=True`.

        Parameters
        ----------
        X : array-like or data frame of shape (rows, columns)
            Rows with all the columns that `fit` saw, and not only the chosen ones.

        Returns
        -------
        ndarray of shape (rows,)
            Each row's class or value. A class serves the metric, so it need not be the likeliest:
            under balanced accuracy, a rare class is predicted at a lower probability.
        """
        values = self._values(X)
        return self.predictor_.predict(values)

    @available_if(_gives_probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        """Give each class's probability. This needs `refit=True`, and a model that has them.

        Parameters
        ----------
        X : array-like or data frame of shape (rows, columns)
            Rows with all the columns that `fit` saw, and not only the chosen ones.

        Returns
        -------
        ndarray of shape (rows, classes)
            The probabilities, in the order of `classes_`.
        """
        values = self._values(X)
        return self.predictor_.predict_proba(values)

    @available_if(_refits)
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Score the model of the chosen columns on these rows. This needs `refit=True`.

        Parameters
        ----------
        X : array-like or data frame of shape (rows, columns)
            Rows with all the columns that `fit` saw, and not only the chosen ones.
        y : array-like of shape (rows,)
            Their true classes or values.
        sample_weight : array-like of shape (rows,), default=None
            Each row's weight.

        Returns
        -------
        float
            Accuracy, or R² for regression, as for any scikit-learn model. `scoring` has no say.
        """
        predicted = self.predict(X)
        metric = r2_score if self.predictor_.classes is None else accuracy_score
        return metric(y, predicted, sample_weight=sample_weight)

    def save(self, folder: str | PathLike) -> None:
        """Write the report and, with `refit=True`, the model that `jaxga.load` reads.

        Parameters
        ----------
        folder : str or path
            Where to write. It is made if need be. A result that is already there moves into its
            subfolder `earlier`.
        """
        check_is_fitted(self, "result_")
        save_result(self.result_, folder)

    def plot(self) -> "Figure":
        """Draw the search's convergence, its diversity, and the search score at each size.

        Returns
        -------
        matplotlib.figure.Figure
            The figure, which a notebook shows and `savefig` writes to a file.
        """
        from jaxga.report.plots import search_figure

        check_is_fitted(self, "result_")
        return search_figure(self.result_)

    @property
    def _task(self) -> str | None:
        return self.task or task_of(self.estimator)

    def _rows(self, X: Any, y: Any, groups: Any, sample_weight: Any, order: Any) -> Dataset:
        order = order_of(order, self.cv, y)
        rows = {"groups": groups, "sample_weight": sample_weight, "order": order}
        return self._dataset(X, y, self._task, **rows)

    def _options(self) -> "GeneticSelector":
        """A generator of splits is read once, so that a second fit has them too."""
        if not isinstance(self.cv, Iterator):
            return self
        if getattr(self, "_read_from", None) is not self.cv:
            self._read_from, self._splits = self.cv, list(self.cv)
        twin = object.__new__(type(self))
        twin.__dict__.update(vars(self), cv=self._splits)
        return twin

    def __sklearn_clone__(self) -> "GeneticSelector":
        return Selector.__sklearn_clone__(self._options())

    def __getstate__(self) -> dict[str, Any]:
        cv = self._options().cv
        return {k: v for k, v in super().__getstate__().items() if k != "_read_from"} | {"cv": cv}

    def _values(self, X: Any) -> Any:
        check_is_fitted(self, "predictor_")
        return self._validated(X, reset=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        task = self._task
        if hasattr(self, "predictor_"):
            task = "regression" if self.predictor_.classes is None else "classification"
        if self.refit and task == "classification":
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        elif self.refit and task == "regression":
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags
