"""Blends and their calibration, from outputs whose right answer is known."""

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import LinearRegression, LogisticRegression

from jaxga.scoring.metrics import METRICS
from jaxga.scoring.stacking import stacked

ROWS = 4000


def test_the_weights_are_those_of_least_squares(fold_of):
    rng = np.random.default_rng(0)
    y = rng.normal(size=2 * ROWS)
    said = y[None, ROWS:] + np.array([[1], [2], [100], [np.nan]]) * rng.normal(size=(4, ROWS))
    outputs = dict(enumerate(said[:, None]))
    blend = stacked(
        outputs, [fold_of(y[:, None], y, ROWS)], METRICS["r2"], balanced=False, calibrated=False
    )
    line = LinearRegression(fit_intercept=False)
    second = line.fit((said[1] - said[0])[:, None], y[ROWS:] - said[0]).coef_[0]
    assert blend.members == (0, 1)
    assert blend.weights == pytest.approx((1 - second, second), abs=1e-3)


@pytest.mark.parametrize("balanced", [False, True])
def test_the_calibration_of_two_classes_is_a_logistic_regression(balanced, fold_of):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2 * ROWS, 1))
    y = (rng.random(2 * ROWS) < expit(x[:, 0] - 3)).astype(int)
    metric = METRICS["balanced_accuracy" if balanced else "accuracy"]
    boastful = np.array([np.zeros(ROWS), 4 * x[ROWS:, 0]])
    blend = stacked(
        {0: boastful}, [fold_of(x, y, ROWS)], metric, balanced=balanced, calibrated=True
    )
    deciding, logits = np.split(blend([boastful], 2), 2)
    expected = LogisticRegression().fit(x[ROWS:], y[ROWS:]).predict_proba(x[ROWS:])
    np.testing.assert_allclose(softmax(logits, axis=0).T, expected, atol=0.02)
    cutoff = y[:ROWS].mean() if balanced else 0.5
    assert np.mean(deciding.argmax(axis=0) == (expected[:, 1] > cutoff)) > 0.99
