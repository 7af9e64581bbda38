import numpy as np
import pytest
from scipy import stats

from jaxga.assessment.intervals import Interval, interval, rank_series, score_series
from jaxga.assessment.permutation import shuffle_target
from jaxga.assessment.plan import plan_splits
from jaxga.assessment.verdict import verdict
from jaxga.options import SplitOptions
from jaxga.resampling.dependence.remedy import with_dependence
from jaxga.resampling.resampler import Resampler
from jaxga.scoring.metrics import METRICS
from jaxga.tables.convert import to_dataset

CLEAR, MAE = Interval(0.2, 0.1, 0.3), METRICS["neg_mean_absolute_error"]
Y = np.random.default_rng(0).normal(size=40)


def errors_of(errors, groups=None, **splits):
    """A plan, and the scores of predictions that are off by these."""
    plan = plan_splits(
        Resampler(), MAE, to_dataset(Y[:, None], Y, groups=groups), SplitOptions(**splits)
    )
    outputs = [(Y + errors(index))[test][None, None] for index, (_, test) in enumerate(plan.splits)]
    return score_series(MAE, plan, outputs)[0], plan


def test_folds_get_the_t_interval_of_their_rows_widened_for_shared_training():
    losses = -abs(Y)
    expected = stats.t.interval(0.95, 39, losses.mean(), np.sqrt(1.5) * stats.sem(losses))
    assert interval(*errors_of(lambda _: Y, outer_folds=5))[1:] == pytest.approx(expected)


def test_what_two_models_share_cancels_in_their_difference():
    (ours, plan), (theirs, _) = (
        errors_of(lambda _, k=k: abs(Y) + k, outer_folds=5) for k in (0, 1)
    )
    assert interval(ours - theirs, plan) == pytest.approx((1, 1, 1))


def test_one_hold_out_gets_the_t_interval_of_its_rows():
    series, plan = errors_of(lambda _: Y, holdout=0.5)
    losses = -abs(Y[plan.splits[0].test])
    assert interval(series, plan)[1:] == pytest.approx(
        stats.ttest_1samp(losses, 0).confidence_interval()
    )


def test_one_held_out_group_proves_nothing():
    found = interval(*errors_of(lambda _: 0.3, np.arange(40) % 4, holdout=0.25))
    assert found == pytest.approx((-0.3, -np.inf, np.inf))


def test_the_rank_series_is_spearmans_correlation():
    _, plan = errors_of(lambda _: 0, outer_folds=4)
    said = np.exp(Y + np.random.default_rng(1).normal(size=40)).round(1)
    found = rank_series(plan, [said[test][None, None] for _, test in plan.splits])
    assert found.by_fold == pytest.approx(
        [stats.spearmanr(said[t], Y[t])[0] for _, t in plan.splits]
    )


@pytest.mark.parametrize(
    ("gain", "signals", "hope", "expected"),
    [
        (CLEAR, (False, False), 0.19, "no signal"),
        (CLEAR, (False, False), 0.21, "too few rows"),
        (CLEAR, (True, False), 0.1, "better"),
        (Interval(0, -0.01, 0.01), (True, True), 1, "as good"),
        (Interval(-0.1, -0.15, -0.05), (False, True), 1, "worse"),
        (Interval(0, -0.1, 0.1), (True, True), 1, "inconclusive"),
    ],
)
def test_verdicts(gain, signals, hope, expected):
    assert verdict(gain, signals, hope, 0.02) == expected


def test_weights_that_follow_the_class_move_with_it_and_others_stay():
    rng, y = np.random.default_rng(0), np.arange(200) % 4 == 0
    own = np.tile([1, 1, 1, 1, 3, 3, 3, 3], 25)
    shuffled, _ = shuffle_target(
        to_dataset(np.zeros((200, 1)), y, sample_weight=own * (1 + 4 * y)), rng
    )
    np.testing.assert_allclose(shuffled.weights, own * (1 + 4 * shuffled.target))


def test_replicates_that_were_found_move_together():
    rng, subject = np.random.default_rng(0), np.arange(200) // 5
    X = rng.normal(size=(40, 8))[subject] + 0.1 * rng.normal(size=(200, 8))
    y = rng.normal(size=40)[subject] + 0.01 * rng.normal(size=200)
    moved = shuffle_target(with_dependence(to_dataset(X, y)), rng)[0].target.reshape(40, 5)
    assert moved.std(axis=1).max() < 0.05
    assert abs(np.corrcoef(moved.ravel(), y)[0, 1]) < 0.4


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
