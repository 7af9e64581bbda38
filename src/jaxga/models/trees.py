"""scikit-learn's forest and gradient boosting, small enough to be fitted thousands of times."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn import ensemble

from jaxga.models.estimators import FittedEstimator, Recipe, on_standard_target
from jaxga.resampling.folds import Labels

BINS = 255


@dataclass(frozen=True)
class TreeRecipe(Recipe):
    own: ClassVar[bool] = False


@dataclass(frozen=True)
class BoostingRecipe(TreeRecipe):
    def fit(self, x: Any, fold: Labels, seed: int) -> FittedEstimator:
        """Given weights, scikit-learn takes ten times as long to find its bins as to boost. It
        skips that for a column with few enough values, so each is rounded to that many."""
        x = np.array(x)
        for column in x.T:
            if len(np.unique(column)) > BINS:
                marks = np.quantile(column, np.linspace(0, 1, BINS), method="nearest")
                column[:] = marks[np.searchsorted((marks[1:] + marks[:-1]) / 2, column)]
        return super().fit(x, fold, seed)


def tree_recipe(name: str, regression: bool, balanced: bool) -> TreeRecipe:
    kind = "Regressor" if regression else "Classifier"
    if name == "forest":
        # In pure leaves, the weights that balance the classes would have no say.
        trees = getattr(ensemble, f"RandomForest{kind}")(50, min_samples_leaf=3)
    else:
        trees = getattr(ensemble, f"HistGradientBoosting{kind}")(
            learning_rate=0.2,
            max_iter=40,
            max_leaf_nodes=15,
            min_samples_leaf=5,
            l2_regularization=1.0,
            max_bins=BINS,
            early_stopping=False,
        )
    recipe = TreeRecipe if name == "forest" else BoostingRecipe
    return recipe(on_standard_target(trees) if regression else trees, balanced)
