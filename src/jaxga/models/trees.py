"""scikit-learn's forest and gradient boosting: small ones for a search, and full ones to keep."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from sklearn import ensemble
from sklearn.base import clone

from jaxga.models.estimators import FittedEstimator, Recipe, on_standard_target
from jaxga.models.exported import exported_boosting, exported_forest
from jaxga.models.fitted_trees import (
    FINAL_SIZE,
    LEAST_SHARE,
    SEARCH_ROUNDS,
    SEARCH_TREES,
    FittedTrees,
)
from jaxga.resampling.folds import Labels

BINS = 255
_SMALL_BOOSTING = {
    "learning_rate": 0.2,
    "max_iter": SEARCH_ROUNDS,
    "max_leaf_nodes": 15,
    "min_samples_leaf": 5,
}


@dataclass(frozen=True)
class ForestRecipe(Recipe):
    own: ClassVar[bool] = False

    def fit(self, x: Any, fold: Labels, seed: int) -> FittedEstimator:
        return replace(super().fit(x, fold, seed), least_probability=LEAST_SHARE)

    def kept(self, fitted: FittedEstimator) -> FittedTrees:
        return exported_forest(fitted.estimator, fitted.classes)


@dataclass(frozen=True)
class BoostingRecipe(Recipe):
    own: ClassVar[bool] = False

    def fit(self, x: Any, fold: Labels, seed: int) -> FittedEstimator:
        """Given weights, scikit-learn takes ten times as long to find its bins as to boost. It
        skips that for a column with few enough values, so each is rounded to that many."""
        x = np.array(x)
        for column in x.T:
            if len(np.unique(column)) > BINS:
                marks = np.quantile(column, np.linspace(0, 1, BINS), method="nearest")
                column[:] = marks[np.searchsorted((marks[1:] + marks[:-1]) / 2, column)]
        estimator = clone(self.estimator)
        trees = getattr(estimator, "regressor", estimator)
        # With scikit-learn's 20 rows to a leaf, a small table has few splits, or none.
        trees.min_samples_leaf = min(trees.min_samples_leaf, max(len(x) // 10, 2))
        return Recipe(estimator, self.balanced).fit(x, fold, seed)

    def kept(self, fitted: FittedEstimator) -> FittedTrees:
        return exported_boosting(fitted.estimator, fitted.classes)


def tree_recipe(name: str, regression: bool, balanced: bool, final: bool) -> Recipe:
    """The `final` trees are scikit-learn's defaults. Their decision rule balances the classes."""
    kind = "Regressor" if regression else "Classifier"
    if name == "forest":
        # In pure leaves, the weights that balance the classes would have no say.
        small = {"n_estimators": SEARCH_TREES, "min_samples_leaf": 3}
        forest = getattr(ensemble, f"RandomForest{kind}")
        trees = forest(**({"n_estimators": FINAL_SIZE} if final else small))
    else:
        boosting = getattr(ensemble, f"HistGradientBoosting{kind}")
        trees = boosting(
            max_bins=BINS,
            early_stopping=False,
            l2_regularization=1.0,
            **({"max_iter": FINAL_SIZE} if final else _SMALL_BOOSTING),
        )
    recipe = ForestRecipe if name == "forest" else BoostingRecipe
    return recipe(on_standard_target(trees) if regression else trees, balanced and not final)
