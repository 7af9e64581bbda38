"""What a look at the rows finds, and what it must leave alone."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import datasets
from sklearn.model_selection import KFold, TimeSeriesSplit

from jaxga import JaxgaError
from jaxga.resampling.dependence.remedy import with_dependence
from jaxga.resampling.outliers import without_wild_targets
from jaxga.resampling.resampler import own_splits
from jaxga.resampling.separation import possible_leaks
from jaxga.tables.convert import to_dataset

SEEDS = st.integers(0, 3)
"""Few, since any test of chance errs now and then. benchmarks/calibration.py measures how often."""


def look(X, y, keep=(), **more):
    return with_dependence(to_dataset(X, y, **more), keep)


def split_share(found, truth):
    """The share of the true units that the found groups split."""
    return (pd.Series(found.groups).groupby(truth).nunique() > 1).mean()


def subjects(rng, count=40, each=5, columns=8, error=0.2):
    subject = np.arange(count * each) // each
    X = rng.normal(size=(count, columns))[subject] + error * rng.normal(
        size=(len(subject), columns)
    )
    return pd.DataFrame(X).add_prefix("x"), rng.permutation(count)[subject] % 2, subject


@given(
    SEEDS,
    st.sampled_from(["none", "label", "target", "column", "both"]),
    st.sampled_from([0, 1, 3]),
)
def test_a_clean_table_is_left_alone_however_it_is_sorted(seed, key, common):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(200, 12)) + common * rng.normal(size=(200, 1))
    X[:, 3], X[:, 4], X[:, 5] = np.exp(X[:, 3]), (4 * X[:, 4]).round(), X[:, 5] > 0
    y = X[:, 0] + X[:, 1] + rng.normal(size=200)
    y = y if key == "target" else y > 0
    column = X[:, rng.integers(6)]
    order = np.lexsort(
        {"none": [np.arange(200)], "column": [column], "both": [column, y]}.get(key, [y])
    )
    assert look(X[order], y[order]).findings == ()


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits", "diabetes"])
def test_scikit_learns_tables_are_left_alone(name):
    assert look(*getattr(datasets, f"load_{name}")(return_X_y=True)).findings == ()


@given(SEEDS, st.integers(2, 9), st.sampled_from([0.0, 0.8]))
def test_chance_repeats_among_few_levels_are_no_copies(seed, columns, together):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(400, columns)) + together * rng.normal(size=(400, 1)) > 0.3
    assert look(X * 1.0, X[:, 0] ^ (rng.random(400) < 0.2)).findings == ()


def test_classes_that_form_tight_clusters_are_no_replicates():
    X, y = datasets.make_blobs(160, 10, centers=20, random_state=0)
    assert look(X, y).findings == ()


@given(SEEDS, st.sampled_from([0, 1, 2]))
def test_copies_stay_together(seed, kind):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(120, 6)) if kind else rng.integers(3, size=(120, 9)) * 1.0
    y = np.arange(120) < 30
    rows = rng.permutation(
        np.r_[np.arange(120), rng.integers(30, size=60) if kind == 2 else np.arange(120)]
    )
    found = look(X[rows], y[rows])
    assert split_share(found, rows) == 0
    assert found.groups.max() >= 110
    assert "copies" in found.findings[0]


@given(
    SEEDS, st.sampled_from(["numbers", "text", "blank", "relabelled", "regression"]), st.booleans()
)
def test_an_id_of_repeated_measures_groups_the_rows_and_is_no_feature(seed, kind, shuffled):
    rng = np.random.default_rng(seed)
    X, y, subject = subjects(rng, error=0.7)
    X["cage"] = [f"c{number}" for number in subject] if kind == "text" else subject + 500.0
    if kind == "blank":
        X.loc[7, "cage"] = np.nan
    y[12] ^= kind == "relabelled"
    y = rng.normal(size=40)[subject] + 0.2 * rng.normal(size=200) if kind == "regression" else y
    rows = rng.permutation(200) if shuffled else np.arange(200)
    found = look(X.iloc[rows], y[rows])
    assert split_share(found, subject[rows]) <= 0.025 * (kind == "blank")
    assert (found.groups.max(), "cage" in found.names) == (39, False)
    assert "cage" in look(X, y, keep=["cage"]).names


def test_a_column_that_was_dropped_still_groups_the_rows():
    X, y, subject = subjects(rng := np.random.default_rng(0), error=1.2)
    rows = rng.permutation(200)
    found = with_dependence(
        replace(to_dataset(X.iloc[rows], y[rows]), set_aside={"cage": subject[rows] * 1.0})
    )
    assert split_share(found, subject[rows]) == 0


def test_a_column_that_only_fixes_the_target_is_asked_about():
    X, y, subject = subjects(np.random.default_rng(0), error=100)
    X["cage"] = [f"c{number}" for number in subject]
    with pytest.raises(JaxgaError, match=r"'cage'.*--groups"):
        look(X, y)
    assert look(X, y, groups="none").groups is None
    assert look(X.rename(columns={"cage": "cage_id"}), y).groups.max() == 39


@given(SEEDS, st.sampled_from([2, 5, 10]), st.booleans())
def test_replicates_without_an_id_stay_together(seed, each, singletons):
    rng = np.random.default_rng(seed)
    X, y, subject = subjects(rng, 200 // each, each, 12)
    rows = rng.permutation(200)
    found = look(X.iloc[rows], y[rows], groups=np.arange(200) if singletons else None)
    assert split_share(found, subject[rows]) <= 0.1
    assert found.groups.max() > 0.7 * subject.max()


def test_replicates_are_found_in_a_tall_table():
    X, y, subject = subjects(rng := np.random.default_rng(0), 4000, 3, 20, 0.1)
    rows = rng.permutation(len(y))
    assert split_share(look(X.iloc[rows], y[rows]), subject[rows]) < 0.02


@given(SEEDS, st.booleans())
def test_runs_of_loose_replicates_are_not_tested_on_their_neighbours(seed, by_label):
    X, y, subject = subjects(np.random.default_rng(seed), 60, 4, 10, error=0.9)
    rows = np.argsort(y, kind="stable") if by_label else np.arange(240)
    found = look(X.iloc[rows], y[rows])
    assert found.order is not None or split_share(found, subject[rows]) < 0.2
    assert found.other_splits.by == "plain folds"


@given(SEEDS, st.sampled_from([2, 8]), st.booleans())
def test_drift_makes_splits_look_forward(seed, drifting, shuffled):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(250, 8)), rng.normal(size=250).cumsum()
    X[:, :drifting] = X[:, :drifting].cumsum(axis=0)
    day = rng.permutation(250) if shuffled else np.arange(250)
    dated = {"set_aside": {"date": day * 86400.0}, "sequences": ("date",)}
    found = with_dependence(replace(to_dataset(X[day], y[day]), **dated))
    np.testing.assert_array_equal(np.argsort(found.order), np.argsort(day))


@given(SEEDS, st.sampled_from([1, 4, 60]), st.integers(1, 5))
def test_sample_numbers_that_follow_the_class_are_no_features(seed, step, count):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(200, 4))).add_prefix("x")
    for number in range(count):
        X[f"tube{number}"] = 1000 * number + rng.integers(1, step + 1, 200).cumsum()
    found = look(X, np.arange(200) >= 90)
    assert (found.names, found.groups) == (("x0", "x1", "x2", "x3"), None)


def test_a_shuffled_sweep_of_whole_numbers_stays_a_feature():
    rng = np.random.default_rng(0)
    X = np.c_[rng.permutation(150) + 10, rng.normal(size=(150, 2))]
    assert look(X, X[:, 0] / 10 + rng.normal(size=150)).findings == ()


@given(SEEDS, st.integers(0, 120), st.booleans())
def test_an_id_is_found_wherever_it_stands_among_whole_numbers(seed, place, as_text):
    rng = np.random.default_rng(seed)
    X, y, subject = subjects(rng, columns=120, error=1.0)
    X = (15 * X + 50).round()
    X.insert(place, "rat", [f"r{number}" for number in subject] if as_text else subject)
    found = look(X, y)
    assert ("rat" in found.names, split_share(found, subject)) == (False, 0)


def test_every_column_that_names_the_subjects_goes():
    X, y, subject = subjects(rng := np.random.default_rng(0))
    for name in ("rat", "tag", "chip"):
        X[name] = [f"{name}{number}" for number in rng.permutation(40)[subject]]
    assert look(X, y).names == tuple(X.columns[:8])


@pytest.mark.parametrize("name", ["rat", "rat_id"])
@pytest.mark.parametrize("count", [6, 9])
def test_a_few_subjects_are_grouped(name, count):
    X, y, subject = subjects(np.random.default_rng(0), count, 40, error=0.8)
    found = look(X.assign(**{name: [f"r{number}" for number in subject]}), y)
    assert (name in found.names, found.groups.max() + 1) == (False, count)


@given(SEEDS, st.integers(5, 12))
def test_levels_that_differ_in_every_column_are_subjects_even_if_the_score_stays(seed, count):
    X, _, subject = subjects(np.random.default_rng(seed), count, 20, columns=20, error=0.4)
    found = look(X.assign(rat=[f"r{number}" for number in subject]), X.x0 + X.x1)
    assert ("rat" in found.names, found.groups.max() + 1) == (False, count)


@given(SEEDS)
def test_a_few_levels_that_differ_in_only_most_columns_are_a_category(seed):
    X, _, kind = subjects(rng := np.random.default_rng(seed), 7, 40, columns=10, error=0.4)
    X[["x7", "x8", "x9"]] = rng.normal(size=(280, 3))
    found = look(X.assign(kind=[f"k{number}" for number in kind]), X.x0 + X.x9)
    assert ("kind" in found.names, found.groups) == (True, None)


def test_a_guess_by_name_does_not_hide_an_id_that_crosses_it():
    X, y, subject = subjects(rng := np.random.default_rng(0))
    given = to_dataset(X.assign(tube_id=subject), y, groups=rng.integers(5, size=200))
    found = with_dependence(replace(given, guessed_groups=True))
    assert ("tube_id" in found.names, split_share(found, subject)) == (False, 0)
    assert found.groups.max() == 39
    assert with_dependence(given).findings == ()


@pytest.mark.parametrize(
    ("with_id", "message"), [(True, "Both tables.*'rat'"), (False, "near copies")]
)
def test_a_test_table_may_not_repeat_the_subjects_that_were_found(with_id, message):
    X, y, subject = subjects(rng := np.random.default_rng(0), 60)
    X, rows = X.assign(rat=subject) if with_id else X, rng.permutation(300)
    assert with_dependence(replace(to_dataset(X, y), test_rows=50)).found_groups
    with pytest.raises(JaxgaError, match=message):
        with_dependence(replace(to_dataset(X.iloc[rows], y[rows]), test_rows=50))


def test_places_stay_a_feature_and_give_the_second_way_to_split():
    rng = np.random.default_rng(0)
    X, town = pd.DataFrame(rng.normal(size=(600, 4))).add_prefix("x"), rng.integers(40, size=600)
    y = X.x0 + rng.normal(size=40)[town] + 0.7 * rng.normal(size=600)
    found = look(X.assign(town=[f"t{number}" for number in town]), y)
    assert (found.findings, found.groups, found.other_splits.by) == ((), None, "town")
    assert split_share(found.other_splits, town) == 0


def test_an_id_is_left_alone_if_it_changes_nothing_or_one_level_holds_most_rows():
    X, y, subject = subjects(rng := np.random.default_rng(0), 100, 4, error=100)
    assert look(X.assign(rat_id=subject), rng.permutation(y)).findings == ()
    assert look(X.assign(rat_id=np.maximum(subject, 60)), y).groups is None


def test_a_signal_that_lasts_beyond_the_neighbours_keeps_plain_folds():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 6)).cumsum(axis=0) / 8
    X[:, 0] = rng.normal(size=400)
    found = look(X, X[:, 0] + np.sin(np.arange(400) / 9))
    assert (found.findings, found.order) == ((), None)
    assert found.other_splits.by == "stretches of the table's order"


def test_drift_that_cannot_be_told_from_the_class_is_asked_about():
    walks = np.random.default_rng(0).normal(size=(300, 8)).cumsum(axis=0)
    with pytest.raises(JaxgaError, match="cannot be told from time"):
        look(walks, np.arange(300) >= 150)


def test_a_column_that_separates_the_classes_is_named_unless_luck_could_do_so():
    X = np.random.default_rng(0).normal(size=(200, 5))
    (line,) = possible_leaks(to_dataset(X, np.digitize(X[:, 3], [-0.5, 0.5])))
    assert "'x3' alone separates" in line
    assert possible_leaks(to_dataset(X, (X[:, 3] > 0) ^ (np.arange(200) == 101))) == []
    assert possible_leaks(to_dataset(X[:10], X[:10, 3] > 0)) == []


def test_a_whole_number_that_measures_something_stays_a_feature():
    rng = np.random.default_rng(0)
    for spread in (8, 300, 1e6):
        X = rng.normal(size=(200, 4))
        X[:, 0] = (spread * X[:, 0]).round()
        assert look(X, X[:, 0] > 0).findings == ()


@pytest.mark.parametrize(("each", "replaced"), [(2, False), (10, True)])
def test_the_users_own_splits_are_kept_from_leaking(each, replaced):
    X, y, subject = subjects(rng := np.random.default_rng(0), 200 // each, each, 12)
    splits, said = own_splits(
        look(X, y), np.arange(200), KFold(8, shuffle=True, random_state=0), rng
    )
    assert (said, len(splits)) == (replaced, 5 if replaced else 8)
    for train, test in splits:
        assert not set(subject[train]) & set(subject[test])
        assert len(train) > 140


def test_the_users_own_splits_never_train_on_the_future_of_a_drifting_series():
    rng = np.random.default_rng(0)
    walks = rng.normal(size=(200, 6)).cumsum(axis=0)
    for cv, replaced in (
        (KFold(4, shuffle=True, random_state=0), True),
        (TimeSeriesSplit(4), False),
    ):
        splits, said = own_splits(look(walks[:, 1:], walks[:, 0]), np.arange(200), cv, rng)
        assert said == replaced
        assert [train.max() < test.min() for train, test in splits] == [True] * 4


def test_a_wild_target_is_named_and_left_out_but_a_long_tail_is_not():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 2)), rng.normal(50, 9, 300)
    y[[17, 40]] = 9999, -999
    found = without_wild_targets(to_dataset(X, y))
    assert np.flatnonzero(found.weights == 0).tolist() == [17, 40]
    assert "row 17 (9999)" in found.findings[0]
    tails = [np.exp(2 * rng.normal(size=300)) for _ in range(50)] + [y * (rng.random(300) < 0.01)]
    assert not any(without_wild_targets(to_dataset(X, tail)).findings for tail in tails)


def test_a_rare_class_that_is_one_tight_cluster_can_still_be_split():
    rng, subject = np.random.default_rng(0), np.arange(300) // 5
    X = rng.normal(size=(60, 12))[subject] + 0.05 * rng.normal(size=(300, 12))
    shuffled, y = rng.permutation(300), np.where(subject == 0, 2, subject % 2)
    groups = with_dependence(to_dataset(X[shuffled], y[shuffled])).groups
    assert len({*groups[y[shuffled] == 2]}) == 5
    assert len({*groups}) == 64


@pytest.mark.parametrize("rows", [1200, 75_000])
def test_subjects_that_take_turns_down_the_table_are_found(rows):
    rng, subject = np.random.default_rng(0), np.arange(rows) % 10
    X = pd.DataFrame(rng.normal(size=(10, 4))[subject] + 0.5 * rng.normal(size=(rows, 4)))
    found = look(X.add_prefix("x").assign(rat_id=subject), subject % 2)
    assert ("rat_id" in found.names, found.groups.max()) == (False, 9)


def test_far_targets_that_a_column_explains_are_kept():
    rng, storm = np.random.default_rng(0), np.arange(200) % 70 == 5
    X, y = rng.normal(size=(200, 3)), rng.normal(50, 5, 200) + 400 * storm
    assert without_wild_targets(to_dataset(X, y)).findings
    assert not without_wild_targets(to_dataset(np.c_[X, storm], y)).findings


def test_a_copy_of_a_regression_target_is_named():
    X = np.random.default_rng(0).normal(size=(100, 3))
    assert "'x1' is the target" in possible_leaks(to_dataset(X, X[:, 1]))[0]
    assert possible_leaks(to_dataset(X, X[:, 1] + X[:, 2])) == []


def test_an_id_with_one_giant_level_is_asked_about():
    rng, mouse = np.random.default_rng(0), np.r_[np.arange(110) // 10, np.full(90, 11)]
    X = pd.DataFrame(rng.normal(size=(200, 4))).add_prefix("x").assign(mouse_id=mouse)
    with pytest.raises(JaxgaError, match=r"'mouse_id'.*--groups"):
        look(X, mouse % 2)
    assert look(X, X.x0 > 0).findings == ()


def test_an_id_groups_a_tiny_table():
    X, y, mouse = subjects(np.random.default_rng(0), count=8, each=3)
    found = look(X.assign(mouse_id=mouse), y)
    assert ("mouse_id" in found.names, split_share(found, mouse)) == (False, 0)
