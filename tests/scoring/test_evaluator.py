"""When a stored score is reused, and when it is not."""

import json
import shutil
from importlib import metadata
from pathlib import Path

import jax
import numpy as np
import pytest

import jaxga
from jaxga import GeneticSelector, subset_scorer


@pytest.mark.parametrize("scoring", ["balanced_accuracy", "f1", "roc_auc", "log_loss", "r2", "mae"])
@pytest.mark.parametrize("where", ["this machine", "as a card"])
def test_a_metric_in_the_chunk_equals_scikit_learns_scorer_on_the_host(
    planted, card, monkeypatch, where, scoring
):
    """Only a card scores in a compiled program."""
    from sklearn.metrics import get_scorer

    if where == "as a card":
        monkeypatch.setattr("jaxga.core.setup.find_devices", lambda count: card)
    X, _ = planted(rows=200)
    names = {"log_loss": "neg_log_loss", "mae": "neg_mean_absolute_error"}
    y = 1e4 + 30 * X[:, 0] + X[:, 1] if scoring in ("r2", "mae") else X[:, 0] + X[:, 2] > 0
    # Even classes make the balanced and the plain network one.
    rows = np.argsort(X[:, 0] + X[:, 2]).reshape(2, -1).T.ravel()
    X, y = X[rows], y[rows] if y.dtype == float else np.arange(200) % 2
    found, weights = [], np.r_[np.ones(130), np.linspace(0.5, 2, 70)]
    for how in (scoring, get_scorer(names.get(scoring, scoring))):
        cv = [(np.arange(130), np.arange(130, 200))]
        with subset_scorer(X, y, scoring=how, cv=cv, sample_weight=weights) as score:
            found.append(score(np.tri(5)))
    np.testing.assert_allclose(*found, rtol=1e-4)


@pytest.mark.parametrize(
    ("where", "name", "value"),
    [
        (metadata, "version", lambda name: "9"),
        (jax, "__version__", "9"),
        (np, "show_config", lambda mode: {"SIMD Extensions": "others"}),
    ],
)
def test_other_libraries_or_instructions_reuse_nothing(
    planted, tmp_path, monkeypatch, where, name, value
):
    def trained(estimator):
        selector = GeneticSelector(estimator, checkpoint=tmp_path / "scores", max_features=1)
        return selector.fit(*planted()).result_.provenance.jobs_trained

    estimator = "svm" if where is np else "ann"
    first = trained(estimator)
    assert trained(estimator) == 0
    monkeypatch.setattr(where, name, value)
    assert trained(estimator) == first > 0


@pytest.mark.slow
def test_an_edited_training_constant_reuses_nothing(command, tmp_path):
    shutil.copytree(Path(jaxga.__file__).parent, tmp_path / "jaxga")

    def trained():
        line = "evolve", "--json", "--model", "svm", "--max-features", 1, "--outer-folds", 0
        done = command(*line, "--out", tmp_path / "out", env={"PYTHONPATH": str(tmp_path)})
        return json.loads(done.stdout)["jobs_trained"]

    first = trained()
    assert trained() == 0
    with (tmp_path / "jaxga" / "models" / "svm.py").open("a") as source:
        source.write("PROBE_ROWS = 100\n")
    assert trained() == first > 0


@pytest.mark.slow
def test_64_bit_jax_runs_and_reuses_nothing(command, tmp_path):
    def evolve(**variables):
        line = "evolve", "--json", "--max-features", 1, "--outer-folds", 0, "--metric", "log_loss"
        done = command(*line, "--hidden", "16,16", "--out", tmp_path / "run", env=variables)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    first, wide = evolve(), evolve(JAX_ENABLE_X64="1")
    assert wide["jobs_trained"] == first["jobs_trained"] > 0
    assert wide["search_score"] == pytest.approx(first["search_score"], abs=0.01)
    assert first["engine"] in ("xla", "fused")
    assert first["precision"] == {"xla": "float32", "fused": "float16"}[first["engine"]]
