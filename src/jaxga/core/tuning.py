"""The model that is tested and saved: a blend of candidates, as inner folds favour them."""

from collections.abc import Collection, Sequence
from itertools import product

import numpy as np

from jaxga.assessment.judge import Pick, Picks
from jaxga.core.selection import Selection
from jaxga.core.setup import Run
from jaxga.resampling.folds import Fold
from jaxga.resampling.resampler import InnerFolds
from jaxga.resampling.seeds import model_seeds
from jaxga.scoring.candidates import Blend, Fit, Fitter
from jaxga.scoring.linear import MOST_CUT
from jaxga.scoring.stacking import stacked
from jaxga.search.grid import curve_limits
from jaxga.search.space import Features, Space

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
    """The blend that does best on each problem's inner folds, for its subset.

    With `everything`, all columns get one too, and so do the kept ones. Any other size on the curve
    takes that of the subset or of all columns, whichever is nearer.
    """
    whole = tuple(range(space.features))
    wanted = [(problem, selection.choice.chosen) for problem, selection in enumerate(selections)]
    if everything:  # The ends of the curve are only tested, and the first problem has no test rows.
        ends = [whole, space.forced] if space.forced else [whole]
        wanted += product(range(1, len(selections)), ends)
    networks_won = [at for at, each in enumerate(selections) if each.elimination == "networks"]
    blends = dict(zip(wanted, blends_of(run, problems, wanted, networks_won), strict=True))
    found = []
    for problem, selection in enumerate(selections):
        chosen, all_features = (
            Pick(features, blends.get((problem, features), Blend()))
            for features in (selection.choice.chosen, whole)
        )
        subsets = [selection.choice.at(limit, space) for limit in curve_limits(space)]
        middle = np.sqrt(len(chosen.features) * space.features)
        nearer = [chosen if len(subset) <= middle else all_features for subset in subsets]
        curve = [
            Pick(subset, blends.get((problem, subset), like.blend))
            for subset, like in zip(subsets, nearer, strict=True)
        ]
        found.append(Picks(chosen, all_features, curve, selection.search_score))
    return found


def blends_of(
    run: Run,
    problems: Sequence[InnerFolds],
    wanted: Sequence[tuple[int, Features]],
    networks_won: Collection[int] = (),
) -> list[Blend]:
    """For these features of these problems. In some, the `networks_won` the elimination."""
    if not run.is_tuned:
        return [Blend()] * len(wanted)
    folds = [fold for problem in problems for fold in problem.search]
    starts = np.cumsum([0, *(len(problem.search) for problem in problems)])
    fits = []
    for problem, features in wanted:
        kinds = {"model", "linear", "additive"}
        if len(features) > MOST_CUT:  # Exact fits of many columns are slow.
            kinds = {"model"} if problem in networks_won else {"model", "linear"}
        tried = [at for at, each in enumerate(run.candidates) if each.kind in kinds]
        sample = features[:: -(-len(features) // WIDEST)]
        own_folds = range(starts[problem], starts[problem + 1])
        fits.append([Fit(fold, sample, at) for at, fold in product(tried, own_folds)])
    seed = int(model_seeds(run.seed, "validation", 1)[0])
    fitter = Fitter(run.evaluator, run.candidates, folds, seed, 64)
    said, blends = iter(fitter([fit for own in fits for fit in own])), []
    for (problem, _), own in zip(wanted, fits, strict=True):
        by_fold: dict[int, list[np.ndarray]] = {}
        for fit in own:
            by_fold.setdefault(fit.candidate, []).append(next(said))
        outputs = {candidate: np.hstack(parts) for candidate, parts in by_fold.items()}
        blends.append(_blend(run, outputs, problems[problem].search))
    return blends


def _blend(run: Run, outputs: dict[int, np.ndarray], folds: Sequence[Fold]) -> Blend:
    """With one exact model at most. A second adds more time than skill."""
    how = {"balanced": run.model.balanced, "calibrated": run.calibrates}
    blend = stacked(outputs, folds, run.model.metric, **how)
    exact = [member for member in blend.members if run.candidates[member].kind != "model"]
    if len(exact) < 2:
        return blend
    return _blend(run, {at: own for at, own in outputs.items() if at != exact[-1]}, folds)
