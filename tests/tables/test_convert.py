"""Arrays and frames become the same Dataset as a file does."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

from jaxga.errors import JaxgaError
from jaxga.tables import convert
from jaxga.tables.convert import to_dataset
from jaxga.tables.read import read_table
from jaxga.tables.roles import assign_roles
from jaxga.tables.schema import columns_of

X = np.arange(24.0).reshape(12, 2)
Y = np.arange(12) % 2
MIXED = {
    "whole": [1, None, 3] * 4,
    "flag": [True, False, None] * 4,
    "text": ["b", None, "a"] * 4,
    "kind": ["y", "x", "x"] * 4,
    "flat": [0.5] * 12,
}


def recode(X, data):
    return convert.recode(X, data.names, columns_of(data))


def test_array():
    data = to_dataset(X.astype(np.float32), np.array([" b", "a"])[Y], sample_weight=Y)
    assert (data.names, data.levels, data.classes) == (("x0", "x1"), (None, None), ("a", " b"))
    assert data.values.dtype == data.weights.dtype == np.float64
    assert data.values.flags.c_contiguous
    np.testing.assert_array_equal(data.values, X.T)
    np.testing.assert_array_equal(recode(X[:1], data), X[:1].T)


@pytest.mark.parametrize(
    "labels",
    [
        (False, True),
        ("2", "10"),
        (-1, 7),
        (1.0, 2.0),
        ("Yes", "yes"),
        ("01", "1"),
        ("NA", "null"),
        (2**62, 2**62 + 1),
    ],
)
def test_classes_are_the_callers_values(labels):
    assert repr(to_dataset(X, [labels[code] for code in Y]).classes) == repr(labels)


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(MIXED),
        pd.DataFrame(MIXED).convert_dtypes().astype({"kind": "category"}),
        pd.DataFrame(MIXED).convert_dtypes(dtype_backend="pyarrow"),
        pl.DataFrame(MIXED).cast({"kind": pl.Categorical}),
    ],
)
def test_frames(frame):
    data = to_dataset(frame, Y)
    assert data.levels == (None, None, ("a", "b"), ("x", "y"), None)
    expected = [[1, np.nan, 3], [1, 0, np.nan], [1, np.nan, 0], [1, 0, 0], [0.5] * 3]
    np.testing.assert_array_equal(data.values[:, :3], expected)
    np.testing.assert_array_equal(recode(frame, data), data.values)


def test_recode_matches_names_and_blanks_an_unseen_level():
    data = to_dataset(pd.DataFrame({"n": range(12), "text": ["a", "b"] * 6}), Y)
    new = pd.DataFrame({"text": ["B ", "c"], "n": [5, 6]})
    np.testing.assert_array_equal(recode(new, data), [[5, 6], [1, np.nan]])
    with pytest.raises(JaxgaError, match="no column 'n'"):
        recode(new[["text"]], data)
    with pytest.raises(JaxgaError, match="3 columns"):
        recode(np.zeros((2, 3)), data)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": X[:, 0]}, "2-D"),
        ({"X": pl.DataFrame(X).lazy()}, r"lazy.*X.collect\(\)"),
        ({"X": csr_array(X)}, "sparse"),
        ({"X": X[:3], "y": Y[:3]}, "3 samples"),
        ({"X": np.where(X == 7, np.inf, X)}, "Row 3, column 'x1' is infinite"),
        ({"y": Y[:5]}, "y has shape"),
        ({"y": np.where(Y, np.nan, 1)}, "needs a target"),
        ({"groups": [None] * 12}, "needs a group"),
        ({"sample_weight": -Y}, "negative"),
        ({"sample_weight": 0 * Y}, "zero"),
        ({"task": "ranking"}, "'classification' or 'regression'"),
    ],
)
def test_errors(arguments, message):
    with pytest.raises(JaxgaError, match=message):
        to_dataset(**{"X": X, "y": Y} | arguments)


def test_groups_none_says_that_rows_are_independent():
    data = to_dataset(X, Y, groups="none")
    assert (data.independent, data.groups, to_dataset(X, Y).independent) == (True, None, False)


def test_a_frame_keeps_its_levels_apart():
    words, codes = ["yes"] * 11 + ["Yes"], pd.Categorical(["?", "1", "01"] * 4)
    data = to_dataset(pd.DataFrame({"a": words, "b": codes}), Y, groups=["1.1", "1.10", "NA"] * 4)
    assert data.levels == (("Yes", "yes"), ("01", "1", "?"))
    assert data.groups[:3].tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("mark", "dtype"),
    [("x", None), ("x", "category"), (1, None), (1, "float32"), (1, "Int64"), (True, "boolean")],
)
def test_a_tick_column_has_two_values(mark, dtype):
    frame = pd.DataFrame({"tick": pd.Series([None, mark] * 6, dtype=dtype)})
    data = to_dataset(frame, Y)
    assert data.values.tolist() == [Y.tolist()]
    assert frame["tick"].isna().sum() == 6
    assert [recode(frame[row : row + 1], data).item() for row in (0, 1)] == [0, 1]


def test_a_frames_other_cells_settle_its_decimal_mark():
    frame = pd.DataFrame({"a": ["1,500", "2,250"] * 6, "b": ["1,5", "2"] * 6})
    assert to_dataset(frame, Y).values[:, :2].tolist() == [[1.5, 2.25], [1.5, 2]]
    with pytest.raises(JaxgaError, match=r"Row 0, column 'a': '1,500'.*decimal mark"):
        to_dataset(frame[["a"]], Y)


DAYS = pd.date_range("2024-01-01", periods=12)


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"day": DAYS.tz_localize("UTC")}),
        pd.DataFrame({"day": DAYS.date}),
        pd.DataFrame({"day": DAYS.to_period("D")}),
        pl.DataFrame({"day": DAYS.date.tolist()}),
    ],
)
def test_dates_become_seconds(frame):
    data = to_dataset(frame, Y)
    assert data.values[0, :2].tolist() == [1_704_067_200, 1_704_153_600]
    np.testing.assert_array_equal(recode(frame[3:5], data), data.values[:, 3:5])


@pytest.mark.parametrize(
    ("sizes", "classes"),
    [
        ([40, 80, 60, 45, 30, 12, 10, 8, 2, 1, 2, 1, 1], None),
        ([1, 3, 10, 30, 60, 50], None),
        ([4] * 20, 20),
        ([30] * 9 + [2], 10),
        ([200, 3], 2),
    ],
)
def test_counts_are_a_quantity_and_classes_are_not(sizes, classes):
    y = np.repeat(np.arange(len(sizes)), sizes)
    assert to_dataset(y[:, None], y).classes == (classes and tuple(range(classes)))
    assert len(to_dataset(y[:, None], y, task="classification").classes) == len(sizes)


@settings(max_examples=15, derandomize=True, deadline=None, database=None)
@given(seed=st.integers(0, 2**32), target=st.sampled_from(["word", "whole", "flag", "real"]))
def test_both_routes_give_one_dataset(tmp_path_factory, seed, target):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "real": 1.7e9 + rng.normal(size=40),
            "holes": np.where(rng.random(40) < 0.2, np.nan, rng.random(40)),
            "whole": rng.choice([2, 10, -1], 40),
            "flag": rng.random(40) < 0.5,
            "word": rng.choice(["red", "blue", "none"], 40),
            "mass": [f"{number} kg" for number in rng.integers(99, size=40)],
            "comma": rng.choice(["1,5", "2,25", "1.000,5", "?"], 40),
            "region": rng.choice(["EU", "NA", "?"], 40),
            "tick": rng.choice(["x", None], 40),
            "subject": rng.choice(["s1", "s2", "s10"], 40),
        }
    )
    path = tmp_path_factory.mktemp("routes") / "table.csv"
    frame.to_csv(path, index=False)
    filed = assign_roles(read_table(path), target=target).dataset
    features = frame.drop(columns=[target, "subject"])
    direct = to_dataset(features, frame[target], groups=frame["subject"])
    np.testing.assert_equal(
        vars(filed) | {"lines": None, "positions": None, "guessed_groups": False}, vars(direct)
    )
    assert direct.levels[-4:] == (None, None, ("EU", "NA"), ("", "x"))
