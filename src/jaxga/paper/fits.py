"""Tables 3 and 4: training and test accuracy on all columns, both from one training."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from jaxtyping import Float

from jaxga.core.preset import PAPER
from jaxga.fitness.bench import Bench
from jaxga.fitness.estimators import EstimatorModel
from jaxga.fitness.fitness import Learner
from jaxga.fitness.metrics import METRICS, Metric, Outputs
from jaxga.fitness.networks import NetworkModel
from jaxga.fitness.svm import svm_model
from jaxga.paper import published
from jaxga.paper.lab import Lab
from jaxga.paper.results import Accuracy, Fit
from jaxga.resampling.folds import Job, Labels, Side
from jaxga.resampling.splits import Split, draw_folds, draw_holdout
from jaxga.subsets import subset_of
from jaxga.tables.dataset import Dataset

_WAVE_CELLS = 100_000_000
"""Every split holds its own scaled copy of the table, so repeats train in waves of this size."""


class _BothSides(Metric):
    """Scores a fold whose test side is its training rows followed by its test rows."""

    def on_fold(
        self, outputs: Outputs, fold: Labels, inputs: object = None
    ) -> Float[np.ndarray, "jobs 2"]:
        cut, accuracy = len(fold.train.at), METRICS["accuracy"]
        scores = []
        for rows in (slice(cut), slice(cut, None)):
            side = Side(*(array[rows] for array in fold.test))
            scores.append(accuracy.on_fold(outputs[..., rows], replace(fold, test=side)))
        return np.hstack(scores)


def accuracies(bench: Bench, jobs: Sequence[Job]) -> Float[np.ndarray, "jobs 2"]:
    """Each job's accuracy on its training rows and on its test rows."""
    metric = _BothSides("training_and_test_accuracy", METRICS["accuracy"].function, "labels")
    model: Learner = NetworkModel(bench.trainer, metric)
    if isinstance(bench.model, EstimatorModel):
        model = svm_model(metric, False, bench.model.n_jobs)
    widened = []
    for subset, fold, seed in jobs:
        both = Side(*map(np.concatenate, zip(fold.train, fold.test, strict=True)))
        widened.append(Job(subset, replace(fold, test=both), seed))
    vectors = bench.fitness.vectors(model, widened, bench.reporter("training"))
    return np.array([np.resize(vector, 2) for vector in vectors])  # A failure is a single NaN.


def all_columns(bench: Bench, dataset: Dataset) -> Job:
    """The baseline's job: every column, on the split and with the seed that the GA uses."""
    everything = subset_of(range(dataset.gene_count))
    return bench.trials(dataset, dataset.usable_rows).jobs([everything], [0])[0]


def table_3(lab: Lab) -> list[Fit]:
    """Each repeat has a split and first weights of its own, the same for both topologies."""
    dataset = replace(lab.dataset, groups=None)
    everything = subset_of(range(dataset.gene_count))
    cells = len(dataset.usable_rows) * len(dataset.names) * published.FOLDS * published.REPEATS
    count = min(cells // _WAVE_CELLS + 1, published.REPEATS)
    waves = np.array_split(np.arange(published.REPEATS), count)
    fits: list[Fit] = []
    for (hidden, validation), printed in published.TABLE_3.items():
        bench, scores = lab.bench(hidden=hidden), []
        for number, wave in enumerate(waves, len(fits) * count):
            drawn = [
                (split, bench.seed + repeat)
                for repeat in wave.tolist()
                for split in _splits(dataset, validation, bench.rng("repeat", repeat))
            ]
            splits, seeds = zip(*drawn, strict=True)
            folds = bench.folds(dataset, splits)
            jobs = [Job(everything, fold, seed) for fold, seed in zip(folds, seeds, strict=True)]
            scores.append(accuracies(lab.part(bench, number, len(published.TABLE_3) * count), jobs))
        name = "-".join(map(str, (len(dataset.names), *hidden, len(dataset.classes or ()))))
        ours = Accuracy(*np.concatenate(scores).mean(axis=0).tolist())
        fits.append(Fit(name, validation, ours, Accuracy(*printed)))
    return fits


def table_4(lab: Lab) -> list[Fit]:
    """The paper does not say whether it scaled the SVM's inputs, so both are tried."""
    models = (("SVM, scaled", "svm", True), ("SVM, unscaled", "svm", False), ("ANN", "ann", True))
    fits = []
    for index, (name, model, scale) in enumerate(models):
        bench = lab.part(lab.bench(estimator=model, scale=scale), index, len(models))
        ours = Accuracy(*accuracies(bench, [all_columns(bench, lab.dataset)])[0].tolist())
        fits.append(Fit(name, published.HOLDOUT, ours, Accuracy(*published.TABLE_4[model])))
    return fits


def _splits(dataset: Dataset, validation: str, rng: np.random.Generator) -> list[Split]:
    if validation == published.HOLDOUT:
        return [draw_holdout(dataset, dataset.usable_rows, PAPER.cv, rng)]
    return draw_folds(dataset, dataset.usable_rows, published.FOLDS, rng)
