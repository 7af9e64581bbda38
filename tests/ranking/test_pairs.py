"""Teams that cover pairs, pooled scouts and products."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxga import GeneticSelector
from jaxga.core import rank as core
from jaxga.options import ModelOptions, RankOptions, SplitOptions
from jaxga.ranking import pooled_scouts
from jaxga.ranking.interactions import product_candidates
from jaxga.ranking.teams import WIDTH, Teams
from jaxga.resampling.folds import training_fold
from jaxga.subsets import to_masks
from jaxga.tables.convert import to_dataset


@given(st.integers(100, 900), st.sampled_from([0.3, 0.8, 0.99]))
def test_the_stated_coverage_is_what_the_teams_reach(features, share):
    teams = Teams.covering(features, share)
    dealt = teams.deal(range(teams.rounds), 0)
    masks = to_masks(dealt, features).astype(np.float32)
    assert dealt.shape == (teams.count, teams.width)
    assert teams.width <= WIDTH
    assert (masks.reshape(teams.rounds, -1, features).sum(axis=1) == 1).all()
    meetings = (masks.T @ masks)[np.triu_indices(features, 1)]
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
    pairs_and_triples = product_candidates(fold, rng.permutation(100), True)
    assert pairs_and_triples[len(true) - 2][0].tolist() == true


def test_a_search_finds_a_triple():
    X = np.random.default_rng(0).normal(size=(500, 40))
    selector = GeneticSelector(max_features=4).fit(X, X[:, [3, 20, 31]].prod(axis=1) > 0)
    assert selector.get_support(indices=True).tolist() == [3, 20, 31]
