"""Other selectors, each at good settings and with all the time that it needs.

They see standardised, one-hot inputs. A ranking orders the inputs, best first. A chooser also
decides how many.
"""

import contextlib
import io
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_selection import RFECV, SequentialFeatureSelector, f_classif
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

METRIC = "balanced_accuracy"


@dataclass
class Ground:
    x: np.ndarray
    y: np.ndarray
    folds: list[tuple[np.ndarray, np.ndarray]]
    seed: int

    def forest(self, **more: object) -> RandomForestClassifier:
        return RandomForestClassifier(60, class_weight="balanced", random_state=self.seed, **more)


def best_first(merit: np.ndarray) -> np.ndarray:
    return np.argsort(-np.nan_to_num(merit, nan=-np.inf), kind="stable")


def k_best(ground: Ground) -> np.ndarray:
    return best_first(f_classif(ground.x, ground.y)[0])


def forest_elimination(ground: Ground) -> np.ndarray:
    """A fifth of what is left goes each round. `RFE` only takes steps of one size."""
    order = np.arange(left := ground.x.shape[1])
    while left > 2:
        forest = ground.forest().fit(ground.x[:, order[:left]], ground.y)
        order[:left] = order[best_first(forest.feature_importances_)]
        left -= max(left // 5, 1)
    return order


def boosting_permutation(ground: Ground) -> np.ndarray:
    """The rise in held-out log loss when an input is shuffled, over three folds."""
    rng, inputs = np.random.default_rng(ground.seed), ground.x.shape[1]
    loss = np.zeros(inputs)
    for train, test in ground.folds:
        model = HistGradientBoostingClassifier(
            learning_rate=0.2, max_iter=40, max_bins=63, class_weight="balanced"
        ).fit(ground.x[train], ground.y[train])
        shuffled, truth = np.tile(ground.x[test], (inputs, 1, 1)), ground.y[test]
        for at, copy in enumerate(shuffled):
            rng.shuffle(copy[:, at])
        said = model.predict_proba(shuffled.reshape(-1, inputs)).reshape(inputs, len(test), -1)
        right = (said * (model.classes_ == truth[:, None])).sum(axis=2)
        loss -= np.log(right + 1e-6) @ (1 / np.bincount(truth)[truth])
    return best_first(loss)


def l1_path(ground: Ground) -> np.ndarray:
    """In the order in which inputs enter an L1 logistic regression."""
    model = LogisticRegression(
        l1_ratio=1, solver="saga", class_weight="balanced", warm_start=True, tol=3e-3
    )
    merit = np.zeros(ground.x.shape[1])
    for strength in np.geomspace(2, 600, 20) / len(ground.y):
        size = np.abs(model.set_params(C=strength).fit(ground.x, ground.y).coef_).sum(axis=0)
        merit += (size > 0) + size / (1 + 100 * size.max())
    return best_first(merit)


def mrmr(ground: Ground) -> np.ndarray:
    """The F statistic over the mean correlation with those chosen: the variant called FCQ."""
    relevance, order = np.nan_to_num(f_classif(ground.x, ground.y)[0], posinf=1e30), []
    redundancy = np.full(len(relevance), 1e-3)
    for _ in relevance:
        order.append(best := (relevance / redundancy).argmax())
        redundancy += np.abs(ground.x[:, best] @ ground.x) / len(ground.x)
        relevance[best] = -np.inf
    return np.array(order)


def multisurf(ground: Ground) -> np.ndarray:
    from skrebate import MultiSURF

    return best_first(MultiSURF(n_jobs=-1).fit(ground.x, ground.y).feature_importances_)


def rfecv(ground: Ground) -> np.ndarray:
    search = RFECV(ground.forest(), step=0.1, cv=ground.folds, scoring=METRIC)
    return search.fit(ground.x, ground.y).get_support(indices=True)


def forward(ground: Ground) -> np.ndarray:
    model = SVC(C=3, class_weight="balanced")
    search = SequentialFeatureSelector(model, tol=1e-3, cv=ground.folds, scoring=METRIC)
    return search.fit(ground.x, ground.y).get_support(indices=True)


def genetic_opt(ground: Ground) -> np.ndarray:
    from sklearn_genetic import GAFeatureSelectionCV

    search = GAFeatureSelectionCV(
        SVC(C=3, class_weight="balanced"),
        cv=ground.folds,
        scoring=METRIC,
        population_size=20,
        verbose=False,
        n_jobs=1,
        random_state=ground.seed,
    )
    with contextlib.redirect_stdout(io.StringIO()):
        search.fit(ground.x, ground.y)
    return np.flatnonzero(search.support_)


def boruta(ground: Ground) -> np.ndarray:
    from boruta import BorutaPy

    search = BorutaPy(ground.forest(max_depth=5), n_estimators="auto", random_state=ground.seed)
    done = search.fit(ground.x, ground.y)
    return np.flatnonzero(done.support_ | done.support_weak_)


Peer = Callable[[Ground], np.ndarray]
RANKINGS: dict[str, Peer] = {
    "forest elimination": forest_elimination,
    "boosting permutation": boosting_permutation,
    "L1 path": l1_path,
    "mRMR": mrmr,
    "SelectKBest": k_best,
    "MultiSURF": multisurf,
}
CHOOSERS: dict[str, Peer] = {
    "RFECV": rfecv,
    "forward": forward,
    "sklearn-genetic-opt": genetic_opt,
    "Boruta": boruta,
}
SLOW = ("MultiSURF", "forward", "sklearn-genetic-opt", "Boruta")
"""These take up to minutes for one split, and run only when they are named."""
