"""What a model with no columns can score."""

from collections.abc import Sequence

import numpy as np

from jaxga.resampling.folds import Labels
from jaxga.scoring.metrics import Metric, Outputs
from jaxga.scoring.pooling import CERTAIN, pooled

_GUESSED_CELLS = 20_000
_MOST_CONSTANTS = 8


def blind_outputs(
    metric: Metric, folds: Sequence[Labels], pool: bool
) -> tuple[float, list[Outputs]]:
    """The best way to answer without looking at a row: its score, and its answers on each fold.

    The best way differs by metric: the majority for accuracy, always "yes" for F1, guessing at the
    class rates for macro F1, the median for MAE. A weaker one makes noise look like signal. The
    score is NaN if the metric can judge none, as when a scorer needs a model's coefficients.
    """
    cells = sum(len(fold.test.at) for fold in folds) * folds[0].outputs
    draws = int(np.clip(_GUESSED_CELLS // cells, 1, 64))
    rng, together = np.random.default_rng(0), pooled(folds)
    ways = list(zip(*(_ways(metric, fold, draws, rng) for fold in folds), strict=True))

    def score(way: Sequence[Outputs]) -> float:
        if pool:
            return metric.on_rows(np.concatenate(way, axis=-1), together).mean()
        return float(
            np.mean([metric.on_rows(*pair).mean() for pair in zip(way, folds, strict=True)])
        )

    scores = np.array([score(way) for way in ways])
    best = int(np.nan_to_num(scores, nan=-np.inf).argmax())
    return float(scores[best]), list(ways[best])


def _ways(metric: Metric, fold: Labels, draws: int, rng: np.random.Generator) -> list[Outputs]:
    rows, classes = len(fold.test.at), len(fold.classes or ())

    def always(outputs: object) -> Outputs:
        answer = np.array(outputs, float)[None, :, None]
        return np.broadcast_to(answer, (*answer.shape[:2], rows))

    ways = []
    # In a series, the latest rows foretell the next ones, and no column is needed for that.
    for known in (np.arange(len(fold.train.at)), *(fold.latest or ())):
        target, weights = fold.train.target[known], fold.train.weights[known]
        if classes:
            rates = np.bincount(target, weights, classes) / weights.sum()
            ways.append(always(np.log(np.maximum(rates, 1e-15))))
        else:
            median = np.quantile(target, 0.5, weights=weights, method="inverted_cdf")
            ways += [always([np.average(target, weights=weights)]), always([median])]
    if not classes:
        return ways
    if metric.needs in ("ranks", "probabilities"):
        return [*ways, always(np.zeros(classes))]
    certain = CERTAIN * np.eye(classes)
    if not metric.linear:
        guesses = rng.choice(
            fold.train.target, (draws, rows), p=fold.train.weights / fold.train.weights.sum()
        )
        ways.append(certain[guesses].transpose(0, 2, 1))
    # Where the classes drift, the test rows' majority is not the training rows'.
    return ways + [always(answer) for answer in (certain[-1], *certain[:-1][:_MOST_CONSTANTS])]
