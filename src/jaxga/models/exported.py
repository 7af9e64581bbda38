"""The built-in models that scikit-learn fits, taken out of its objects."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from jaxga.models.fitted_svm import FittedSvm
from jaxga.models.fitted_trees import FittedTrees

_NEVER = -1e3
"""The logit of a class that no training row had."""


class _Tree(NamedTuple):
    """An entry for each node."""

    is_leaf: np.ndarray
    input: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    right: np.ndarray
    values: np.ndarray


def exported_forest(estimator: Any, classes: Sequence[object] | None) -> FittedTrees:
    forest, kernel, intercepts = _unwrapped(estimator, classes)
    trees = [
        _Tree(
            tree.children_left < 0,
            tree.feature,
            _as_in_float32(tree.threshold),
            tree.children_left,
            tree.children_right,
            tree.value[:, 0],
        )
        for tree in (each.tree_ for each in forest.estimators_)
    ]
    return _joined(trees, len(trees), kernel / len(trees), intercepts, shares=classes is not None)


def exported_boosting(estimator: Any, classes: Sequence[object] | None) -> FittedTrees:
    boosting, kernel, intercepts = _unwrapped(estimator, classes)
    if classes is not None:
        intercepts = np.where(kernel.any(axis=1), 0, _NEVER)
        kernel = kernel[:, -boosting.n_trees_per_iteration_ :]  # Two classes share one tree.
    trees = [
        _Tree(
            nodes["is_leaf"],
            nodes["feature_idx"],
            nodes["num_threshold"],
            nodes["left"],
            nodes["right"],
            nodes["value"][:, None],
        )
        for nodes in (tree.nodes for one_round in boosting._predictors for tree in one_round)
    ]
    intercepts = intercepts + kernel @ boosting._baseline_prediction.ravel()
    return _joined(trees, boosting.n_iter_, kernel, intercepts, shares=False)


def exported_svm(estimator: Any, classes: Sequence[object] | None) -> FittedSvm:
    svm, kernel, intercepts = _unwrapped(estimator, classes)
    if classes is None:
        intercepts = intercepts + kernel @ svm.intercept_
        no_sides = np.zeros((0, 1), int)
        return FittedSvm(svm.support_vectors_, kernel @ svm.dual_coef_, intercepts, no_sides)
    pairs = list(combinations(range(len(svm.classes_)), 2))
    owner = np.arange(len(svm.classes_)).repeat(svm.n_support_)
    coefficients, sides = [], []
    for first, second in pairs:
        # `dual_coef_` has a row for each class but the vector's own.
        against = svm.dual_coef_[second - 1], svm.dual_coef_[first]
        coefficients.append(np.select([owner == first, owner == second], against))
        sides.append(kernel[:, first] - kernel[:, second])
    sign = -1 if len(pairs) == 1 else 1  # Of two classes, a positive decision is for the second.
    return FittedSvm(
        svm.support_vectors_,
        sign * np.array(coefficients),
        sign * svm.intercept_,
        np.array(sides, int).T,
    )


def _unwrapped(
    estimator: Any, classes: Sequence[object] | None
) -> tuple[Any, np.ndarray, np.ndarray]:
    """The model itself, and the kernel and intercepts that lead from its outputs to jaxga's."""
    if classes is None:
        scaler = estimator.transformer_
        return estimator.regressor_, scaler.scale_[None], scaler.mean_
    known = [classes.index(label) for label in estimator.classes_]
    return estimator, np.eye(len(classes))[:, known], np.zeros(len(classes))


def _as_in_float32(thresholds: np.ndarray) -> np.ndarray:
    """A forest rounds each cell to float32. These thresholds part unrounded cells likewise."""
    below = thresholds.astype(np.float32)
    below = np.where(below > thresholds, np.nextafter(below, np.float32(-np.inf)), below)
    return (below.astype(np.float64) + np.nextafter(below, np.float32(np.inf))) / 2


def _joined(
    trees: Sequence[_Tree], rounds: int, kernel: np.ndarray, intercepts: np.ndarray, *, shares: bool
) -> FittedTrees:
    sizes = [len(tree.is_leaf) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    nodes = _Tree(*map(np.concatenate, zip(*trees, strict=True)))
    is_leaf = nodes.is_leaf.astype(bool)
    children = np.column_stack([nodes.left, nodes.right]) + roots.repeat(sizes)[:, None]
    children[is_leaf] = np.flatnonzero(is_leaf)[:, None]
    inputs = np.where(is_leaf, 0, nodes.input).astype(int)
    values = np.where(is_leaf[:, None], nodes.values, 0)
    return FittedTrees(
        roots.reshape(rounds, -1),
        inputs,
        nodes.threshold,
        children,
        values,
        kernel,
        intercepts,
        shares,
    )
