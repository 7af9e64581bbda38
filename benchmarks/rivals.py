"""The selectors that the arena sets beside jaxga."""

from typing import Any

import numpy as np
import plain_selector
from judges import Table, boosted, outputs_of, points
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import KFold, StratifiedKFold

SIZES = (2, 4, 8, 16)

Found = dict[Any, Any]
"""The columns at each size, and those that were "chosen"."""


def by_forest(table: Table) -> Found:
    """Impurity importance. It chooses no size."""
    X, y, classes = table
    codes = X.apply(lambda c: c.cat.codes if c.dtype == "category" else c.fillna(c.median()))
    model = RandomForestClassifier if classes else RandomForestRegressor
    forest = model(
        100, max_features="sqrt" if classes else 0.33, min_samples_leaf=2, random_state=0
    )
    order = X.columns[
        np.argsort(-forest.fit(codes.fillna(0), y).feature_importances_, kind="stable")
    ]
    return {size: list(order[:size]) for size in SIZES}


def by_lightgbm(table: Table) -> Found:
    """Elimination by gain, with the fewest columns within 0.3 points of the best on three folds."""
    sizes = plain_selector.size_grid(table.X.shape[1])

    def eliminate(train: Table, test: Table | None = None) -> tuple[list[str], list[float]]:
        order, scores = np.array(train.X.columns), []
        for size in sizes:
            model = boosted(train.X[order[:size]], train.y, train.classes)
            if test is not None:
                scores.append(points(test, outputs_of(model, test.X[order[:size]], test.classes)))
            order[:size] = order[:size][np.argsort(-model.feature_importances_, kind="stable")]
        return list(order), scores

    splitter = (StratifiedKFold if table.classes else KFold)(3, shuffle=True, random_state=0)
    folds = splitter.split(table.X, table.y)
    curve = np.mean([eliminate(*map(table.rows, fold))[1] for fold in folds], axis=0)
    order, fewest = eliminate(table)[0], sizes[np.flatnonzero(curve >= curve.max() - 0.3)[-1]]
    return {size: order[:size] for size in SIZES} | {"chosen": order[:fewest]}


def by_plain(table: Table) -> Found:
    found = plain_selector.select(*table)
    return {size: found.order[:size] for size in SIZES} | {"chosen": found.order[: found.size]}
