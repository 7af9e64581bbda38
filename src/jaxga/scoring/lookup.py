"""From what the user typed to a metric."""

from typing import Any

from jaxga.errors import JaxgaError
from jaxga.scoring.metrics import METRICS, Metric

_ALIASES = {"auc": "roc_auc", "log_loss": "neg_log_loss", "mae": "neg_mean_absolute_error"}


def find_metric(scoring: Any, classes: tuple[object, ...] | None) -> Metric:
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
    return metric
