"""The paper's SVM: scikit-learn's `SVC` with an RBF kernel, gamma one over the chosen inputs."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from sklearn import config_context
from sklearn.svm import SVC, SVR

from jaxga.models.estimators import FittedEstimator, Outputs, Recipe, Task, on_standard_target
from jaxga.models.exported import exported_svm
from jaxga.models.fitted_svm import FittedSvm, rbf_kernel

MOST_KERNEL_CELLS = 25_000_000
"""Larger kernels, 200 MB for each worker, are left to libsvm's own bounded cache."""
PROBE_ROWS = 200
EASY_SUPPORT = 0.15


def _is_easy(x: np.ndarray, target: np.ndarray) -> bool:
    """Whether few rows will be support vectors, so that libsvm needs little of the kernel."""
    rows = np.linspace(0, len(x) - 1, PROBE_ROWS).astype(int)
    x, side = x[rows], target[rows] == target[0]
    if side.all():
        return True
    # Classes that a line between their centres parts need no trial.
    first, second = x[side].mean(axis=0), x[~side].mean(axis=0)
    wrong = ((x - (first + second) / 2) @ (first - second) > 0) != side
    if target.max() == 1 and max(wrong[side].mean(), wrong[~side].mean()) < EASY_SUPPORT / 3:
        return True
    return len(SVC(gamma="auto").fit(x, target[rows]).support_) < EASY_SUPPORT * len(rows)


@dataclass(frozen=True)
class SvmRecipe(Recipe):
    """NumPy computes a kernel several times faster than libsvm, and outside the GIL."""

    prefer: ClassVar[str] = "threads"
    own: ClassVar[bool] = False

    def kept(self, fitted: FittedEstimator) -> FittedSvm:
        return exported_svm(fitted.estimator, fitted.classes)

    def outputs(self, task: Task, needs: str) -> Outputs:
        train, x, fold, seed = task
        cells = len(train) * max(len(train), len(x))
        if fold.classes is None or needs == "all" or cells > MOST_KERNEL_CELLS:
            return super().outputs(task, needs)
        outputs = np.zeros((1, len(fold.classes), len(x)))
        with (
            np.errstate(over="ignore"),
            config_context(assume_finite=True, skip_parameter_validation=True),
        ):
            if not np.isfinite(np.square(train).sum()):
                return outputs + np.nan
            easy = len(train) > 4 * PROBE_ROWS and _is_easy(train, fold.train.target)
            if len(fold.classes) > 2 and easy:
                return super().outputs(task, needs)
            seen = train if easy else rbf_kernel(train, train)
            if not easy and not np.isfinite(seen.diagonal()).all():
                return outputs + np.nan
            if len(fold.classes) > 2:
                precomputed = Recipe(SVC(kernel="precomputed"), self.balanced)
                return precomputed.outputs(Task(seen, rbf_kernel(x, train), fold, seed), needs)
            weights = fold.training_weights(self.balanced)
            svc = SVC(kernel="rbf" if easy else "precomputed", gamma="auto", random_state=0)
            svc.fit(seen, fold.train.target, weights if (weights != 1).any() else None)
            outputs[0, 1] = rbf_kernel(x, train[svc.support_]) @ svc.dual_coef_[0] + svc.intercept_
        return outputs


def svm_recipe(regression: bool, balanced: bool) -> SvmRecipe:
    if regression:
        estimator = on_standard_target(SVR(gamma="auto"))
    else:
        estimator = SVC(gamma="auto", random_state=22)
    return SvmRecipe(estimator, balanced)
