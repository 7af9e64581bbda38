"""Named columns on the same folds, what is added to kept columns, and a few sites as groups."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_score
from typer.testing import CliRunner

from jaxga import GeneticSelector, JaxgaError, assess
from jaxga.cli.app import app

SHORT = {"population": 8, "generations": 2}


def study(seed=0, rows=240, sites=3, own=1.0):
    """The target follows the site and one marker. Three more markers only differ between sites."""
    rng = np.random.default_rng(seed)
    site = rng.integers(sites, size=rows)
    X = pd.DataFrame(rng.normal(size=(rows, 5)), columns=["marker", "noise", "a", "b", "c"])
    X[["a", "b", "c"]] += 2 * site[:, None]
    y = site + own * X.marker + 0.5 * rng.normal(size=rows)
    return X.assign(site=[f"site {n}" for n in site]), y


@pytest.mark.slow
def test_baselines_score_as_in_scikit_learn_and_the_kept_columns_come_first():
    (X, y), folds = study(), KFold(4, shuffle=True, random_state=0)
    selector = GeneticSelector("linear", keep=["site"], scoring="mae", **SHORT)
    named = [["marker"], ["site"], ["site", 0]]
    found = assess(selector, X, y, outer_folds=folds, baselines=named)
    assert found.result.selected == ["marker", "site"]
    kept, _, same = found.baselines
    assert [each.columns for each in found.baselines] == [["site"], ["marker"], ["marker", "site"]]
    for each in found.baselines:
        columns, metric = pd.get_dummies(X[each.columns]), "neg_mean_absolute_error"
        expected = cross_val_score(LinearRegression(), columns, y, cv=folds, scoring=metric).mean()
        assert each.score == pytest.approx(expected, abs=0.01)
        assert each.gain == pytest.approx(found.selected - each.score)
    assert 0 < kept.gain_low < kept.gain < kept.gain_high
    assert same.gain_low <= 0 <= same.gain_high
    assert "The kept columns alone (site)" in str(found)


@pytest.mark.slow
def test_markers_that_only_carry_a_kept_column_are_seldom_selected():
    selector = GeneticSelector(keep=["site"], **SHORT)
    selected = [selector.fit(*study(seed, own=0)).result_.selected for seed in range(10)]
    assert selected.count(["site"]) >= 9


@pytest.mark.slow
def test_a_dropped_column_can_be_a_baseline(tmp_path):
    X, y = study()
    X.assign(target=y).to_csv(path := tmp_path / "study.csv", index=False)
    options = "--model linear --holdout 0.3 --pop 8 --gens 2 --drop marker --baseline Marker,site"
    done = CliRunner().invoke(app, ["evolve", str(path), "--json", *options.split()])
    found = json.loads(done.stdout)
    (baseline,) = found["held_out"]["baselines"]
    assert "marker" not in found["features"]
    assert baseline["columns"] == ["marker", "site"]
    assert baseline["gain_high"] < 0


@pytest.mark.parametrize(
    ("baselines", "cause"),
    [(["marker"], "lists of columns"), ([[]], "lists of columns"), ([["markr"]], "mean 'marker'")],
)
def test_a_bad_baseline_is_named(baselines, cause):
    with pytest.raises(JaxgaError, match=cause):
        assess(GeneticSelector(), *study(), baselines=baselines)


def test_two_sites_are_too_few_and_no_class_is_blamed():
    X, y = study(sites=2)
    with pytest.raises(JaxgaError, match=r"only 2 groups.* need 3.*--keep"):
        assess(GeneticSelector(), X.drop(columns="site"), y > 1, groups=X.site)


@pytest.mark.slow
def test_three_sites_can_show_a_signal():
    X, _ = study()
    selector = GeneticSelector("linear", **SHORT)
    found = assess(selector, X[["marker", "noise"]], X.marker + 0.3 * X.noise > 0, groups=X.site)
    assert found.has_signal
    assert found.selected_low > 0.7
