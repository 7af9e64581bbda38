"""What a network is and how it trains, and the schedule that follows for a fold."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from jaxga.resampling.folds import Fold

ROW_MULTIPLE = 32
NARROWEST = 8
WIDE = 64
MOST_STEPS = 1000


@dataclass(frozen=True)
class NetworkSettings:
    """A ReLU network trained by Adam, with weight decay added to the gradient."""

    hidden: tuple[int, ...] = (16, 16)
    epochs: int | None = None
    """Passes over the training rows. None counts `steps` instead."""
    steps: int = 100
    """Adam steps for a fold that is one batch. They grow with the root of the number of batches."""
    learning_rate: float = 0.04
    weight_decay: float | None = None
    """None follows the number of independent training rows, and the job's decay level."""
    sparsity: float = 0.0
    """The group lasso on an input's weights ends at this over the root of the independent rows."""
    anneal: bool = True
    """Lower the rate to zero along a cosine."""
    batch_rows: int | None = 512
    """Larger folds train in mini-batches of at most this many rows. None is always full batch."""
    first_gain: float = 1.0
    """Scales the first layer's initial weights."""
    balanced: bool = False
    """Give every class the same weight in the loss."""
    padding: str = "usual"
    """Of the inputs: "coarse" for networks so few that compiling would outlast their training, and
    "tight" for very many of one size."""
    precision: str = "auto"
    engine: str = "auto"


class Schedule(NamedTuple):
    """How any network trains on one fold."""

    batches: int
    rows: int
    """In a batch, padding included."""
    steps: int
    rate: float
    anneal: bool
    decay: float | None
    outputs: int
    """One output is regression."""
    features: int
    half: bool
    """Whether the fold's numbers are safe in half precision."""


def schedule_for(settings: NetworkSettings, capacity: int) -> tuple[int, int, int]:
    """For this many training rows: the batches, the rows of a batch, and the steps."""
    batches = math.ceil(capacity / (settings.batch_rows or capacity))
    rows = math.ceil(capacity / (batches * ROW_MULTIPLE)) * ROW_MULTIPLE
    if settings.epochs is None:
        steps = min(round(settings.steps * math.sqrt(batches)), MOST_STEPS)
    else:
        steps = settings.epochs * batches
    return min(batches, steps), rows, steps


def schedule_of(settings: NetworkSettings, fold: Fold, half: bool = False) -> Schedule:
    (batches, rows, steps), decay = schedule_for(settings, fold.capacity), settings.weight_decay
    outputs = 1 if fold.classes is None else len(fold.classes)
    rate, features = settings.learning_rate, fold.view.encoder.features
    return Schedule(batches, rows, steps, rate, settings.anneal, decay, outputs, features, half)


def padded_width(inputs: int, features: int, padding: str = "usual") -> int:
    """A power of two, or the table's own width where that is near, which saves a compilation.

    Wide subsets are few, so their widths are powers of four.
    """
    if padding == "coarse" and inputs <= features <= WIDE:
        return features
    if padding == "tight" and WIDE / 2 < inputs <= WIDE:
        return -(-inputs // 16) * 16
    bits = (max(inputs, NARROWEST) - 1).bit_length()
    width = 1 << (bits + bits % 2 if padding == "coarse" or inputs > 2 * WIDE else bits)
    return features if inputs <= features <= 1.5 * width else width
