"""What the summary says, and what it leaves out."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxga.assessment.curve import CurvePoint
from jaxga.assessment.held_out import OtherSplits
from jaxga.report.headline import answers, title
from jaxga.report.progress import seconds_left
from jaxga.report.sizes import curve_rows
from jaxga.report.text import summary
from jaxga.report.words import number


def held(evolution, **changes):
    return replace(evolution, held_out=replace(evolution.held_out, **changes))


def with_settings(evolution, **settings):
    origin = evolution.provenance
    return replace(evolution, provenance=replace(origin, settings=origin.settings | settings))


def test_a_clear_signal_is_never_headed_inconclusive(evolution):
    result = held(
        evolution, verdict="inconclusive", subset_has_signal=True, gain_low=-0.03, gain_high=0.01
    )
    lines = summary(result)
    assert lines[0].startswith("Selected 3 of 5 columns")
    assert lines[1].endswith("so the signal is clear.")
    assert lines[2].endswith("The subset is between 0.030 worse and 0.010 better.")
    whole = " ".join([title(result.held_out), *lines])
    assert "inconclusive" not in whole
    assert "too few" not in whole


def test_a_subset_without_a_signal_is_not_headed_by_that_of_all_columns(evolution):
    result = held(evolution, verdict="inconclusive", subset_has_signal=False)
    assert title(result.held_out).endswith("the subset does not")
    assert "The subset shows no signal" in answers(result)[0]


@pytest.mark.parametrize(
    ("verdict", "words"), [("no signal", "there is no signal"), ("too few rows", "too few rows")]
)
def test_without_a_signal_no_gain_is_offered(evolution, verdict, words):
    signal, cost, *_ = answers(held(evolution, verdict=verdict))
    assert (words in signal, "better" in cost) == (True, False)


def test_a_second_score_is_shown_only_where_it_differs(evolution):
    near, far = (OtherSplits("zip", evolution.held_out.all_features - gap) for gap in (0.01, 0.2))
    assert "zip" not in str(answers(held(evolution, other_splits=near)))
    assert "a new 'zip', all columns score 0.510" in answers(held(evolution, other_splits=far))[2]


def test_folds_of_very_different_sizes_are_mentioned(evolution):
    folds = [replace(evolution.held_out.folds[0], columns=["a"] * size) for size in (1, 4)]
    assert "from 1 to 4 columns" in answers(held(evolution, folds=folds))[-1]


def test_the_curve_names_what_each_size_adds_and_drops(evolution):
    points = [CurvePoint(len(names), 0.5, 0.4, 0.6, [*names]) for names in ("a", "abc", "bcde")]
    assert [row[-1] for row in curve_rows(evolution, points, 60)[1:]] == [
        "a",
        "b, c",
        "d, e; drops a",
    ]


def test_figures_that_are_empty_by_construction_are_left_out(evolution):
    def says(result, words):
        return any(words in line for line in summary(result))

    assert says(evolution, "Chosen in outer folds: ")
    assert not says(held(evolution, folds=evolution.held_out.folds[:1]), "Chosen in outer folds")
    assert not says(with_settings(evolution, keep=evolution.selected), "Chosen in outer folds")
    assert says(evolution, "Search score")
    assert not says(with_settings(evolution, judge="boosting"), "Search score")


@given(st.floats(-1, 1), st.integers(-9, 9))
def test_a_score_has_no_exponent_and_keeps_its_digits(share, power):
    text = number(share * 10.0**power, scale=10.0**power)
    assert "e" not in text
    assert float(text.replace(",", "")) == pytest.approx(
        share * 10.0**power, abs=10.0**power / 1000
    )


def test_the_time_left_is_only_told_at_a_steady_pace():
    """A search whose generations get cheaper, as its subsets repeat."""
    times = np.cumsum(0.01 + 4 * 0.7 ** np.arange(5000))
    history = list(zip(times.tolist(), np.arange(1, 5001) / 5000, strict=True))
    told = {n: left for n in range(1, 5000, 7) if (left := seconds_left(history[:n])) is not None}
    assert told
    assert all(0.5 < left / (times[-1] - times[n - 1]) < 2 for n, left in told.items())
