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
    with subset_scorer(X, 1e6 * X[:, 0], estimator="svm") as score:
        useful, useless = score(np.eye(2))
    assert useful > 0.9 > 0.1 > useless


def test_log_loss_needs_probabilities(planted):
    with pytest.raises(JaxgaError, match="needs probabilities"):
        subset_scorer(*planted(), estimator="svm", scoring="log_loss").__enter__()
