"""The model that is tested and saved: how strongly it is regularised, and whether it is linear."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jaxga.assessment.judge import Pick, Picks
from jaxga.core.selection import Selection
from jaxga.core.setup import Run
from jaxga.engine.jobs import STRONGEST
from jaxga.resampling.resampler import InnerFolds
from jaxga.scoring.inner import InnerScores
from jaxga.search.grid import curve_limits
from jaxga.search.space import Space
from jaxga.subsets import subsets_of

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
    flat, each = [pick for own in picks for pick in own], len(picks[0])
    subsets = subsets_of(pick.features[:: -(-len(pick.features) // WIDEST)] for pick in flat)
    problem, levels = np.arange(len(picks)).repeat(each), np.arange(STRONGEST + 1)
    scores = np.full((len(flat), len(levels) + 1), np.nan)
    networks = InnerScores(run.evaluator, run.model, problems, 32, run.seed)
    scores[:, :-1] = networks.means(
        subsets.repeat(len(levels), axis=0), problem.repeat(len(levels)), np.tile(levels, len(flat))
    ).reshape(len(flat), -1)
    if run.linear and (tried := np.array(try_linear)[problem]).any():
        linear = InnerScores(run.evaluator, run.linear, problems, 1, run.seed)
        scores[tried, -1] = linear.means(subsets[tried], problem[tried])
    best = np.nan_to_num(scores, nan=-np.inf).argmax(axis=1).tolist()
    tuned = [
        Pick(pick.features, linear=True) if at > STRONGEST else Pick(pick.features, at)
        for pick, at in zip(flat, best, strict=True)
    ]
    return [tuned[start : start + each] for start in range(0, len(tuned), each)]
