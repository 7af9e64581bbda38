"""Other selectors, each at good settings. They see standardised, one-hot inputs.

The wrappers search with the judge's own `SVC`, which favours them. A peer that runs out of time
answers with the best that it has by then.
"""

import contextlib
import io
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

METRIC = "balanced_accuracy"


@dataclass
class Ground:
    x: np.ndarray
    y: np.ndarray
    folds: list[tuple[np.ndarray, np.ndarray]]
    true_count: int | None
    seconds: float
    seed: int

    def score(self, inputs: list[int] | np.ndarray) -> float:
        x = self.x[:, inputs]
        return cross_val_score(SVC(), x, self.y, cv=self.folds, scoring=METRIC).mean()

    def top(self, merit: np.ndarray) -> np.ndarray:
        """The true number of inputs where it is known, else the number that validates best."""
        order = np.argsort(-np.nan_to_num(merit, nan=-np.inf))
        if self.true_count:
            return order[: self.true_count]
        sizes = np.unique(np.geomspace(1, min(len(order) // 2, 128), 10).round().astype(int))
        return max((order[:size] for size in sizes), key=self.score)


def everything(ground: Ground) -> np.ndarray:
    return np.arange(ground.x.shape[1])


def k_best(ground: Ground) -> np.ndarray:
    return ground.top(SelectKBest(k="all").fit(ground.x, ground.y).scores_)


def forward(ground: Ground) -> np.ndarray:
    """As `SequentialFeatureSelector` with a tolerance, which cannot be stopped part-way."""
    deadline, chosen, best = time.monotonic() + ground.seconds, [], -np.inf
    while True:
        tried = {}
        for candidate in np.setdiff1d(everything(ground), chosen):
            tried[candidate] = ground.score([*chosen, candidate])
            if time.monotonic() > deadline:
                break
        if not tried or max(tried.values()) < best + 1e-3:
            return np.array(chosen)
        chosen.append(max(tried, key=tried.get))
        best = tried[chosen[-1]]
        if time.monotonic() > deadline:
            return np.array(chosen)


def genetic_opt(ground: Ground) -> np.ndarray:
    from sklearn_genetic import GAFeatureSelectionCV
    from sklearn_genetic.callbacks import TimerStopping

    search = GAFeatureSelectionCV(
        SVC(),
        cv=ground.folds,
        scoring=METRIC,
        population_size=20,
        verbose=False,
        n_jobs=1,
        random_state=ground.seed,
    )
    with contextlib.redirect_stdout(io.StringIO()):
        search.fit(ground.x, ground.y, callbacks=TimerStopping(ground.seconds))
    return np.flatnonzero(search.support_)


def boruta(ground: Ground) -> np.ndarray:
    from boruta import BorutaPy

    class Timed(BorutaPy):
        def _do_tests(self, decisions: np.ndarray, hits: np.ndarray, iteration: int) -> np.ndarray:
            if time.monotonic() > deadline:
                self.max_iter = iteration
            return super()._do_tests(decisions, hits, iteration)

    deadline = time.monotonic() + ground.seconds
    forest = RandomForestClassifier(max_depth=5, class_weight="balanced", n_jobs=1)
    done = Timed(forest, n_estimators="auto", random_state=ground.seed).fit(ground.x, ground.y)
    return np.flatnonzero(done.support_ | done.support_weak_)


def multisurf(ground: Ground) -> np.ndarray:
    from skrebate import MultiSURF

    return ground.top(MultiSURF().fit(ground.x, ground.y).feature_importances_)


PEERS: dict[str, Callable[[Ground], np.ndarray]] = {
    "all columns": everything,
    "SelectKBest": k_best,
    "forward": forward,
    "sklearn-genetic-opt": genetic_opt,
    "Boruta": boruta,
    "MultiSURF": multisurf,
}
