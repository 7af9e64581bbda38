"""The selection algorithm. `select` states it from top to bottom."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from jaxga.core.paths import eliminate, screen
from jaxga.core.procedure import Monitor, Procedure
from jaxga.core.searching import evolve, priors_from
from jaxga.progress import OnWork, Progress
from jaxga.ranking.scouting import Scouting
from jaxga.resampling.resampler import InnerFolds
from jaxga.scoring.inner import InnerScores
from jaxga.search.archive import Evolved
from jaxga.search.choice import Choice, by_top_score, challenge, choose_size
from jaxga.search.prior import Order, Prior
from jaxga.search.space import Space
from jaxga.subsets import subsets_of

_WAVE = 100
_WAVE_CELLS = 50_000_000

T = TypeVar("T")
U = TypeVar("U")


@dataclass(frozen=True)
class Selection:
    """The answer to one problem."""

    choice: Choice
    search_score: float
    """Of the chosen subset."""
    evolved: Evolved
    elimination: str | None = None
    """The kind whose path was followed."""
    order: Order | None = None
    """That elimination's, before the search challenged it."""
    scouting: Scouting | None = None


def select(
    problems: Sequence[InnerFolds], procedure: Procedure, monitor: Monitor
) -> list[Selection]:
    """Choose the fewest columns that keep the score, in each problem.

    A problem is some rows with their folds: all the rows, an outer fold's training rows, or half
    the rows. The problems go through each stage together, which keeps a device's batches full. None
    sees another's rows. Each has two sets of folds over its rows. On one, `score` gives subsets the
    user's metric. On the other, `validator` compares errors row by row.
    """
    space, strategy = procedure.space, procedure.strategy
    if not strategy.eliminates or space.count == 1:
        return select_by_top_score(problems, procedure, monitor)
    score, validator = procedure.scorer(problems), procedure.validator(problems)

    # 1. Rank each feature on its own. Of a wide table, only the best enter the elimination.
    screened = screen(problems, procedure)

    # 2. Drop the least useful feature again and again, by a linear model, an additive model and
    #    networks. Done inside folds, this scores each size on rows that did not choose its columns.
    #    The additive model's path is followed, unless another is clearly better.
    paths = eliminate(screened, procedure, validator, monitor.on_progress)

    # 3. Look for pairs and triples that only matter together. They and the path's small subsets
    #    are the first population of a genetic algorithm, which breeds on the user's model's score.
    orders = [path.order for path in paths]
    priors, scoutings = priors_from(screened, orders, procedure, monitor.on_progress)
    evolved = evolve(score, priors, procedure, monitor)

    # 4. The best bred subsets replace the path's where their errors are clearly smaller.
    paths = challenge(validator, paths, evolved, space)

    # 5. Take the smallest size with nearly the least error, or with no signal, the smallest.
    choices = [choose_size(path, space, strategy.tolerance) for path in paths]

    selections = _scored(score, choices, evolved, space)
    return [
        replace(selection, elimination=path.method, order=order, scouting=scouting)
        for selection, path, order, scouting in zip(
            selections, paths, orders, scoutings, strict=True
        )
    ]


def select_by_top_score(
    problems: Sequence[InnerFolds], procedure: Procedure, monitor: Monitor
) -> list[Selection]:
    """As in the paper: a search from random subsets, whose best search score wins."""
    space, score = procedure.space, procedure.scorer(problems)
    evolved = evolve(score, [Prior.uniform(space)] * len(problems), procedure, monitor)
    return [Selection(by_top_score(each, space), each.top_score, each) for each in evolved]


def top_scores(
    problems: Sequence[InnerFolds], procedure: Procedure, monitor: Monitor
) -> list[float]:
    """What a permutation test compares: the score of each search's leader.

    No size is needed, so the searches start from the screening, without an elimination.
    """
    priors = [Prior.uniform(procedure.space)] * len(problems)
    if procedure.strategy.eliminates and not procedure.strategy.exhaustive:
        screened = screen(problems, procedure)
        orders = [task.starts[0] for task in screened]
        priors, _ = priors_from(screened, orders, procedure, monitor.on_progress)
    return [
        each.top_score for each in evolve(procedure.scorer(problems), priors, procedure, monitor)
    ]


def _scored(
    score: InnerScores, choices: Sequence[Choice], evolved: Sequence[Evolved], space: Space
) -> list[Selection]:
    """Where the model fails on the chosen subset, the search's leader is taken instead."""
    means = score.means(subsets_of(each.chosen for each in choices), np.arange(len(choices)))
    return [
        Selection(choice, mean, search)
        if np.isfinite(mean)
        else Selection(by_top_score(search, space), search.top_score, search)
        for choice, mean, search in zip(choices, means.tolist(), evolved, strict=True)
    ]


def in_waves(
    work: Callable[[list[InnerFolds], Procedure, Monitor], list[U]],
    procedure: Procedure,
    sources: Sequence[T],
    problem_of: Callable[[T], InnerFolds],
    on_work: OnWork,
) -> list[U]:
    """The result of `work` for each source's problem. As many go together as memory allows."""
    results: list[U] = []

    def report(news: Progress) -> None:
        if news.stage == "searching":
            on_work((len(results) + news.share * len(problems)) / len(sources))

    while len(results) < len(sources):
        problems = [problem_of(sources[len(results)])]
        wave = int(np.clip(_WAVE_CELLS // problems[0].search[0].view.x.size, 1, _WAVE))
        problems += map(problem_of, sources[len(results) :][1:wave])
        results += work(problems, procedure, Monitor(report))
    return results
