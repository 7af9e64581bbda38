from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxga.errors import JaxgaError
from jaxga.resampling.splits import draw_folds, draw_holdout, thin
from jaxga.tables.convert import to_dataset


def table(y, groups=None):
    return to_dataset(np.zeros((len(y), 1)), y, groups=groups), np.arange(len(y))


@given(st.integers(0, 999), st.integers(2, 6), st.integers(6, 30))
def test_folds_partition_the_rows_and_keep_groups_whole(seed, folds, count):
    rng = np.random.default_rng(seed)
    groups = np.concatenate([np.arange(count), rng.integers(count, size=60)])
    dataset, rows = table(groups % 2, groups)
    splits = draw_folds(dataset, rows, folds, rng)
    assert sorted(np.concatenate([split.test for split in splits])) == rows.tolist()
    for train, test in [*splits, draw_holdout(dataset, rows, 0.4, rng)]:
        assert len(train) + len(test) == len(rows)
        assert set(groups[train]).isdisjoint(groups[test])
        assert set(dataset.target[test]) == set(dataset.target[train]) == {0, 1}


def test_the_papers_split_has_434_and_186_rows():
    dataset, rows = table(np.arange(620) % 2)
    train, test = draw_holdout(dataset, rows, 0.3, np.random.default_rng(7))
    assert (len(train), len(test), dataset.target[test].sum()) == (434, 186, 93)


def test_a_rare_class_lowers_the_folds_or_is_named():
    rng = np.random.default_rng(0)
    assert len(draw_folds(*table(["rare"] * 3 + ["common"] * 40), 5, rng)) == 3
    groups = np.arange(40) // 4
    with pytest.raises(JaxgaError, match="Class 'rare' has only 1 group"):
        draw_folds(*table(np.where(groups == 0, "rare", "common"), groups), 5, rng)


def test_ordered_splits_only_look_forward():
    rng = np.random.default_rng(0)
    dataset, rows = table(np.arange(200) % 2)
    dataset = replace(dataset, order=rng.integers(40, size=200))
    for train, test in [*draw_folds(dataset, rows, 5, rng), draw_holdout(dataset, rows, 0.2, rng)]:
        assert dataset.order[train].max() < dataset.order[test].min()
    with pytest.raises(JaxgaError, match="--groups none"):
        draw_folds(replace(dataset, groups=rows % 2), rows, 5, rng)


def test_thinning_spares_rare_rows_and_keeps_the_class_rates():
    dataset, rows = table((np.arange(10_000) < 30).astype(int))
    kept, weights = thin(dataset, rows, 500, np.random.default_rng(0))
    assert (len(kept), dataset.target[kept].sum()) == (500, 30)
    assert np.average(dataset.target[kept], weights=weights[kept]) == pytest.approx(0.003)
