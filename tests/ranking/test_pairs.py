"""Teams that cover pairs, pooled scouts, products and elimination."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_selection import f_classif, f_regression

from jaxga import GeneticSelector
from jaxga.core import rank as core
from jaxga.core.preset import Preset
from jaxga.core.setup import open_run
from jaxga.options import ModelOptions, RankOptions, SplitOptions
from jaxga.progress import ignore
from jaxga.ranking import pooled_scouts
from jaxga.ranking.elimination import Eliminator
from jaxga.ranking.interactions import product_leads
from jaxga.ranking.survey import Survey
from jaxga.ranking.teams import WIDTH, Teams
from jaxga.resampling.folds import make_view, training_fold
from jaxga.subsets import to_masks
from jaxga.tables.convert import to_dataset


@given(st.integers(100, 900), st.sampled_from([0.3, 0.8, 0.99]))
def test_the_stated_coverage_is_what_the_teams_reach(genes, share):
    teams = Teams.covering(genes, share)
    dealt = teams.deal(range(teams.rounds), 0)
    masks = to_masks(dealt, genes).astype(np.float32)
    assert dealt.shape == (teams.count, teams.width)
    assert teams.width <= WIDTH
    assert (masks.reshape(teams.rounds, -1, genes).sum(axis=1) == 1).all()
    meetings = (masks.T @ masks)[np.triu_indices(genes, 1)]
    assert (meetings >= 2).mean() == pytest.approx(teams.coverage, abs=0.015)
    assert teams.coverage >= share
    np.testing.assert_array_equal(
        teams.deal(range(1, 4), 0), dealt[teams.each_round : 4 * teams.each_round]
    )


def test_pairs_are_covered_with_under_half_the_scouts_that_chance_needs():
    teams = Teams.covering(20_000, 0.99)
    # At random, two meetings for 99% of the pairs take a mean of 6.64.
    assert teams.count < 0.5 * 6.64 * 20_000**2 / WIDTH**2


def test_blocks_of_scouts_pool_to_one_answer_and_resume(perform, monkeypatch, tmp_path, caplog):
    X = np.random.default_rng(0).normal(size=(400, 150))
    dataset = to_dataset(X, X[:, 17] * X[:, 123] > 0)

    def scout(checkpoint=None):
        options = RankOptions(method="scout", pair_coverage=0.999)
        return perform(
            core.rank, dataset, ModelOptions(checkpoint=checkpoint), options, SplitOptions()
        )

    whole = scout()
    assert "Covering 99.9% of column pairs takes" in caplog.text
    monkeypatch.setattr(pooled_scouts, "BLOCK_SCOUTS", 12)
    first = scout(tmp_path / "scores")
    with closing(sqlite3.connect(tmp_path / "scores")) as store, store:
        store.execute("DELETE FROM blocks WHERE rowid = 1")
    again = scout(tmp_path / "scores")
    assert {entry.feature for entry in whole.ranking[:2]} == {"x17", "x123"}
    assert whole.ranking == first.ranking == again.ranking
    assert 0 < again.provenance.jobs_trained < first.provenance.jobs_trained


@pytest.mark.parametrize("kind", ["signs", "sizes", "regression"])
@pytest.mark.parametrize("true", [[5, 70], [0, 41, 99]])
def test_products_find_pairs_and_triples(kind, true):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 100))
    product = (abs(X) - 0.67 if kind == "sizes" else X)[:, true].prod(axis=1)
    fold = training_fold(
        to_dataset(X, product if kind == "regression" else product > 0), np.arange(600)
    )
    leads = [lead[lead >= 0].tolist() for lead in product_leads(fold, rng.permutation(100), True)]
    assert next(lead for lead in leads if len(lead) == len(true)) == true


def test_a_search_finds_a_triple():
    X = np.random.default_rng(0).normal(size=(500, 40))
    selector = GeneticSelector(max_features=4).fit(X, X[:, [3, 20, 31]].prod(axis=1) > 0)
    assert selector.get_support(indices=True).tolist() == [3, 20, 31]


def test_a_folds_path_keeps_one_of_several_copies_and_knows_only_its_own_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 12))
    X[:, 1:3] = X[:, :1] + 0.1 * rng.normal(size=(400, 2))
    dataset = to_dataset(X, 2 * X[:, 0] + np.where(np.arange(400) < 200, X[:, 5], X[:, 8]) > 0)
    view = training_fold(dataset, np.arange(400)).view
    folds = [training_fold(dataset, rows, view) for rows in np.split(np.arange(400), 2)]
    with open_run(dataset, ModelOptions(), Preset()) as run:
        eliminator = Eliminator(run.evaluator, run.engine, run.networks, 0)
        (paths,) = eliminator.paths([folds], [np.arange(12)], [11], np.ones(12), ignore)
    assert (np.sort(paths) == np.arange(12)[None]).all()
    assert (paths[:, 0] == 11).all()
    assert (paths[:, 1] < 3).all()
    assert paths[1:, 2].tolist() == [5, 8]


def test_a_column_that_only_marks_anothers_gaps_goes_early():
    rng = np.random.default_rng(0)
    X, measured = rng.normal(size=(600, 7)), rng.random(600) < 0.6
    y = 2 * X[:, 0] * measured + 4 * (measured - 0.6) + 0.5 * X[:, 2] > 0
    X[~measured, 0], X[:, 1] = np.nan, measured
    dataset = to_dataset(X, y)
    with open_run(dataset, ModelOptions(), Preset()) as run:
        eliminator = Eliminator(run.evaluator, run.engine, run.networks, 0)
        folds = [training_fold(dataset, np.arange(600))]
        (paths,) = eliminator.paths([folds], [np.arange(7)], [], np.ones(7), ignore)
    assert paths[0, :2].tolist() == [0, 2]


@given(st.integers(0, 999), st.sampled_from([2, 4, None]))
def test_the_survey_orders_numbers_as_an_f_test_of_the_training_rows_does(seed, classes):
    rng = np.random.default_rng(seed)
    y = np.arange(120) % classes if classes else rng.normal(size=120)
    X = rng.uniform(size=(120, 6)) + y[:, None] * rng.normal(size=6) / 10
    dataset = to_dataset(X, y)
    view = make_view(dataset, np.arange(80), np.arange(120))
    (order,) = Survey.of([training_fold(dataset, np.arange(80), view)], 80).order
    statistic = (f_classif if classes else f_regression)(X[:80], y[:80])[0]
    assert (np.diff(statistic[order]) <= 1e-3).all()


def test_the_survey_allows_for_a_text_columns_many_levels():
    rng, y = np.random.default_rng(0), np.arange(300) % 2
    words = pd.Series(rng.integers(40, size=300)).map("w{}".format)
    dataset = to_dataset(pd.DataFrame({"words": words, "x": rng.normal(0.5 * y)}), y)
    assert Survey.of([training_fold(dataset, np.arange(300))], 300).order.tolist() == [[1, 0]]


def test_the_survey_tells_true_columns_from_the_luckiest_noise():
    X, y = np.random.default_rng(0).normal(size=(200, 3000)), np.arange(200) % 2
    X[:, :3] += y[:, None]
    (luck,) = Survey.of([training_fold(to_dataset(X, y), np.arange(200))], 200).luck(512)
    assert luck[:3].max() < 0.01
    assert np.sort(luck[3:])[20] > 0.5
