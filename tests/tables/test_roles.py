"""What each column is taken for."""

import numpy as np
import pandas as pd
import pytest

from jaxga.errors import JaxgaError
from jaxga.tables.names import find_column
from jaxga.tables.read import Table
from jaxga.tables.roles import assign_roles

ROWS = 60
SUBJECT = np.repeat(np.arange(20), 3)
LABEL = np.random.default_rng(1).permutation(np.arange(20) % 2)[SUBJECT]


def table(columns=(), rows=slice(None)):
    rng = np.random.default_rng(0)
    plain = {"size": rng.normal(size=ROWS), "colour": rng.choice(["red", "none"], ROWS)}
    frame = pd.DataFrame({**plain, "class": LABEL, **dict(columns)}, index=range(2, ROWS + 2))
    return Table(frame.iloc[rows], ("A note.",))


def but(values, row, value):
    return [value if at == row else old for at, old in enumerate(values)]


def test_summary():
    roles = assign_roles(table({"class": but(LABEL, 0, "?"), "flat": 1}))
    assert roles.summary == (
        "Rows: 59; dropped 1 row without a target, since '?' means missing.",
        f"Target: 'class', 2 classes: '0' ({sum(LABEL[1:] == 0)}), '1' ({sum(LABEL[1:])}).",
        "Features: 1 numeric, 1 text ('colour').",
        "Left out: 'flat' (constant).",
        "A note.",
    )
    np.testing.assert_array_equal(roles.frame["size"], roles.dataset.values[0])


def test_a_wide_table_has_a_short_summary():
    roles = assign_roles(table({f"flat{i}": 0 for i in range(500)}))
    assert len("".join(roles.summary)) < 300


def test_target_is_the_last_column_only_if_it_holds_labels():
    frame = table().frame.rename(columns={"class": "outcome"})
    assert assign_roles(Table(frame)).target == "outcome"
    with pytest.raises(JaxgaError, match=r"--target.*'outcome'"):
        assign_roles(Table(frame[["outcome", "colour", "size"]]))


def test_task():
    assert assign_roles(table(), target="size").dataset.classes is None
    assert assign_roles(table(), task="regression").dataset.target.dtype == np.float64
    halves = table({"class": LABEL / 2})
    assert assign_roles(halves, task="classification").dataset.classes == (0, 0.5)


def test_case_and_spaces_do_not_split_labels():
    data = assign_roles(table({"class": ["No", "yes", "no ", "No", " YES.", "yes"] * 10})).dataset
    assert data.classes == ("No", "yes")
    assert data.target[:6].tolist() == [0, 1, 0, 0, 1, 1]


def test_what_is_no_feature():
    shuffled = np.random.default_rng(0).permutation(ROWS)
    out = {
        "n": np.arange(1, ROWS + 1),
        "PassengerId": shuffled * 7,
        "name": [f"item {i}" for i in shuffled],
        "day": ["01/02/2024", "03/02/2024"] * 30,
        "blank": np.nan,
    }
    kept = {"stamp": 1.7e9 + np.arange(ROWS), "price": shuffled * 7, "doors": ["2", "5more"] * 30}
    data = assign_roles(table(out | kept)).dataset
    assert data.names == ("size", "colour", *kept)
    np.testing.assert_array_equal(data.values[2], kept["stamp"])


@pytest.mark.parametrize("name", ["subject#", "Patient ID", "participant_no", "SubjectId"])
def test_groups_by_name(name):
    roles = assign_roles(table({name: SUBJECT + 100, "patient_age": SUBJECT}))
    assert roles.groups == name
    assert roles.dataset.names == ("size", "colour", "patient_age")
    np.testing.assert_array_equal(roles.dataset.groups, SUBJECT)


def test_groups_none_says_that_rows_are_independent():
    given = table({"subject": SUBJECT})
    assert not assign_roles(given).dataset.independent
    data = assign_roles(given, groups="none").dataset
    assert (data.independent, data.groups, data.names[-1]) == (True, None, "subject")


@pytest.mark.parametrize(
    "rising",
    [
        [-np.inf, 2.5, np.inf],
        [2**62, 2**62 + 1, 2**62 + 2],
        ["9", "10", "junk"],
        ["31/12/2023", "02/01/2024", "01/02/2024"],
        ["01/02/2024", "02/03/2024", "04/03/2025"],
        list(pd.date_range("2024-01-01", periods=3, tz="UTC")),
        [[1], {}, "~"],
    ],
)
def test_a_dropped_column_is_set_aside_in_order(rising):
    given, test = table({"note": rising[::-1] * 20}), table(rows=slice(2))
    numbers = assign_roles(given, drop=["note"], test=test).dataset.set_aside["note"]
    assert np.isfinite(numbers[:ROWS]).all()
    assert np.unique(numbers[:ROWS], return_inverse=True)[1].tolist() == [2, 1, 0] * 20
    assert np.isnan(numbers[ROWS:]).tolist() == [True, True]


def test_identifiers_and_dates_are_set_aside():
    days = but(["2024-01-02", "2024-01-01"] * 30, 2, None)
    given = table({"name": [f"n{i}" for i in range(ROWS)], "day": days, "flat": 1})
    aside = assign_roles(given).dataset.set_aside
    assert (set(aside), len(set(aside["name"]))) == ({"name", "day"}, ROWS)
    np.testing.assert_array_equal(aside["day"][:4] - aside["day"][1], [86_400, 0, np.nan, 0])


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        (table({"size": but(range(ROWS), 5, "oops")}), {}, "Row 7, column 'size': 'oops'"),
        (table({"size": but(LABEL, 5, "oops")}), {}, "Row 7, column 'size': 'oops'"),
        (table({"size": but(LABEL, 5, np.inf)}), {}, "Row 7, column 'size' is infinite"),
        (table({"class": but(LABEL, 5, np.inf)}), {}, "Row 7, column 'class' is infinite"),
        (table({"subject": but(SUBJECT, 5, None)}), {}, "Row 7.*needs a group"),
        (table({"subject": SUBJECT, "patient": SUBJECT}), {}, "Which of"),
        (table({"class": "a"}), {}, "one class"),
        (table(rows=slice(4)), {}, "4 rows"),
        (table(), {"target": "clas"}, "Did you mean 'class'"),
        (table(), {"drop": ["size", "colour"]}, "No feature"),
        (table(), {"target": "class", "drop": ["Class"]}, "both --target and --drop"),
        (table(), {"groups": "size", "order_by": "size"}, "both --order-by and --groups"),
        (table(), {"target": "colour", "task": "regression"}, "not a number"),
        (table({"t": ["01/02/2024", "02/01/2024"] * 30}), {"order_by": "t"}, "day or the month"),
        (table({"t": ["2024-01-02", "soon"] * 30}), {"order_by": "t"}, "Row 3.*'soon'"),
        (table(), {"test": table({"class": 2})}, "--test: Row 2.*'2' is not among"),
        (table(), {"test": table({"size": "big"})}, "--test: Row 2.*not a number"),
        (table({"age": SUBJECT % 3}), {"test": table()}, "--test: there is no column 'age'"),
        (table({"subject": SUBJECT}), {"test": table({"subject": 19})}, "Both tables.*'19'"),
    ],
)
def test_errors(given, options, message):
    with pytest.raises(JaxgaError, match=message) as error:
        assign_roles(given, **options)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    "times",
    [
        [2.5, 10, 11],
        ["2023-12-31", "2024-01-02", "2024-02-01"],
        ["31/12/2023", "02/01/2024", "01/02/2024"],
        ["12/31/23 9:00", "1/2/24 9:00", "2/1/24 9:00"],
        ["01.12.2023", "02.01.2024", "01.02.2024"],
        ["31 Dec 2023", "2 Jan 2024", "February 1, 2024"],
        ["2024-01-01T12:00+05:30", "2024-01-01T08:00Z", "2024-01-01T07:00-0200"],
        ["9:30", "10:00", "1:00 PM"],
        ["09.30.00", "10.00.00", "18.00.00"],
        list(pd.date_range("2024-01-01", periods=3, tz="UTC")),
    ],
)
def test_order_by(times):
    data = assign_roles(table({"when": times[::-1] * 20}), order_by="when").dataset
    assert data.order.tolist() == [2, 1, 0] * 20
    assert "when" not in data.names


def test_test_rows_are_matched_by_name_and_decide_nothing():
    train = table({"flat": 0, "subject": SUBJECT})
    frame = table({"flat": SUBJECT, "subject": 99, "colour": "blue", "more": 1}, slice(5)).frame
    test = Table(frame.iloc[:, ::-1].rename(columns=str.upper))
    alone, roles = assign_roles(train).dataset, assign_roles(train, test=test)
    data = roles.dataset
    assert (data.names, data.levels, data.test_rows) == (alone.names, alone.levels, 5)
    np.testing.assert_array_equal(data.values[:, ROWS:], [frame["size"], [np.nan] * 5])
    np.testing.assert_array_equal(data.target, roles.frame["class"])
    assert data.groups[ROWS:].tolist() == [20] * 5


def test_find_column():
    assert find_column(["Age", "age", "Sex"], "age", "--keep") == 1
    assert find_column(["Age", "age", "Sex"], " SEX ", "--keep") == 2
    with pytest.raises(JaxgaError, match=r"--keep.*exactly"):
        find_column(["Age", "age"], "AGE", "--keep")
