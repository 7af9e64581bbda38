"""scikit-learn's forest and gradient boosting, small enough to be fitted thousands of times."""

from dataclasses import dataclass
from typing import ClassVar

from sklearn import ensemble

from jaxga.models.estimators import Recipe


@dataclass(frozen=True)
class TreeRecipe(Recipe):
    own: ClassVar[bool] = False


def tree_recipe(name: str, regression: bool, balanced: bool) -> TreeRecipe:
    kind = "Regressor" if regression else "Classifier"
    if name == "forest":
        # In pure leaves, the weights that balance the classes would have no say.
        estimator = getattr(ensemble, f"RandomForest{kind}")(50, min_samples_leaf=3)
    else:
        estimator = getattr(ensemble, f"HistGradientBoosting{kind}")(
            learning_rate=0.2,
            max_iter=40,
            max_leaf_nodes=15,
            min_samples_leaf=5,
            l2_regularization=1.0,
            early_stopping=False,
        )
    return TreeRecipe(estimator, balanced)
