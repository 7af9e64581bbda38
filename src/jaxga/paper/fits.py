"""Tables 3 and 4: training and test accuracy on all columns, both from one training."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from jaxtyping import Float

from jaxga.core.setup import Run
from jaxga.engine.jobs import Jobs
from jaxga.paper import published
from jaxga.paper.protocol import PAPER
from jaxga.paper.results import Accuracy, Fit
from jaxga.paper.study import Study
from jaxga.progress import reporter
from jaxga.resampling.folds import Fold, Side
from jaxga.resampling.seeds import model_seeds, stream
from jaxga.resampling.splits import Split, draw_folds, draw_holdout
from jaxga.scoring.metrics import METRICS
from jaxga.subsets import whole
from jaxga.tables.dataset import Dataset

_WAVE_CELLS = 100_000_000
"""Every split holds its own scaled copy of the table, so repeats train in waves of this size."""


def accuracies(run: Run, folds: Sequence[Fold], jobs: Jobs) -> Float[np.ndarray, "jobs 2"]:
    """Each job's accuracy on its training rows and on its test rows."""
    widened = [
        replace(fold, test=Side(*map(np.concatenate, zip(fold.train, fold.test, strict=True))))
        for fold in folds
    ]
    evaluation = run.evaluator.on(run.model.predicting, widened, len(jobs))
    results, scores = evaluation.results(jobs, reporter(run.on_progress, "training")), []
    for result, index in zip(results, jobs.fold.tolist(), strict=True):
        fold, outputs = folds[index], run.model.predicting.read(result[None], widened[index])
        sides = zip(
            np.split(outputs, [len(fold.train.at)], axis=-1), (fold.train, fold.test), strict=True
        )
        scores.append(
            [METRICS["accuracy"].on_fold(said, replace(fold, test=side))[0] for said, side in sides]
        )
    return np.array(scores)


def all_columns(run: Run, dataset: Dataset) -> tuple[Fold, Jobs]:
    """The baseline: every column, on the fold and with the seed that the GA uses."""
    (fold,) = run.resampler.inner(dataset, dataset.usable_rows).search
    return fold, Jobs.of(whole(dataset.feature_count), 0, model_seeds(run.seed, "inner", 1))


def table_3(study: Study) -> list[Fit]:
    """Each repeat has a split and first weights of its own, the same for both topologies."""
    dataset = replace(study.dataset, groups=None)
    first_weights = model_seeds(study.ann.seed, "repeats", published.REPEATS)
    cells = len(dataset.usable_rows) * len(dataset.names) * published.FOLDS * published.REPEATS
    count = min(cells // _WAVE_CELLS + 1, published.REPEATS)
    waves = np.array_split(np.arange(published.REPEATS), count)
    fits: list[Fit] = []
    for (hidden, validation), printed in published.TABLE_3.items():
        run, scores = study.run(hidden=hidden), []
        for number, wave in enumerate(waves, len(fits) * count):
            drawn = [
                (split, first_weights[repeat])
                for repeat in wave.tolist()
                for split in _splits(dataset, validation, stream(run.seed, "repeat", repeat))
            ]
            splits, seeds = zip(*drawn, strict=True)
            folds = run.resampler.folds(dataset, splits)
            jobs = Jobs.of(whole(dataset.feature_count), range(len(folds)), seeds)
            scores.append(
                accuracies(study.part(run, number, len(published.TABLE_3) * count), folds, jobs)
            )
        name = "-".join(map(str, (len(dataset.names), *hidden, len(dataset.classes or ()))))
        ours = Accuracy(*np.concatenate(scores).mean(axis=0).tolist())
        fits.append(Fit(name, validation, ours, Accuracy(*printed)))
    return fits


def table_4(study: Study) -> list[Fit]:
    """The paper does not say whether it scaled the SVM's inputs, so both are tried."""
    models = (("SVM, scaled", "svm", True), ("SVM, unscaled", "svm", False), ("ANN", "ann", True))
    fits = []
    for index, (name, model, scale) in enumerate(models):
        run = study.part(study.run(estimator=model, scale=scale), index, len(models))
        fold, job = all_columns(run, study.dataset)
        ours = Accuracy(*accuracies(run, [fold], job)[0].tolist())
        fits.append(Fit(name, published.HOLDOUT, ours, Accuracy(*published.TABLE_4[model])))
    return fits


def _splits(dataset: Dataset, validation: str, rng: np.random.Generator) -> list[Split]:
    if validation == published.HOLDOUT:
        return [draw_holdout(dataset, dataset.usable_rows, PAPER.cv, rng)]
    return draw_folds(dataset, dataset.usable_rows, published.FOLDS, rng)
