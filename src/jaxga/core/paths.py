"""The first stages of a selection: the screening, and the eliminations that give a path."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from jaxga.core.procedure import Procedure
from jaxga.progress import OnProgress, Progress
from jaxga.ranking.elimination import MOST_INPUTS, Order, Task, Trial
from jaxga.ranking.screening import marginal_orders, originals_of
from jaxga.resampling.folds import make_folds, make_view, training_fold
from jaxga.resampling.resampler import InnerFolds
from jaxga.resampling.splits import Split
from jaxga.scoring.validator import Validator
from jaxga.search.choice import Candidate, Path, best_method
from jaxga.search.space import Features, Space
from jaxga.stopwatch import timed
from jaxga.subsets import size_grid
from jaxga.validation import Validation


def screen(problems: Sequence[InnerFolds], procedure: Procedure) -> list[Task]:
    """Order the features by what each says on its own: on all the rows, and inside each fold."""
    space, tasks = procedure.space, []
    kept = np.isin(np.arange(space.features), space.forced)
    precedence = np.select([kept, space.affordable], [0, 1], 2)
    for problem in problems:
        dataset, folds, view = problem.dataset, problem.validation, problem.validation[0].view
        if not (procedure.resampler.reshape and procedure.resampler.scale):
            splits = [Split(view.rows[fold.train.at], view.rows[fold.test.at]) for fold in folds]
            view = make_view(dataset, problem.rows, gaps=True, reshape=True)
            folds = make_folds(dataset, view, splits)
        whole = training_fold(dataset, problem.rows, view)
        orders = marginal_orders([whole, *folds])
        starts = np.take_along_axis(orders, np.argsort(precedence[orders], kind="stable"), axis=1)
        most = int(space.affordable.sum())
        leading = starts[0, : min(most, MOST_INPUTS)]
        originals = originals_of(
            whole, leading[np.lexsort((space.prices[leading], ~kept[leading]))]
        )
        tasks.append(Task(whole, folds, starts, kept, space.prices, most, originals))
    return tasks


@timed("eliminating")
def eliminate(
    tasks: Sequence[Task],
    procedure: Procedure,
    validator: Validator,
    on_progress: OnProgress,
) -> list[Path]:
    """Try each kind of elimination inside the folds. The best one is then made on all rows."""
    heads = partial(_heads, procedure.space)
    curves: list[dict[str, list[Validation]]] = [{} for _ in tasks]
    # Only the linear model can use the small difference between a column and its copy.
    distinct = [task.without_copies() for task in tasks]
    given = {name: tasks if name == "linear" else distinct for name in procedure.eliminators}
    entered: dict[str, list[int]] = {}
    for number, (method, eliminator) in enumerate(procedure.eliminators.items()):
        on_progress(Progress("eliminating", number / len(procedure.eliminators)))
        trials = eliminator.trials(given[method], heads)
        entered[method] = [trial.entered for trial in trials]
        for own, curve in zip(curves, _curves(trials, validator, procedure), strict=True):
            own[method] = curve

    methods, paths = list(map(best_method, curves)), dict[int, Path]()
    for method in dict.fromkeys(methods):
        places = [place for place, own in enumerate(methods) if own == method]
        orders = procedure.eliminators[method].orders([given[method][place] for place in places])
        for place, order in zip(places, orders, strict=True):
            steps: dict[Features, Candidate] = {}
            for step in zip(
                heads(order, entered[method][place]), curves[place][method], strict=True
            ):
                steps.setdefault(step[0], Candidate(*step))  # A budget may stop the heads growing.
            paths[place] = Path(
                method,
                order,
                list(steps.values()),
                validator.baselines[place],
                tasks[place].originals,
            )
    return [paths[place] for place in range(len(tasks))]


def _curves(
    trials: Sequence[Trial], validator: Validator, procedure: Procedure
) -> list[list[Validation]]:
    """Each problem's validation at each size."""
    if procedure.model_validates:
        return validator.by_fold([[*zip(*trial.subsets, strict=True)] for trial in trials])
    return [rows.validations(t.answers) for rows, t in zip(validator.rows, trials, strict=True)]


def _heads(space: Space, order: Order, entered: int) -> list[Features]:
    largest = int(np.clip(entered, space.smallest, space.largest))
    return [space.head(order, size) for size in size_grid(space.smallest, largest)]
