"""What each outer fold's winner said of the rows that it never saw."""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float, Int, Shaped

from jaxga.assessment.judge import Judge
from jaxga.resampling.folds import Side
from jaxga.scoring.formulas import log_probabilities
from jaxga.scoring.metrics import METRICS, Outputs
from jaxga.scoring.pooling import pooled, scorable
from jaxga.tables.dataset import Dataset

MOST_GROUPS = 1000
"""With more groups than this, none gets a score of its own."""


@dataclass(frozen=True)
class GroupScore:
    group: str
    rows: int
    score: float
    """Of all its held-out predictions together."""


@dataclass(frozen=True, eq=False)
class Predictions:
    """An entry for each row in each round of folds that tested it."""

    row: Int[np.ndarray, " entries"]
    """Its position among the rows of its table, from 0."""
    repeat: Int[np.ndarray, " entries"]
    fold: Int[np.ndarray, " entries"]
    """Both count from 1."""
    truth: Shaped[np.ndarray, " entries"]
    prediction: Shaped[np.ndarray, " entries"]
    """Both are positions in `classes`, or values."""
    weights: Float[np.ndarray, " entries"]
    classes: tuple[object, ...] | None
    probabilities: Float[np.ndarray, "classes entries"] | None
    """None for regression, and for a model that gives none."""
    confidence: Float[np.ndarray, "classes entries"] | None
    """Anything that rises with a class's probability."""
    baselines: list[Float[np.ndarray, "classes entries"]]
    """The `confidence` of each baseline. There is none for regression."""
    group_metric: str
    groups: list[GroupScore]


def predictions_of(
    judge: Judge, dataset: Dataset, outputs: list[Outputs], baselines: list[list[Outputs]]
) -> Predictions:
    """`outputs` are one model's on each fold, and so is each of the `baselines`."""
    plan, classes = judge.plan, dataset.classes
    rows = np.concatenate([split.test for split in plan.splits])
    places = [(r + 1, f + 1) for r, own in enumerate(plan.repeats) for f in range(len(own))]
    repeat, fold = np.repeat(places, [len(split.test) for split in plan.splits], axis=0).T
    said = np.concatenate(outputs, axis=-1)
    prediction, logs, others = said[0, 0], None, []
    if classes is not None:
        prediction = said[0, : len(classes)].argmax(axis=0)
        models = [said, *(np.concatenate(each, axis=-1) for each in baselines)]
        logs, *others = (log_probabilities(each[0, -len(classes) :]) for each in models)
    return Predictions(
        rows if dataset.positions is None else dataset.positions[rows],
        repeat,
        fold,
        dataset.target[rows],
        prediction,
        dataset.row_weights[rows],
        classes,
        np.exp(logs) if logs is not None and judge.model.gives_probabilities else None,
        logs,
        others,
        *_group_scores(judge, dataset, rows, said),
    )


def _group_scores(
    judge: Judge, dataset: Dataset, rows: np.ndarray, said: Outputs
) -> tuple[str, list[GroupScore]]:
    """By the run's metric if it suits every group; else by accuracy, or by absolute error."""
    groups = dataset.users_groups
    if groups is None or len(codes := np.unique(groups[rows])) > MOST_GROUPS:
        return "", []
    labels, members = pooled(judge.plan.folds), [np.flatnonzero(groups[rows] == g) for g in codes]
    parts = [replace(labels, test=Side(*(a[own] for a in labels.test))) for own in members]
    metric = judge.metric
    if metric.custom or metric.relative or not all(scorable(metric, part) for part in parts):
        metric = METRICS["accuracy" if dataset.classes else "neg_mean_absolute_error"]
    return metric.name, [
        GroupScore(
            dataset.group_names[code] if dataset.group_names else str(code),
            len(np.unique(rows[own])),
            float(metric.on_fold(said[..., own], part)[0]),
        )
        for code, own, part in zip(codes.tolist(), members, parts, strict=True)
    ]
