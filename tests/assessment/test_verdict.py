import numpy as np
import pytest
from scipy import stats

from jaxga.assessment.permutation import shuffle_target
from jaxga.assessment.verdict import Interval, interval, verdict
from jaxga.tables.convert import to_dataset

CLEAR, UNCLEAR = Interval(0.2, 0.1, 0.3), Interval(0.05, -0.02, 0.12)


def test_the_interval_is_nadeau_and_bengios():
    gains = np.array([0.02, 0.05, -0.01, 0.04, 0.03])
    scale = np.sqrt((1 / 5 + 0.25) * gains.var(ddof=1))
    expected = stats.t.interval(0.95, 4, gains.mean(), scale)
    assert interval(gains[:, None], 0.25, 100)[1:] == pytest.approx(expected)


def test_one_held_out_group_proves_nothing():
    assert interval(np.full((1, 401), 0.3), 0.25, 1) == (0.3, -np.inf, np.inf)


@pytest.mark.parametrize(
    ("gain", "subset", "every", "expected"),
    [
        (CLEAR, UNCLEAR, UNCLEAR, "no signal"),
        (CLEAR, CLEAR, UNCLEAR, "better"),
        (Interval(0, -0.01, 0.01), CLEAR, CLEAR, "as good"),
        (Interval(-0.1, -0.15, -0.05), UNCLEAR, CLEAR, "worse"),
        (Interval(0, -0.1, 0.1), CLEAR, CLEAR, "inconclusive"),
    ],
)
def test_verdicts(gain, subset, every, expected):
    assert verdict(gain, subset, every, 0.02) == expected


def test_shuffles_respect_the_groups():
    groups, rng = np.arange(120) % 12, np.random.default_rng(0)

    def shuffled(y):
        dataset, manner = shuffle_target(to_dataset(np.zeros((120, 1)), y, groups=groups), rng)
        assert (dataset.target != y).any()
        return np.bincount(groups, dataset.target), manner

    positives, manner = shuffled(groups % 2)
    assert (sorted(positives), manner) == ([0] * 6 + [10] * 6, "among groups")
    mixed = (np.arange(120) // 12 < groups).astype(int)
    positives, manner = shuffled(mixed)
    assert (positives.tolist(), manner) == (np.bincount(groups, mixed).tolist(), "within groups")


def test_a_series_in_time_is_rotated_and_not_shuffled():
    rng = np.random.default_rng(0)
    time = rng.permutation(50)
    dataset, manner = shuffle_target(to_dataset(np.zeros((50, 1)), time + 0.5, order=time), rng)
    assert manner == "by rotation in time"
    assert sorted(np.diff(dataset.target[np.argsort(time)])) == [-49] + [1] * 48
