import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from jaxga import CorrelationSelector, GeneticSelector, MagnitudeSelector

TINY = {"hidden": (32,), "epochs": 5}
NAMES = ["age", "dose", "site", "batch", "noise"]


@parametrize_with_checks(
    [
        CorrelationSelector(),
        MagnitudeSelector(networks=2, **TINY),
        GeneticSelector(population=4, generations=2, **TINY),
    ]
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_a_frame_keeps_its_names_in_a_pipeline_inside_cross_validation(planted):
    X, y = planted()
    selector = GeneticSelector()
    pipeline = make_pipeline(selector, LogisticRegression()).set_output(transform="pandas")
    done = cross_validate(pipeline, pd.DataFrame(X, columns=NAMES), y, return_estimator=True)
    assert done["test_score"].min() > 0.85
    assert all(fitted[-1].feature_names_in_.tolist() == NAMES[:2] for fitted in done["estimator"])
    assert len({fitted[0].search_score_ for fitted in done["estimator"]}) > 1
    assert not hasattr(selector, "support_")


@pytest.mark.parametrize(
    "selector", [GeneticSelector(), CorrelationSelector(), MagnitudeSelector()]
)
def test_grid_search_tunes_the_size(planted, selector):
    pipeline = make_pipeline(selector, LogisticRegression())
    name = f"{pipeline.steps[0][0]}__max_features"
    assert GridSearchCV(pipeline, {name: [1, 2]}).fit(*planted()).best_params_ == {name: 2}


def test_groups_are_routed_to_the_selector(planted):
    X, y = planted()
    pipeline = make_pipeline(GeneticSelector(cv=GroupKFold(3)), LogisticRegression())
    routed = {"groups": np.arange(150) // 5}
    with config_context(enable_metadata_routing=True):
        assert cross_val_score(pipeline, X, y, cv=GroupKFold(5), params=routed).min() > 0.8


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_text_column_is_one_feature_and_a_new_level_is_no_crash(frame):
    rng = np.random.default_rng(0)
    city = rng.choice(list("abcde"), 150)
    X = frame({"noise": rng.normal(size=150), "city": city.tolist()})
    y = np.where(np.isin(city, ["b", "d"]), "yes", "no")
    library = frame.__module__.split(".")[0]
    selector = GeneticSelector(refit=True).set_output(transform=library).fit(X, y)
    new = frame({"noise": [0.0, 0.0, 0.0], "city": ["b", "a", "f"]})
    assert list(selector.transform(new).columns) == ["city"]
    assert selector.predict(new).tolist()[:2] == ["yes", "no"]
    np.testing.assert_allclose(selector.predict_proba(new).sum(axis=1), 1)


def test_a_pickled_selector_works_in_a_process_with_only_a_cpu(planted):
    X, y = planted()
    selector = GeneticSelector(refit=True).fit(X, y)
    script = (
        "import os, pickle, sys; os.environ['JAX_PLATFORMS'] = 'cpu'; "
        "selector, X = pickle.load(sys.stdin.buffer); "
        "print(selector.predict(X).tolist(), selector.transform(X).shape)"
    )
    sent = pickle.dumps((selector, X))
    done = subprocess.run([sys.executable, "-c", script], input=sent, capture_output=True)
    assert done.stdout.decode().strip() == f"{selector.predict(X).tolist()} (150, 2)"
    assert b"jaxlib._jax" not in sent
    assert not hasattr(clone(selector), "result_")


def test_using_jaxga_changes_no_global_setting():
    script = """
import os, jax, numpy as np, sklearn, pandas, sklearn.feature_selection
def state():
    return dict(os.environ), dict(jax.config.values), np.geterr(), sklearn.get_config(), repr(
        np.random.get_state())
import flax.linen, optax
before = state()
import jaxga
X = np.random.default_rng(0).normal(size=(40, 2))
jaxga.GeneticSelector(epochs=2).fit(X, X[:, 0] > 0)
assert state() == before
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_categories_reach_the_next_step_of_a_pipeline():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"ward": pd.Categorical(rng.choice([*"abc"], 90)), "x": rng.normal(size=90)})
    steps = GeneticSelector("linear"), HistGradientBoostingClassifier(max_iter=10)
    assert make_pipeline(*steps).fit(X, X.ward == "b").score(X, X.ward == "b") == 1
