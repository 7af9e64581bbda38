"""From what the user typed to a metric."""

from dataclasses import replace
from typing import Any

from jaxga.errors import JaxgaError
from jaxga.scoring.metrics import METRICS, Metric
from jaxga.tables.names import listing, normalise, quote

_ALIASES = {"auc": "roc_auc", "log_loss": "neg_log_loss", "mae": "neg_mean_absolute_error"}


def find_metric(
    scoring: Any, classes: tuple[object, ...] | None, pos_label: object = None
) -> Metric:
    """A built-in metric by name, any other scikit-learn scorer, or the task's default."""
    if scoring is None:
        scoring = "r2" if classes is None else "balanced_accuracy"
    if isinstance(scoring, str):
        scoring = scoring.strip().lower().replace("-", "_").replace(" ", "_")
        scoring = _ALIASES.get(scoring, scoring)
    if isinstance(scoring, str) and scoring in METRICS:
        metric = METRICS[scoring]
    else:
        from jaxga.scoring.scorers import metric_from_scorer

        metric = metric_from_scorer(scoring, classes)
    if (metric.needs == "values") != (classes is None):
        task = "regression" if classes is None else "classification"
        raise JaxgaError(
            f"The metric {metric.name} does not suit this {task} target. "
            "Choose another metric, or set the task."
        )
    if classes is not None and len(classes) == 2:
        positive = _positive(classes, pos_label)
        return replace(metric, positive=positive) if metric.of_one_class else metric
    if pos_label is not None:
        raise JaxgaError("A positive class (--positive, pos_label) needs a target of two classes.")
    return replace(metric, of_one_class=False)


def _positive(classes: tuple[object, ...], wanted: object) -> int:
    """As in scikit-learn, 1 or True where the labels have it; otherwise the last."""
    if wanted is None:
        return 0 if classes[0] in (1, "1") else 1
    for same in (
        lambda label: label == wanted,
        lambda label: normalise(label) == normalise(wanted),
    ):
        if matches := [index for index, label in enumerate(classes) if same(label)]:
            return matches[0]
    raise JaxgaError(f"The positive class {quote(wanted)} is not one of {listing(classes)}.")
