"""The final model: its probabilities, and the file that holds it."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy.special import expit
from sklearn.metrics import balanced_accuracy_score, log_loss, r2_score

import jaxga
from jaxga import GeneticSelector, JaxgaError
from jaxga.core.saving import save
from jaxga.core.zipped import from_npy, read_archive, to_npy, write_archive
from jaxga.options import MODELS

STORED = Path(__file__).with_name("stored")


def rare(rows, seed):
    """With each row's true probability."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 2))
    risk = expit(2 * X[:, 0] - 4.5)
    return X, (rng.random(rows) < risk).astype(int), risk


def fitted(name, X, y, **more):
    every_column = {"min_features": X.shape[1], "max_features": X.shape[1]}
    return GeneticSelector(name, refit=True, n_jobs=1, **every_column, **more).fit(X, y)


@pytest.mark.parametrize("name", ["ann", "linear", "forest", "boosting"])
@pytest.mark.slow
def test_probabilities_are_calibrated_and_the_class_serves_the_metric(name):
    selector, (X, y, risk) = fitted(name, *rare(2500, 0)[:2]), rare(20_000, 1)
    said, labels = selector.predict_proba(X), selector.predict(X)
    assert said[:, 1].mean() == pytest.approx(risk.mean(), rel=0.2)
    assert log_loss(y, said) < 0.9 * log_loss(y, np.full(len(y), y.mean()))
    assert balanced_accuracy_score(y, labels) > 0.65
    np.testing.assert_array_equal(labels, said[:, 1] > selector.result_.model.cutoffs["1"])


def test_accuracy_is_served_by_the_likeliest_class():
    X, y, _ = rare(600, 0)
    selector = fitted("linear", X, y, scoring="accuracy")
    np.testing.assert_array_equal(selector.predict(X), selector.predict_proba(X).argmax(axis=1))


@pytest.mark.slow
def test_the_ensemble_follows_the_shape_of_the_signal():
    rng = np.random.default_rng(0)
    X, noise = rng.normal(size=(300, 2)), 0.1 * rng.normal(size=300)
    assert fitted("ann", X, X[:, 0] * X[:, 1] + noise).result_.model.weights["model"] > 0.8
    X[:, 1] = X[:, 0] + 1e-3 * X[:, 1]
    assert fitted("ann", X, 1e3 * (X[:, 1] - X[:, 0]) + noise).result_.model.weights["linear"] > 0.8


@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize("name", MODELS)
def test_every_built_in_model_is_saved_as_plain_arrays(name, regression, planted, tmp_path):
    X, y = planted(columns=2)
    y = X.sum(axis=1) if regression else y
    selector = fitted(name, X, y)
    save(selector.predictor_, tmp_path / "model.zip")
    names = read_archive(tmp_path / "model.zip").keys() - {"model.json", "sha256"}
    assert all(name.endswith(".npy") for name in names)
    said = jaxga.load(tmp_path).predict(X)
    np.testing.assert_array_equal(said, selector.predict(X))
    assert (r2_score if regression else balanced_accuracy_score)(y, said) > 0.8


@pytest.mark.parametrize("path", sorted(STORED.glob("*/*-*.zip")), ids=lambda path: str(path)[-24:])
def test_each_kind_of_stored_model_predicts_as_it_did(path):
    """Commit a4e10d5 wrote those of format 1. No such file may ever be written again."""
    rows = pd.read_csv(path.with_name("predictions.csv"))
    with zipfile.ZipFile(path) as archive:
        written_by = json.loads(archive.read("model.json"))["versions"]["scikit-learn"]
        if "estimator.skops" in archive.namelist() and written_by != sklearn.__version__:
            pytest.skip(f"The estimator needs scikit-learn {written_by}.")
    model = jaxga.load(path)
    if path.stem == "svm-classes":
        assert model.predict(rows).tolist() == rows[path.stem].tolist()
    else:
        said = model.predict_proba(rows)[:, 0] if "classes" in path.stem else model.predict(rows)
        np.testing.assert_allclose(said, rows[path.stem], atol=1e-5)


@pytest.mark.parametrize("folder", ["format-1", "format-2"])
def test_a_flipped_bit_gives_one_error_or_changes_nothing(folder, tmp_path):
    content = (STORED / folder / "linear-values.zip").read_bytes()
    rows, errors = pd.read_csv(STORED / folder / "predictions.csv"), 0
    in_directory = range(content.index(b"PK\1\2"), len(content))
    for at in np.random.default_rng(0).permutation(in_directory)[:300]:
        damaged = bytearray(content)
        damaged[at] ^= 1 << at % 8
        (tmp_path / "model.zip").write_bytes(damaged)
        try:
            said = jaxga.load(tmp_path).predict(rows)
        except JaxgaError:
            errors += 1
        else:
            np.testing.assert_allclose(said, rows["linear-values"], atol=1e-5)
    assert errors > 100


@pytest.mark.parametrize(
    ("array", "forged"),
    [
        ("children", np.zeros_like),
        ("children", lambda children: children + 10**9),
        ("input", lambda inputs: inputs + 10**9),
        ("roots", lambda roots: roots + 10**9),
        ("values", lambda values: values[:1]),
    ],
)
def test_forged_trees_are_refused(array, forged, tmp_path):
    files, name = read_archive(STORED / "format-2" / "forest-values.zip"), f"model/{array}.npy"
    write_archive(tmp_path / "model.zip", files | {name: to_npy(forged(from_npy(files[name])))})
    with pytest.raises(JaxgaError, match="damaged"):
        jaxga.load(tmp_path)


def test_an_estimator_of_another_scikit_learn_names_the_version(tmp_path, monkeypatch):
    files = read_archive(STORED / "format-1" / "boosting-values.zip")
    monkeypatch.setattr(sklearn, "__version__", "99.0")
    monkeypatch.setattr("skops.io.get_untrusted_types", lambda data: ["sklearn.moved.Loss"])
    written_by = json.loads(files["model.json"])["versions"]["scikit-learn"]
    with pytest.raises(JaxgaError, match=f"scikit-learn=={written_by}"):
        jaxga.load(STORED / "format-1" / "boosting-values.zip")
