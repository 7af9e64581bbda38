"""scikit-learn's forest and gradient boosting, small enough to be fitted thousands of times."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn import ensemble

from jaxga.models.estimators import FittedEstimator, Recipe
from jaxga.resampling.folds import Labels


@dataclass(frozen=True)
class TreeRecipe(Recipe):
    own: ClassVar[bool] = False


@dataclass(frozen=True)
class BoostingRecipe(TreeRecipe):
    def fit(self, x: Any, fold: Labels, seed: int) -> FittedEstimator:
        """Given weights, scikit-learn takes ten times as long to find its bins as to boost. It
        skips that for a column with few enough values, so each is rounded to that many."""
        x, bins = np.array(x), self.estimator.max_bins
        for column in x.T:
            if len(np.unique(column)) > bins:
                marks = np.quantile(column, np.linspace(0, 1, bins), method="nearest")
                column[:] = marks[np.searchsorted((marks[1:] + marks[:-1]) / 2, column)]
        return super().fit(x, fold, seed)


def tree_recipe(name: str, regression: bool, balanced: bool) -> TreeRecipe:
    kind = "Regressor" if regression else "Classifier"
    if name == "forest":
        # In pure leaves, the weights that balance the classes would have no say.
        forest = getattr(ensemble, f"RandomForest{kind}")(50, min_samples_leaf=3)
        return TreeRecipe(forest, balanced)
    boosting = getattr(ensemble, f"HistGradientBoosting{kind}")(
        learning_rate=0.2,
        max_iter=40,
        max_leaf_nodes=15,
        min_samples_leaf=5,
        l2_regularization=1.0,
        early_stopping=False,
    )
    return BoostingRecipe(boosting, balanced)
