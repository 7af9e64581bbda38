"""What a network is and how it trains, and the compiled shape that follows for one job."""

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
    precision: str = "float32"
    engine: str = "xla"


class Shape(NamedTuple):
    """Everything that a compiled program fixes, besides the settings and the chunk size."""

    sizes: tuple[int, ...]
    """Padded inputs, hidden widths, outputs. One output is regression."""
    batches: int
    rows: int
    test_rows: int
    steps: int

    @property
    def parameters(self) -> int:
        return sum((a + 1) * b for a, b in zip(self.sizes, self.sizes[1:], strict=False))


def weight_decay_of(settings: NetworkSettings, shape: Shape) -> float:
    if settings.weight_decay is not None:
        return settings.weight_decay
    return min(DECAY_ROWS / (shape.batches * shape.rows), STRONGEST_DECAY)


def padded_width(inputs: int, genes: int) -> int:
    """A power of two, or the table's own width where that is near, which saves a compilation."""
    width = max(NARROWEST, 1 << (inputs - 1).bit_length())
    return genes if inputs <= genes <= 1.5 * width else width


def shape_of(settings: NetworkSettings, fold: Fold, width: int) -> Shape:
    batches = math.ceil(fold.capacity / (settings.batch_rows or fold.capacity))
    rows = _round_up(math.ceil(fold.capacity / batches), ROW_MULTIPLE)
    if settings.epochs is None:
        steps = min(round(settings.steps * math.sqrt(batches)), MOST_STEPS)
    else:
        steps = settings.epochs * batches
    outputs = 1 if fold.classes is None else len(fold.classes)
    test_rows = _round_up(max(len(fold.test.at), 1), rows)
    return Shape((width, *settings.hidden, outputs), min(batches, steps), rows, test_rows, steps)


def _round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple
