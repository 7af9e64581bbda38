"""The effects of models whose formula is known."""

from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC

from jaxga.core.effects import MOST_COLUMNS, effects_of
from jaxga.core.predictor import Predictor
from jaxga.models.estimators import FittedEstimator
from jaxga.resampling.encoding import fit_encoder
from jaxga.tables.convert import to_dataset
from jaxga.tables.schema import columns_of


class Formula:
    """A model of the unscaled inputs."""

    def __init__(self, function):
        self.function = function

    def outputs(self, rows, needs):
        return np.atleast_2d(self.function(*rows.T))[None]


def effects(X, model, classes=0, given=False, **traits):
    rows = np.arange(len(X))
    dataset = to_dataset(X, rows % classes if classes else rows / 7)
    dataset = replace(dataset, source=X if given else None)
    encoder = fit_encoder(dataset, rows, scale=False, gaps=True)
    model = Formula(model) if callable(model) else FittedEstimator(model, dataset.classes)
    columns = tuple(columns_of(dataset))
    predictor = Predictor(dataset.names, columns, dataset.classes, encoder, model, given, **traits)
    return effects_of(predictor, dataset, dataset.names, np.random.default_rng(0))


def normal(columns, rows=800):
    return np.random.default_rng(1).normal(size=(rows, columns))


def logits(value):
    return np.array([0 * value, value])


def paired(found):
    return [[column.name for column in pair.columns] for pair in found.pairs]


@pytest.fixture
def evolution(evolution):
    """Without the other figures, which take time to draw."""
    bare = dict.fromkeys(("held_out", "predictions", "permutation", "stability"))
    return replace(evolution, history=[], subsets=evolution.subsets[:1], **bare)


def texts(path):
    return [each.text for each in ElementTree.parse(path).iterfind(".//{*}text")]


def test_an_additive_model_gives_its_own_curves_and_no_pair():
    found = effects(normal(3), lambda a, b, c: np.sin(a) + 3 * b**2)
    assert [each.column.name for each in found.columns] == ["x1", "x0", "x2"]
    for effect, curve in zip(
        found.columns, [lambda b: 3 * b**2, np.sin, np.zeros_like], strict=True
    ):
        true = curve(effect.points)
        np.testing.assert_allclose(effect.change[0], true - true @ effect.shares, atol=1e-9)
    assert paired(found) == []


def test_near_copies_are_not_judged_where_no_row_lies():
    """Partial dependence would give each column a parabola 100 times as steep."""
    X = normal(1) + 0.01 * normal(3)[:, 1:]
    found = effects(X, lambda a, b: a + b + 100 * (a - b) ** 2)
    for effect in found.columns:
        inner = slice(2, -2)
        assert np.polyfit(effect.points[inner], effect.change[0, inner], 2)[0] == pytest.approx(
            0, abs=1
        )
    assert paired(found) == []


def test_a_product_is_found_among_many_stronger_columns():
    found = effects(normal(14), lambda *x: sum(x[:12]) + 2 * x[12] * x[13])
    assert paired(found) == [["x12", "x13"]]
    (pair,) = found.pairs
    offsets = pair.prediction[0] - 2 * np.outer(*pair.points)
    assert np.nanstd(offsets) < 1e-9


def test_exclusive_or_is_a_pair_and_a_rare_sum_of_logits_is_not():
    signs = np.sign(normal(3))
    assert paired(effects(signs, lambda a, b, c: logits(4 * a * c + b), 2)) == [["x0", "x2"]]
    assert paired(effects(normal(2), lambda a, b: logits(8 * (a + b - 2.4)), 2)) == []


def test_levels_dates_and_empty_cells_keep_their_own_terms(write, evolution):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "dose $a$": np.where(np.arange(300) < 30, np.nan, rng.integers(1000, 4001, 300)),
            "温度<b>": rng.choice(["</text>", "عالي\x01"], 300),
            "day": pd.to_datetime("2021-03-01") + pd.to_timedelta(rng.integers(4, size=300), "D"),
        }
    )
    found = effects(X, lambda empty, dose, level, years: 9 * empty + 2 * level + 365.2425 * years)
    report = write(replace(evolution, effects=found))
    table = pd.read_csv(report.folder / "effects.csv").set_index(["feature", "value"]).change
    assert table["dose $a$"]["(empty)"] == pytest.approx(9 * 0.9)
    assert table["温度<b>"]["عالي\x01"] - table["温度<b>"]["</text>"] == pytest.approx(2)
    assert table["day"]["2021-03-04"] - table["day"]["2021-03-01"] == pytest.approx(3)
    shown = texts(report.folder / "figure-effects.svg")
    assert {*X, "</text>", "عالي\ufffd", "(empty)", "2000", "2021-03-01"} <= {*shown}


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_an_estimator_that_takes_the_frame_itself(kind):
    rng = np.random.default_rng(0)
    cells = {"site": rng.choice([*"abc"], 90).tolist(), "dose": rng.integers(5, size=90)}
    y = 2 * cells["dose"] + 7 * np.equal(cells["site"], "b")
    coding = make_column_transformer(
        (OneHotEncoder(sparse_output=False), ["site"]), remainder="passthrough"
    )
    model = make_pipeline(coding, LinearRegression()).fit(kind(cells), y)
    site, dose = effects(kind(cells), model, given=True).columns
    assert site.column.levels[int(site.points[-1])] == "b"
    np.testing.assert_allclose(np.diff(site.change[0]), [0, 7], atol=1e-9)
    np.testing.assert_allclose(np.diff(dose.change[0]), 2)


def test_a_model_without_probabilities_gives_decision_values(write, evolution):
    X = normal(2, 90)
    model = LinearSVC().fit(X, np.digitize(X[:, 0], [-0.5, 0.5]))
    found = effects(X, model, 3, given=True, gives_probabilities=False)
    strongest = found.columns[0]
    slopes = np.polyfit(strongest.points, strongest.change.T, 1)[0]
    np.testing.assert_allclose(slopes, model.coef_[:, 0] - model.coef_[:, 0].mean())
    shown = texts(write(replace(evolution, effects=found)).folder / "figure-effects.svg")
    assert shown[:4] == ["Change in the decision value of each class", "0", "1", "2"]


def test_hundreds_of_columns_are_cut_and_the_page_says_so(write, evolution):
    found = effects(normal(200, 60), lambda *x: sum(x) + 20 * x[0] * x[1])
    names = [f"x{number}" for number in range(200)]
    report = write(replace(evolution, effects=found, selected=evolution.selected + names[3:]))
    assert f"These are {MOST_COLUMNS} of the 200 selected columns" in report.page.text
    assert {"x0", "x1"} <= {*texts(report.folder / "figure-pairs.svg")}
    assert (report.folder / "report.html").stat().st_size < 400_000


def test_a_model_that_diverged_has_no_effects():
    assert effects(normal(2), lambda a, b: a * np.nan).columns == []


def test_a_constant_model_and_a_constant_column(write, evolution):
    found = effects(normal(2) * [[1, 0]], lambda a, b: 0 * a)
    assert [effect.column.name for effect in found.columns] == ["x0"]
    assert "x0" in texts(write(replace(evolution, effects=found)).folder / "figure-effects.svg")
