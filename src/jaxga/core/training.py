"""How a run prepared its inputs and trained its models, as a methods section must say."""

from dataclasses import dataclass

import numpy as np

from jaxga.core.setup import Run
from jaxga.models.network.settings import NetworkSettings
from jaxga.resampling.encoding import BENT, GAP, TIME, WAVE
from jaxga.resampling.folds import Fold
from jaxga.scoring.compiled import CompiledScores
from jaxga.tables.dataset import Dataset


@dataclass(frozen=True)
class Training:
    """Of one model, read from a fold that it was trained on."""

    preprocessing: list[str]
    """The steps that some column took: "scaled", "clipped", "imputed", "marked", "text", "codes",
    "tails", "dates" and "seasons". Only "given" if the model took the user's own columns."""
    balanced: bool
    """Whether every class weighed the same."""
    network: NetworkSettings | None
    """None for a model that is not trained by gradient steps."""
    decay_levels: int
    """How many levels of weight decay the final model chooses among."""


def training_of(run: Run, dataset: Dataset, fold: Fold) -> Training:
    return Training(
        ["given"] if dataset.source is not None else _preprocessing(dataset, fold),
        run.model.balanced and dataset.classes is not None,
        run.networks.settings if isinstance(run.model, CompiledScores) else None,
        sum(candidate.kind == "model" for candidate in run.candidates),
    )


def _preprocessing(dataset: Dataset, fold: Fold) -> list[str]:
    encoder = fold.view.encoder
    is_text = np.array([levels is not None for levels in dataset.levels])[encoder.column]
    taken = {
        "scaled": encoder.scales and not is_text.all(),
        "clipped": np.isfinite(encoder.fences[:, ~is_text]).any(),
        "imputed": np.isnan(dataset.values.min()),
        "marked": GAP in encoder.level,
        "text": is_text.any(),
        "codes": (encoder.level[~is_text] >= 0).any(),
        "tails": BENT in encoder.level,
        "dates": TIME in encoder.level,
        "seasons": (encoder.level <= WAVE).any(),
    }
    return [step for step, applies in taken.items() if applies]
