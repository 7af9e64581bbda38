"""Long tails, codes of categories, and rows that count as fewer."""

import numpy as np
import pytest

from jaxga import subset_scorer
from jaxga.resampling.shapes import find_shapes
from jaxga.resampling.splits import independence
from jaxga.tables.convert import to_dataset

ROWS = np.arange(400)


@pytest.mark.parametrize("kind", ["lognormal", "falling", "mostly zero", "cauchy", "codes"])
def test_such_a_column_costs_little(kind):
    rng = np.random.default_rng(1)
    z = rng.normal(size=400)
    x, y = {
        "lognormal": (np.exp(3.5 * z), z > -0.6),
        "falling": (-np.exp(3 * z), z > 0),
        "mostly zero": (np.exp(4 * z) * (z > 0), z > 0.5),
        "cauchy": (np.sinh(4 * z), z > 0.2),
        "codes": ((codes := rng.integers(24, size=400)) * 10 - 50, rng.permutation(24)[codes] < 12),
    }[kind]
    with subset_scorer(np.column_stack([x, rng.normal(size=400)]), y) as score:
        assert score([1, 0])[0] > 0.95


@pytest.mark.parametrize("seed", range(10))
def test_ordinary_columns_stay_as_they_are(seed):
    rng = np.random.default_rng(seed)
    age, typo = rng.integers(20, 70, 400), rng.normal(size=400)
    typo[7] = 999
    X = np.column_stack(
        [age, typo, rng.integers(12, size=400), rng.random(400) < 0.02, np.ones(400)]
    )
    X[rng.random(X.shape) < 0.05] = np.nan
    for y in (age + 10 * rng.normal(size=400) > 45, (age - 45.5) ** 2 + rng.normal(size=400)):
        assert find_shapes(to_dataset(X, y), ROWS) == ({}, {})


def test_a_subjects_age_is_not_taken_for_a_code_of_the_subject():
    rng, subject = np.random.default_rng(0), ROWS // 20
    X, y = rng.integers(40, 70, (20, 1))[subject], rng.normal(size=20)[subject]
    assert find_shapes(to_dataset(X, y, task="regression"), ROWS).codes
    assert not find_shapes(to_dataset(X, y, groups=subject, task="regression"), ROWS).codes


def test_rows_count_as_their_groups_where_each_group_has_one_target():
    X, subject = np.zeros((400, 1)), ROWS // 20
    assert independence(to_dataset(X, subject % 2, groups=subject), ROWS) == pytest.approx(1 / 20)
    assert independence(to_dataset(X, ROWS % 2, groups=subject), ROWS) == 1
