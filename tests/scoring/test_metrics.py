import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn import metrics as sk

from jaxga.errors import JaxgaError
from jaxga.resampling.folds import make_folds, make_view
from jaxga.resampling.splits import Split
from jaxga.scoring.chance import blind_outputs
from jaxga.scoring.formulas import Truth
from jaxga.scoring.lookup import find_metric
from jaxga.scoring.metrics import METRICS
from jaxga.tables.convert import to_dataset


def both_ways(name, outputs, y, w, job):
    """In NumPy for all the jobs; and compiled for one, in float32, beside rows of padding."""
    formula, variance = (
        find_metric(name, (0, 1) if y.dtype == int else None).formula,
        np.cov(y, aweights=w, ddof=0),
    )
    padded = [np.pad(outputs[job], ((0, 0), (0, 64 - len(y))), constant_values=0.5)]
    padded += [np.pad(array, (0, 64 - len(y))) for array in (y, w)]
    one, *truth = (array.astype(np.float32) for array in padded)
    compiled = jax.jit(formula)(one, Truth(*truth, 1.0, np.float32(variance)))
    with np.errstate(invalid="ignore"):
        return [formula(outputs, Truth(y, w, 1.0, variance))[job], float(compiled)]


@given(st.integers(0, 999), st.integers(2, 4))
def test_class_metrics_match_scikit_learn(seed, classes):
    rng = np.random.default_rng(seed)
    y = np.concatenate([np.arange(classes), rng.integers(classes, size=40)])
    w = rng.uniform(0.1, 2, len(y))
    logits = rng.normal(size=(2, classes, len(y))).round(0 if classes == 2 else 9)
    for job, z in enumerate(logits):
        label, p, two = z.argmax(0), softmax(z, axis=0).T, classes == 2
        area = (z[1] - z[0], {}) if two else (p, {"multi_class": "ovr"})
        expected = {
            "accuracy": sk.accuracy_score(y, label, sample_weight=w),
            "balanced_accuracy": sk.balanced_accuracy_score(y, label, sample_weight=w),
            "f1": sk.f1_score(y, label, sample_weight=w, average="binary" if two else "macro"),
            "f1_macro": sk.f1_score(y, label, sample_weight=w, average="macro"),
            "roc_auc": sk.roc_auc_score(y, area[0], sample_weight=w, **area[1]),
            "neg_log_loss": -sk.log_loss(y, p, sample_weight=w),
        }
        for name, value in expected.items():
            assert both_ways(name, logits, y, w, job) == [
                pytest.approx(value),
                pytest.approx(value, 1e-5),
            ], name


@given(st.integers(0, 999))
def test_regression_metrics_match_scikit_learn(seed):
    y, guess, w = np.random.default_rng(seed).uniform(1, 9, (3, 30))
    for name, value in (
        ("r2", sk.r2_score(y, guess, sample_weight=w)),
        ("mae", -sk.mean_absolute_error(y, guess, sample_weight=w)),
    ):
        assert both_ways(name, guess[None, None], y, w, 0) == pytest.approx([value] * 2, abs=1e-5)


def test_a_class_that_the_test_rows_lack_is_left_out_of_the_mean():
    rng = np.random.default_rng(0)
    logits, y, w = rng.normal(size=(1, 3, 30)), 1 + np.arange(30) % 2, np.ones(30)
    recall = sk.recall_score(y, logits[0].argmax(0), labels=[1, 2], average="macro")
    areas = [sk.roc_auc_score(y == k, softmax(logits[0], axis=0)[k]) for k in (1, 2)]
    for name, value in (("balanced_accuracy", recall), ("roc_auc", np.mean(areas))):
        assert both_ways(name, logits, y, w, 0) == pytest.approx([value] * 2, 1e-5)


def fold_of(y):
    dataset, rows = to_dataset(np.zeros((len(y), 1)), y), np.arange(len(y))
    return make_folds(dataset, make_view(dataset, rows), [Split(rows, rows)])[0]


@pytest.mark.parametrize(
    ("name", "expected"),
    [("accuracy", 0.8), ("balanced_accuracy", 0.5), ("f1", 1 / 3), ("f1_macro", 0.5)],
)
def test_no_columns_means_the_best_blind_answer(name, expected):
    fold = fold_of((np.arange(100) < 20).astype(int))
    assert blind_outputs(METRICS[name], [fold], False)[0] == pytest.approx(expected, abs=0.01)


def test_a_diverged_model_alone_scores_nan():
    outputs = np.zeros((2, 2, 20))
    outputs[0, 1, 3] = np.inf
    scores = METRICS["accuracy"].on_fold(outputs, fold_of(np.arange(20) % 2))
    np.testing.assert_array_equal(scores, [np.nan, 0.5])


def test_a_metric_that_is_unknown_or_unsuited_is_refused():
    with pytest.raises(JaxgaError, match="Unknown metric 'acuracy'"):
        find_metric("acuracy", (0, 1))
    with pytest.raises(JaxgaError, match="does not suit this regression"):
        find_metric("ROC-AUC", None)
