"""The model that gives the held-out scores, where it is not the one that searched."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jaxga.engine.jobs import STRONGEST
from jaxga.resampling.resampler import InnerFolds
from jaxga.scoring.evaluator import Evaluator, ScoringModel
from jaxga.scoring.inner import InnerScores
from jaxga.search.asking import answered, together
from jaxga.search.ladder import Choice, Pick
from jaxga.search.sizing import best_shrinkage
from jaxga.subsets import subsets_of


def reshrunk(
    evaluator: Evaluator,
    model: ScoringModel,
    problems: Sequence[InnerFolds],
    choices: Sequence[Choice],
    seed: int,
) -> list[Choice]:
    """Each choice with the shrinkage that suits `model`, on the rows that made the choice."""
    picks = [[choice.chosen, choice.whole, *choice.rungs] for choice in choices]
    firsts = np.cumsum([0, *(sum(problem.counts) for problem in problems)])
    steps = [
        best_shrinkage(
            [subsets_of([pick.genes] * problem.counts[0]) for pick in own], STRONGEST + 1, first
        )
        for own, problem, first in zip(picks, problems, firsts, strict=False)
    ]
    scores = InnerScores(evaluator, model, problems, 3 * len(picks[0]), seed)
    found, changed = answered(together(steps), lambda ask: scores(*ask)), []
    for choice, own, levels in zip(choices, picks, found, strict=True):
        new: list[Pick] = [replace(p, shrinkage=int(s)) for p, s in zip(own, levels, strict=True)]
        changed.append(replace(choice, chosen=new[0], whole=new[1], rungs=new[2:]))  # type: ignore[arg-type]
    return changed
