"""The middle stages of a selection: a prior for each search, and the searches themselves."""

from collections.abc import Sequence
from copy import deepcopy
from functools import partial

import numpy as np

from jaxga.core.procedure import Monitor, Procedure
from jaxga.errors import JaxgaError
from jaxga.progress import OnProgress, ignore, reporter
from jaxga.ranking.elimination import Order, Task
from jaxga.ranking.interactions import product_candidates
from jaxga.ranking.scouting import COVERAGE, Scouting
from jaxga.resampling.seeds import stream
from jaxga.scoring.inner import InnerScores
from jaxga.search import genetic
from jaxga.search.archive import Archive, Evolved
from jaxga.search.prior import Prior
from jaxga.stopwatch import timed
from jaxga.tables.names import listing


def priors_from(
    tasks: Sequence[Task], orders: Sequence[Order], procedure: Procedure, on_progress: OnProgress
) -> tuple[list[Prior], Sequence[Scouting | None]]:
    """From each order, and from the sets that scouts and products find to matter together."""
    space, priors = procedure.space, []
    if procedure.scouts is None:
        return [Prior.uniform(space)] * len(tasks), [None] * len(tasks)
    scoutings = procedure.scouts.scout([t.whole for t in tasks], reporter(on_progress, "scouting"))
    for task, order, scouting in zip(tasks, orders, scoutings, strict=True):
        both = [order, np.argsort(-scouting.score, kind="stable")]
        likeliest = np.argsort(-Prior.of(space, both, []).chances, kind="stable")
        products = product_candidates(task.whole, likeliest, scouting.pair_coverage >= COVERAGE)
        priors.append(Prior.of(space, both, [*products, scouting.candidates]))
    return priors, scoutings


def evolve(
    score: InnerScores, priors: Sequence[Prior], procedure: Procedure, monitor: Monitor
) -> list[Evolved]:
    """A finished search for each prior. Each but the user's own gets a copy of the callback."""
    space, strategy = procedure.space, procedure.strategy
    callbacks = [deepcopy(procedure.callback) for _ in priors]
    if monitor.first_is_users:
        callbacks[0] = procedure.callback or ignore

    def watch(archive: Archive) -> None:
        monitor.archive = archive

    random = partial(stream, procedure.resampler.seed, "search")
    with timed("search"):
        evolved = genetic.evolve(
            score, space, priors, strategy, random, callbacks, monitor.on_progress, watch
        )
    for problem, search in enumerate(evolved):
        # Later generations have been bred away from whatever fails, so the first counts alone too.
        for count in (strategy.population, len(search.scores)):
            _refuse_failures(score, problem, search, count)
        if not search.leader:
            raise JaxgaError(
                "The model failed on every subset. "
                "If it diverged, lower the learning rate, or let jaxga scale the columns."
            )
    return evolved


def _refuse_failures(score: InnerScores, problem: int, search: Evolved, count: int) -> None:
    """Where an estimator or scorer fails on most subsets, the winner is only what was left."""
    failed = ~np.isfinite(search.scores[:count])
    if failed.mean() <= 0.5:
        return
    features = search.features(int(failed.argmax()))
    if cause := score.failure(problem, np.array(features)):
        share = "every subset" if failed.all() else "most subsets"
        names = listing(score.problems[problem].dataset.names_of(features))
        raise JaxgaError(f"The model failed on {share}, first on {names}. {cause}")
