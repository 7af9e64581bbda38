"""The search alone, answered by formulas: it does not know that there is no model."""

import zlib
from dataclasses import replace

import numpy as np
import pytest

from jaxga.paper.protocol import PaperSearch
from jaxga.search.archive import DROPPED
from jaxga.search.asking import together
from jaxga.search.guided import GuidedSearch
from jaxga.search.hints import Hints
from jaxga.search.search import Search, cohorts_of
from jaxga.search.space import Space

TRUE = {2, 5, 11}


def hits(genes):
    return 0.5 + 0.1 * len(TRUE & genes)


def run_all(scores, space=None, noise=0.0, plain=False, regular=None, path=(), **settings):
    """One search for each formula. Returns them, and the (genes, fold) that they asked for."""
    space, searches, asked = space or Space.of(16, None, None), [], set()
    hints = Hints.none(space)
    if path:
        hints = replace(hints, path=np.array([*path, *np.setdiff1d(hints.path, path)]))
    if not plain:  # Without a path that knows, the search must prove whatever it finds.
        hints = replace(hints, fold_paths=np.tile(hints.path, (9, 1)), chance=0.5, pass_folds=3)
    for index, folds in enumerate(regular or [3] * len(scores)):
        history = []
        searches.append(Search(hints, 100 * index, folds, history.append))
        searches[-1].history = history

    def answer(subset, fold, shrinkage):
        genes, (index, fold) = subset[subset >= 0], divmod(int(fold), 100)
        asked.add((tuple(genes.tolist()), fold))
        luck = np.random.default_rng([zlib.crc32(genes), fold]).normal() if noise else 0
        return scores[index](set(genes.tolist())) + noise * luck

    strategy = (PaperSearch if plain else GuidedSearch)(**settings)
    cohorts = cohorts_of(searches, space, strategy, lambda purpose: np.random.default_rng(0))
    steps, answers = together([cohort.steps() for cohort in cohorts]), None
    try:
        while True:
            answers = np.array(list(map(answer, *steps.send(answers))), float)
    except StopIteration:
        return searches, asked


def run(score, *arguments, **more):
    (search,), asked = run_all([score], *arguments, **more)
    return search, asked


def winner(search):
    assert search.winner >= 0
    return set(search.genes)


def tried(search):
    return [search.archive.genes(entry) for entry in search.archive.entries(search.place)]


@pytest.mark.parametrize("selection", ["tournament", "proportional", "hall-of-fame"])
@pytest.mark.parametrize(
    "settings",
    [{}, {"plain": True, "generations": 12}, {"exhaustive": True}, {"mutation_rate": 0.2}],
)
def test_a_search_takes_the_same_course_in_any_company(selection, settings):
    scores = [
        hits,
        lambda g: np.nan if 2 in g else len(g) / 30,
        lambda g: -abs(sum(g) - 20) / 50,
        hits,
    ]
    how = {
        "space": Space.of(12, 2, 4 if "exhaustive" in settings else 7),
        "noise": 0.02,
        "selection": selection,
        **settings,
    }
    folds = [3, 3, 3, 2]
    for score, count, bred in zip(
        scores, folds, run_all(scores, regular=folds, **how)[0], strict=True
    ):
        alone = run(score, regular=[count], **how)[0]
        assert (tried(bred), bred.history, bred.genes) == (tried(alone), alone.history, alone.genes)


@pytest.mark.parametrize("selection", ["tournament", "proportional", "hall-of-fame"])
@pytest.mark.parametrize("plain", [False, True])
def test_every_scheme_finds_the_optimum(selection, plain):
    space = Space.of(24, None, None)
    search, _ = run(
        lambda g: hits(g) - 0.01 * len(g), space, selection=selection, plain=plain, generations=400
    )
    assert winner(search) == TRUE
    assert len(search.history) == 400
    assert np.diff([line.best_score for line in search.history]).min() >= 0


def test_within_noise_the_smaller_subset_wins_but_not_under_the_papers_rules():
    assert winner(run(hits, noise=0.02, path=[5, 2, 11])[0]) == TRUE
    assert winner(run(hits, noise=0.02, plain=True)[0]) > TRUE


def test_a_stalled_search_stops_and_hopeless_subsets_get_one_fold():
    search, asked = run(hits, noise=0.01)
    assert len(search.history) < GuidedSearch().most_generations
    dropped = set(map(search.archive.genes, np.flatnonzero(search.archive.status == DROPPED)))
    assert dropped
    assert {trial for subset, trial in asked if subset in dropped and trial < 3} == {0}


def test_enumeration_tries_everything_once():
    search, _ = run(hits, Space.of(12, None, 3), exhaustive=True)
    assert (len(tried(search)), winner(search)) == (12 + 66 + 220, TRUE)


@pytest.mark.parametrize(("genes", "smallest", "largest"), [(1000, 1, 5), (30, 7, 7)])
def test_every_candidate_is_within_the_size_limits(genes, smallest, largest):
    search, asked = run(hits, Space.of(genes, smallest, largest, (0,)), noise=0.01)
    assert all(smallest <= len(s) <= largest and 0 in s for s, _ in asked)
    assert np.isfinite(search.archive.estimate[search.archive.entries(0)]).all()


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
    assert run(lambda genes: np.nan)[0].best == -1


def test_more_generations_extend_the_same_run():
    short, long = (run(hits, noise=0.02, generations=count)[0] for count in (5, 9))
    assert long.history[:5] == short.history
