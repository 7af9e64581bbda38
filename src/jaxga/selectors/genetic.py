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


@dataclass(eq=False, repr=False, kw_only=True)
class GeneticSelector(SearchOptions, Selector):
    """Choose columns by a genetic search over small networks, or over any scikit-learn estimator.

    The parameters are those of `jaxga.options.SearchOptions`, and:

    refit : bool
        Also fit the model on the chosen columns and all rows, which offers `predict`.
    verbose : bool or None
        Show progress. By default, only in a notebook.

    After `fit`, `result_` holds the whole `Evolution`, and `ranking_` each column's place in the
    elimination, where 1 is the most useful. `search_score_` is what the search maximised, and is
    optimistic: `assess` measures the selector on rows that it never saw.

    >>> X = np.random.default_rng(0).normal(size=(200, 4))
    >>> GeneticSelector().fit(X, X[:, 1] * X[:, 3] > 0).get_feature_names_out().tolist()
    ['x1', 'x3']
    """

    refit: bool = False
    verbose: bool | None = None

    __metadata_request__fit: ClassVar = {"groups": True, "sample_weight": True, "order": True}

    def fit(
        self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None, order: Any = None
    ) -> "GeneticSelector":
        """Search on all the rows. A group stays on one side of every split.

        With `order`, each row's time, splits only look forward.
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
        return self.predictor_.classes_

    @available_if(_refits)
    def predict(self, X: Any) -> np.ndarray:
        """The refitted model's answers, from rows with all the original columns."""
        values = self._values(X)
        return self.predictor_.predict(values)

    @available_if(_gives_probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        values = self._values(X)
        return self.predictor_.predict_proba(values)

    @available_if(_refits)
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy, or R2 for regression, as for any scikit-learn model."""
        predicted = self.predict(X)
        metric = r2_score if self.predictor_.classes is None else accuracy_score
        return metric(y, predicted, sample_weight=sample_weight)

    def save(self, folder: str | PathLike) -> None:
        """Write the report and, with `refit=True`, the model that `jaxga.load` reads."""
        check_is_fitted(self, "result_")
        save_result(self.result_, folder)

    def plot(self) -> "Figure":
        """Convergence, diversity, and search score against subset size."""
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
