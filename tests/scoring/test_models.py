import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from jaxga import JaxgaError, subset_scorer

MASKS = np.array([[1, 1, 1, 1, 1, 1], [1, 0, 0, 1, 0, 0], [0, 0, 1, 0, 0, 0]], bool)


@pytest.mark.parametrize(
    ("estimator", "classes", "scoring"),
    [
        ("svm", 2, "accuracy"),
        ("svm", 3, "accuracy"),
        ("svm", 2, "balanced_accuracy"),
        ("svm", 2, "roc_auc"),
        ("svm", 2, "precision"),
        (LogisticRegression(), 3, "neg_log_loss"),
        (KNeighborsClassifier(), 2, "roc_auc"),
    ],
)
def test_scores_match_cross_val_score(estimator, classes, scoring):
    X, y = make_classification(150, 6, n_informative=3, n_classes=classes, random_state=0)
    cv, reference = KFold(3, shuffle=True, random_state=0), estimator
    if estimator == "svm":
        balanced = scoring in ("balanced_accuracy", "roc_auc")
        reference = SVC(gamma="auto", class_weight="balanced" if balanced else None)
    expected = [
        cross_val_score(reference, scale(X)[:, mask], y, cv=cv, scoring=scoring).mean()
        for mask in MASKS
    ]
    with subset_scorer(X, y, estimator=estimator, scoring=scoring, cv=cv, n_jobs=1) as score:
        np.testing.assert_allclose(score(MASKS), expected, atol=2e-3)


def test_the_svm_regresses_a_target_of_any_scale(planted):
    X, _ = planted(columns=2)
    with subset_scorer(
        X, 1e6 * X[:, 0], estimator="svm", sample_weight=1 + np.arange(150) % 2
    ) as score:
        useful, useless = score(np.eye(2))
    assert useful > 0.8 > 0.1 > useless


@pytest.mark.parametrize("gap", [0.5, 4.0])
def test_a_tall_svm_matches_svc_whether_or_not_its_kernel_is_precomputed(gap):
    y = np.arange(1500) // 2 % 2
    X = np.random.default_rng(0).normal(size=(1500, 3)) + gap * y[:, None]
    expected = cross_val_score(SVC(gamma="auto"), scale(X), y, cv=KFold(3)).mean()
    with subset_scorer(X, y, estimator="svm", scoring="accuracy", cv=KFold(3)) as score:
        assert score([1, 1, 1])[0] == pytest.approx(expected, abs=2e-3)


def test_log_loss_needs_probabilities(planted):
    with pytest.raises(JaxgaError, match="needs probabilities"):
        subset_scorer(*planted(), estimator="svm", scoring="log_loss").__enter__()
