"""What a network is and how it trains, and the schedule that follows for a fold."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from jaxga.resampling.folds import Fold

ROW_MULTIPLE = 32
NARROWEST = 8
MOST_STEPS = 1000
DECAY_ROWS = 2.0
STRONGEST_DECAY = 0.01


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
    """None follows the number of training rows: the fewer, the stronger."""
    anneal: bool = True
    """Lower the rate to zero along a cosine."""
    batch_rows: int | None = 512
    """Larger folds train in mini-batches of at most this many rows. None is always full batch."""
    first_gain: float = 1.0
    """Scales the first layer's initial weights."""
    balanced: bool = False
    """Give every class the same weight in the loss."""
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
    decay: float
    outputs: int
    """One output is regression."""
    genes: int
    half: bool
    """Whether the fold's numbers are safe in half precision."""


def schedule_of(settings: NetworkSettings, fold: Fold, half: bool = False) -> Schedule:
    batches = math.ceil(fold.capacity / (settings.batch_rows or fold.capacity))
    rows = math.ceil(fold.capacity / (batches * ROW_MULTIPLE)) * ROW_MULTIPLE
    if settings.epochs is None:
        steps = min(round(settings.steps * math.sqrt(batches)), MOST_STEPS)
    else:
        steps = settings.epochs * batches
    batches, decay = min(batches, steps), settings.weight_decay
    if decay is None:
        decay = min(DECAY_ROWS / (batches * rows), STRONGEST_DECAY)
    outputs = 1 if fold.classes is None else len(fold.classes)
    rate, genes = settings.learning_rate, fold.view.encoder.genes
    return Schedule(batches, rows, steps, rate, settings.anneal, decay, outputs, genes, half)


def padded_width(inputs: int, genes: int) -> int:
    """A power of two, or the table's own width where that is near, which saves a compilation."""
    width = max(NARROWEST, 1 << (inputs - 1).bit_length())
    return genes if inputs <= genes <= 1.5 * width else width
