"""The search alone, answered by formulas: it does not know that there is no model."""

import zlib

import numpy as np
import pytest

from jaxga.search.search import Search
from jaxga.search.settings import Hints, SearchSettings
from jaxga.search.space import Space
from jaxga.subsets import genes_of, size_of

TRUE = {2, 5, 11}


def hits(genes):
    return 0.5 + 0.1 * len(TRUE & genes)


def run(score, space=None, noise=0.0, **settings):
    space = space or Space.of(16, None, None)
    search = Search(
        space, SearchSettings(**settings), Hints.none(space.genes), 3, 9, np.random.default_rng(0)
    )

    def answer(subset, trial):
        luck = np.random.default_rng([zlib.crc32(subset), trial]).normal() if noise else 0
        return score(set(genes_of(subset).tolist())) + noise * luck

    steps, asked = search.steps(), set()
    try:
        ask = next(steps)
        while True:
            asked |= {(subset, trial) for subset in ask.subsets for trial in ask.trials}
            ask = steps.send(np.array([[answer(s, t) for t in ask.trials] for s in ask.subsets]))
    except StopIteration:
        return search, asked


def winner(search):
    return set(genes_of(search.winner).tolist())


@pytest.mark.parametrize("selection", ["tournament", "proportional", "hall-of-fame"])
@pytest.mark.parametrize("plain", [False, True])
def test_every_scheme_finds_the_optimum(selection, plain):
    space = Space.of(24, None, None)
    search, _ = run(
        lambda g: hits(g) - 0.01 * len(g), space, selection=selection, plain=plain, generations=150
    )
    assert winner(search) == TRUE
    assert len(search.history) == 150
    assert np.diff([line.best_score for line in search.history]).min() >= 0


def test_within_noise_the_smaller_subset_wins_but_not_under_the_papers_rules():
    assert winner(run(hits, noise=0.02)[0]) == TRUE
    assert winner(run(hits, noise=0.02, plain=True)[0]) > TRUE


def test_a_stalled_search_stops_and_hopeless_subsets_get_one_fold():
    search, asked = run(hits, noise=0.01)
    assert len(search.history) < search.settings.most_generations
    dropped = set(search.ledger.estimate) - set(search.ledger.by_fold)
    assert dropped
    assert {trial for subset, trial in asked if subset in dropped} == {0}


def test_enumeration_tries_everything_once():
    search, _ = run(hits, Space.of(12, None, 3), exhaustive=True)
    assert (len(search.ledger.estimate), winner(search)) == (12 + 66 + 220, TRUE)


@pytest.mark.parametrize(("genes", "smallest", "largest"), [(1000, 1, 5), (30, 7, 7)])
def test_every_candidate_is_within_the_size_limits(genes, smallest, largest):
    search, asked = run(hits, Space.of(genes, smallest, largest, (0,)), noise=0.01)
    assert all(smallest <= size_of(s) <= largest and 0 in genes_of(s) for s, _ in asked)
    assert np.isfinite(list(search.ledger.estimate.values())).all()


@pytest.mark.parametrize("genes", [1, 2])
@pytest.mark.parametrize("plain", [False, True])
def test_tiny_tables_and_wild_mutation_never_give_an_empty_subset(genes, plain):
    search, asked = run(len, Space.of(genes, None, None), mutation_rate=0.9, plain=plain)
    assert all(subset for subset, _ in asked)
    assert len(winner(search)) == genes


def test_a_failure_ranks_last_and_spreads_no_nan():
    search, _ = run(lambda genes: np.nan if 2 in genes else hits(genes), noise=0.01)
    assert winner(search) == {5, 11}
    assert np.isfinite(search.history).all()
    assert run(lambda genes: np.nan)[0].winner is None


def test_more_generations_extend_the_same_run():
    short, long = (run(hits, noise=0.02, generations=count)[0] for count in (5, 9))
    assert long.history[:5] == short.history
