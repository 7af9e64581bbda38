"""What the user's scikit-learn objects imply. Without any, that slow import is spared."""

from typing import Any

import numpy as np


def order_of(order: Any, splitter: Any, y: Any) -> Any:
    """A `TimeSeriesSplit` says that the rows are in time order."""
    if order is not None or y is None or not hasattr(splitter, "split"):
        return order
    from sklearn.model_selection import TimeSeriesSplit

    return np.arange(len(y)) if isinstance(splitter, TimeSeriesSplit) else None


def task_of(estimator: Any) -> str | None:
    """What an estimator is for."""
    if not hasattr(estimator, "__sklearn_tags__"):
        return None
    from sklearn.base import is_classifier, is_regressor

    if is_regressor(estimator):
        return "regression"
    return "classification" if is_classifier(estimator) else None
