"""The genetic algorithm alone, answered by formulas: it does not know that there is no model."""

import zlib

import numpy as np
import pytest

from jaxga.paper.protocol import PaperSearch
from jaxga.search.genetic import evolve
from jaxga.search.guided import GuidedSearch
from jaxga.search.prior import Prior
from jaxga.search.space import Space
from jaxga.subsets import subsets_of

pytestmark = pytest.mark.slow

TRUE = {2, 5, 11}


def hits(features):
    return 0.5 + 0.1 * len(TRUE & features)


class Formulas:
    """A scorer with a formula for each search. It remembers the (subset, fold) that it is asked."""

    batch = 1

    def __init__(self, formulas, noise, folds):
        self.formulas, self.noise, self.folds, self.asked = formulas, noise, folds, set()

    def __call__(self, subsets, searches, folds, on_work=None):
        return np.array(list(map(self._one, subsets, searches, folds.tolist())), float)

    def _one(self, subset, search, fold):
        features = subset[subset >= 0]
        self.asked.add((tuple(features.tolist()), fold))
        luck = np.random.default_rng([zlib.crc32(features), fold]).normal() if self.noise else 0
        return self.formulas[search](set(features.tolist())) + self.noise * luck


def run_all(formulas, space=None, noise=0.0, plain=False, folds=None, prior=None, **settings):
    space = space or Space.of(16, None, None)
    score = Formulas(formulas, noise, folds or [3] * len(formulas))
    strategy = (PaperSearch if plain else GuidedSearch)(**settings)
    priors, watch = (
        [prior or Prior.uniform(space)] * len(formulas),
        [lambda _: None] * len(formulas),
    )
    found = evolve(score, space, priors, strategy, lambda: np.random.default_rng(0), watch)
    return found, score.asked


def run(formula, *arguments, **more):
    (search,), asked = run_all([formula], *arguments, **more)
    return search, asked


def tried(search):
    return [search.features(entry) for entry in range(len(search.scores))]


@pytest.mark.parametrize("selection", ["tournament", "proportional", "hall-of-fame"])
@pytest.mark.parametrize(
    "settings",
    [{}, {"plain": True, "generations": 12}, {"exhaustive": True}, {"mutation_rate": 0.2}],
)
def test_a_search_takes_the_same_course_in_any_company(selection, settings):
    formulas = [
        hits,
        lambda g: np.nan if 2 in g else len(g) / 30,
        lambda g: -abs(sum(g) - 20) / 50,
        hits,
    ]
    space, folds = Space.of(12, 2, 4 if "exhaustive" in settings else 7), [3, 3, 3, 2]
    how = {"space": space, "noise": 0.02, "selection": selection, **settings}
    together = run_all(formulas, folds=folds, **how)[0]
    for formula, count, bred in zip(formulas, folds, together, strict=True):
        alone = run(formula, folds=[count], **how)[0]
        assert tried(bred) == tried(alone)
        assert (bred.history, bred.leader) == (alone.history, alone.leader)


@pytest.mark.parametrize("selection", ["tournament", "proportional", "hall-of-fame"])
@pytest.mark.parametrize("plain", [False, True])
def test_every_scheme_finds_the_optimum(selection, plain):
    space = Space.of(24, None, None)
    search, _ = run(
        lambda g: hits(g) - 0.01 * len(g), space, selection=selection, plain=plain, generations=400
    )
    assert set(search.leader) == TRUE
    assert len(search.history) == 400
    assert np.diff([line.best_score for line in search.history]).min() >= 0


def test_a_tie_goes_to_the_smaller_subset_but_not_under_the_papers_rules():
    assert set(run(hits, generations=60)[0].leader) == TRUE
    assert set(run(hits, plain=True)[0].leader) > TRUE


def test_the_front_has_each_subset_that_beats_all_smaller_ones():
    space = Space.of(12, None, 4)
    front = run(hits, space, exhaustive=True)[0].front(space)
    assert [(len(each), set(each) <= TRUE) for each in front] == [(1, True), (2, True), (3, True)]


def test_sets_that_matter_together_start_the_search_alone_and_piled_up():
    space, order = Space.of(500, None, None), np.arange(500)
    prior = Prior.of(space, [order], [subsets_of([[70, 300], [41, 499]])])
    search, _ = run(lambda g: float(g == {41, 70, 300, 499}), space, prior=prior, generations=1)
    assert {(0,), (0, 1), (70, 300), (41, 499)} < set(tried(search))
    assert search.leader == (41, 70, 300, 499)
    assert prior.chances.min() > 0


def test_a_stalled_search_stops_and_hopeless_subsets_get_one_fold():
    search, asked = run(hits, noise=0.01)
    assert len(search.history) < GuidedSearch().most_generations
    dropped = set(map(search.features, np.flatnonzero(~search.complete)))
    assert dropped
    assert {fold for subset, fold in asked if subset in dropped} == {0}


def test_enumeration_tries_everything_once():
    search, _ = run(hits, Space.of(12, None, 3), exhaustive=True)
    assert (len(tried(search)), set(search.leader)) == (12 + 66 + 220, TRUE)


@pytest.mark.parametrize(("features", "smallest", "largest"), [(1000, 1, 5), (30, 7, 7)])
def test_every_candidate_is_within_the_size_limits(features, smallest, largest):
    search, asked = run(hits, Space.of(features, smallest, largest, (0,)), noise=0.01)
    assert all(smallest <= len(s) <= largest and 0 in s for s, _ in asked)
    assert np.isfinite(search.scores).all()


@pytest.mark.parametrize("features", [1, 2])
@pytest.mark.parametrize("plain", [False, True])
def test_tiny_tables_and_wild_mutation_never_give_an_empty_subset(features, plain):
    search, asked = run(len, Space.of(features, None, None), mutation_rate=0.9, plain=plain)
    assert all(subset for subset, _ in asked)
    assert len(search.leader) == features


def test_a_failure_ranks_last_and_spreads_no_nan():
    search, _ = run(lambda features: np.nan if 2 in features else hits(features), generations=40)
    assert search.leader == (5, 11)
    assert np.isfinite(search.history).all()
    assert run(lambda features: np.nan)[0].leader == ()


def test_more_generations_extend_the_same_run():
    short, long = (run(hits, noise=0.02, generations=count)[0] for count in (5, 9))
    assert long.history[:5] == short.history
