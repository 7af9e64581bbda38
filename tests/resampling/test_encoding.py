from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from jaxga.resampling.folds import make_view
from jaxga.subsets import subsets_of
from jaxga.tables.convert import to_dataset
from jaxga.tables.synthetic import FEATURES, synthetic_table

TRAIN, TEST = np.arange(40), np.arange(40, 60)
Y = np.arange(60) % 2


def test_imputes_and_scales_as_scikit_learn_does_from_the_training_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(5, 3, size=(60, 4))
    X[:, 1] += 1.7e9
    X[rng.random(X.shape) < 0.1] = np.nan
    X[:, 2] = 0.1
    X[TEST, 3] += 4
    expected = make_pipeline(SimpleImputer(), StandardScaler()).fit(X[TRAIN]).transform(X)
    view = make_view(to_dataset(X, Y), TRAIN, TEST)
    np.testing.assert_allclose(view.x[:-1].T, expected, atol=1e-5)


def test_a_wild_cell_is_fenced_in_on_either_side_of_the_split():
    X = np.linspace(-1, 1, 60)[np.random.default_rng(0).permutation(60), None]
    X[[3, 50], 0] = 1e9, -1e9
    x = make_view(to_dataset(X, Y), TRAIN, TEST).x[0]
    assert -6 < x[50] < -3 < 3 < x[3] < 6
    assert np.delete(x, [3, 50]).std() > 0.7


def test_a_text_column_is_one_feature_with_the_levels_of_the_training_rows():
    colour = ["red", "green", "blue", None] * 10 + ["violet"] * 20
    view = make_view(to_dataset(pd.DataFrame({"colour": colour, "n": range(60)}), Y), TRAIN, TEST)
    assert view.encoder.inputs_of(subsets_of([[0], [1]])).tolist() == [[0, 1, 2], [3, -1, -1]]
    np.testing.assert_allclose(view.x[:3, 0], np.array([0, 0, 1]) - 1 / 3, atol=1e-6)
    np.testing.assert_array_equal(view.x[:3, 3], 0)


def test_the_synthetic_table_has_the_papers_shape_and_matches_its_file():
    table = synthetic_table()
    assert table.groupby("subject").label.value_counts().tolist() == [10] * 62
    assert table[list(FEATURES)].corrwith(table.label == "calm").abs().max() < 0.1
    saved = pd.read_csv(Path(__file__).parents[2] / "data" / "synthetic.csv")
    pd.testing.assert_frame_equal(saved, table)
