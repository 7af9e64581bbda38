"""The model that is tested and saved: how strongly it is regularised, and whether it is linear."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jaxga.assessment.judge import Pick, Picks
from jaxga.core.selection import Selection
from jaxga.core.setup import Run
from jaxga.engine.jobs import STRONGEST
from jaxga.resampling.resampler import InnerFolds
from jaxga.scoring.validator import Validator
from jaxga.search.grid import curve_limits
from jaxga.search.space import Space

WIDEST = 1024
"""A model of more features is slow, so it is tuned on an even sample of this many."""


def tune(
    run: Run,
    problems: Sequence[InnerFolds],
    selections: Sequence[Selection],
    space: Space,
    *,
    everything: bool = True,
) -> list[Picks]:
    """The model that does best on each problem's inner folds, for its subset and for `everything`.

    A size on the curve takes the model of whichever of the two is nearer.
    """
    whole = Pick(tuple(range(space.features)))
    wanted = [[Pick(each.choice.chosen), whole] for each in selections]
    if run.model.tunes_decay:
        count = 2 if everything else 1
        linear = [each.elimination != "networks" for each in selections]
        tuned = _best_models(run, problems, [own[:count] for own in wanted], linear)
        wanted = [[*new, *own[count:]] for new, own in zip(tuned, wanted, strict=True)]
    found = []
    for (chosen, all_features), selection in zip(wanted, selections, strict=True):
        subsets = [selection.choice.at(limit, space) for limit in curve_limits(space)]
        middle = np.sqrt(len(chosen.features) * space.features)
        curve = [replace(chosen if len(s) <= middle else all_features, features=s) for s in subsets]
        found.append(Picks(chosen, all_features, curve, selection.search_score))
    return found


def _best_models(
    run: Run, problems: Sequence[InnerFolds], picks: list[list[Pick]], try_linear: list[bool]
) -> list[list[Pick]]:
    """The decay with the least error; or the linear model, if that then has the better score.

    The metric cannot choose the decay. It may prefer one that leaves weights with the right signs,
    but so small that they vanish in the next fit.
    """
    problems = [problem._replace(validation=problem.search) for problem in problems]
    subsets = [[p.features[:: -(-len(p.features) // WIDEST)] for p in own] for own in picks]
    networks = Validator(run.evaluator, run.model, problems, run.seed).by_decay(subsets)
    linear = {}
    if run.linear and (tried := np.flatnonzero(try_linear).tolist()):
        validator = Validator(run.evaluator, run.linear, [problems[at] for at in tried], run.seed)
        linear = dict(zip(tried, validator([subsets[at] for at in tried]), strict=True))

    def best(problem: int, at: int) -> Pick:
        features, levels = picks[problem][at].features, STRONGEST + 1
        by_level = networks[problem][at * levels : (at + 1) * levels]
        level = int(np.argmin([each.loss for each in by_level]))
        score = np.nan_to_num(by_level[level].score, nan=-np.inf)
        if problem in linear and linear[problem][at].score > score:
            return Pick(features, linear=True)
        return Pick(features, level)

    return [[best(problem, at) for at in range(len(own))] for problem, own in enumerate(picks)]
