"""Plain arrays must predict what the scikit-learn objects that they came from do."""

import numpy as np
import pytest

from jaxga.models.estimators import task_of
from jaxga.models.svm import svm_recipe
from jaxga.models.trees import tree_recipe


def recipe_of(name, regression):
    if name == "svm":
        return svm_recipe(regression, not regression)
    return tree_recipe(name, regression, not regression, final=False)


@pytest.mark.parametrize("classes", [None, 2, 4])
@pytest.mark.parametrize("name", ["forest", "boosting", "svm"])
def test_they_predict_as_scikit_learn_does(name, classes, fold_of):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 3))
    # Cells that lie midway between two of the training rows' fall right on a forest's threshold.
    X[:, 0] = np.append(2 * rng.integers(0, 4, 150), rng.integers(0, 7, 250))
    signal = X[:, 0] / 2 + X[:, 1] * X[:, 2]
    y = 1e6 * signal if classes is None else np.digitize(signal, [1, 2, 3][: classes - 1])
    task = task_of(fold_of(X, y, 150), np.arange(3), 0)
    recipe, rows = recipe_of(name, classes is None), task.test.astype(float)
    fitted = recipe.fit(task.train.astype(float), task.fold, 0)
    ours, estimator = recipe.kept(fitted).outputs(rows, "all")[0], fitted.estimator
    if classes is None:
        np.testing.assert_allclose(ours[0], estimator.predict(rows), atol=1e-3)
        return
    np.testing.assert_array_equal(ours[:classes].argmax(axis=0), estimator.predict(rows))
    if name != "svm":
        shares = np.exp(ours) / np.exp(ours).sum(axis=0)
        np.testing.assert_allclose(shares.T, estimator.predict_proba(rows), atol=0.003)
    elif classes > 2:
        ranks = ours[classes:].T + (classes - 1) / 2
        np.testing.assert_allclose(ranks, estimator.decision_function(rows), atol=1e-9)


@pytest.mark.parametrize("name", ["forest", "boosting", "svm"])
def test_a_class_that_training_lacked_is_never_predicted(name, fold_of):
    X = np.random.default_rng(0).normal(size=(120, 2))
    y = np.append(2 * (X[:90, 0] > 0), np.ones(30, int))
    task, recipe = task_of(fold_of(X, y), np.arange(2), 0), recipe_of(name, False)
    said = recipe.kept(recipe.fit(task.train, task.fold, 0)).outputs(task.test)[0].argmax(axis=0)
    assert {*said} == {0, 2}
    assert np.mean(said == 2 * (X[90:, 0] > 0)) > 0.9
