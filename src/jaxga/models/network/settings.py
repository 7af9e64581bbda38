"""What a network is and how it trains, and the schedule that follows for a fold."""

import math
from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxga.docstrings import documented
from jaxga.engine.family import Schedule
from jaxga.engine.pool import Chunk, power_of
from jaxga.errors import JaxgaError
from jaxga.options import NetworkOptions
from jaxga.resampling.folds import Fold

ROW_MULTIPLE = 32
NARROWEST = 8
STEP_ROWS = 512
MOST_STEPS = 4000
DECAY_ROWS = 2.0
"""The usual weight decay is this over the independent rows, up to `MOST_USUAL_DECAY`."""
MOST_USUAL_DECAY = 0.01
STRONGEST_DECAY = 0.5
"""At the highest level. It leaves a network with hidden layers little more than the mean target."""


@documented(NetworkOptions)
@dataclass(frozen=True)
class NetworkSettings:
    """The built-in network and its training, for `PopulationTrainer`.

    It is a ReLU network trained by Adam, with weight decay added to the gradient.

    Parameters
    ----------
    {hidden}
    epochs : int, default=None
        Passes over the training rows. None counts `steps` instead.
    steps : int, default=100
        Adam's steps for up to 512 training rows. With more rows, the steps grow with the square
        root of their number. There are never more than 4,000.
    {learning_rate}
    weight_decay : float, default=None
        The penalty on large weights. Default: 2 over the number of independent training rows, and
        at most 0.01.
    sparsity : float, default=0.0
        The strength of a group lasso, a penalty that switches off whole inputs. By the end of
        training, the penalty is this over the square root of the number of independent rows.
    anneal : bool, default=True
        Lower the learning rate to zero along a cosine.
    batch_rows : int or None, default=128
        The most rows in a batch. None trains on all the rows at every step.
    first_gain : float, default=1.0
        A factor on the first layer's initial weights.
    balanced : bool, default=False
        Give every class the same weight in the loss.
    {precision, engine}

    Examples
    --------
    >>> import numpy as np
    >>> from jaxga import NetworkSettings, PopulationTrainer
    >>> X = np.random.default_rng(0).normal(size=(200, 4))
    >>> settings = NetworkSettings(hidden=(8,), epochs=20)
    >>> trained = PopulationTrainer(settings).train(X, X[:, 2] > 0)
    >>> [kernel.shape for kernel in trained.kernels]
    [(1, 4, 8), (1, 8, 2)]
    """

    hidden: tuple[int, ...] = (16, 16)
    epochs: int | None = None
    steps: int = 100
    learning_rate: float = 0.08
    weight_decay: float | None = None
    sparsity: float = 0.0
    anneal: bool = True
    batch_rows: int | None = 128
    first_gain: float = 1.0
    balanced: bool = False
    precision: str = "auto"
    engine: str = "auto"

    def __post_init__(self) -> None:
        length = "steps" if self.epochs is None else "epochs"
        if getattr(self, length) < 1:
            raise JaxgaError(f"{length} must be at least 1, not {getattr(self, length)!r}.")
        if (self.batch_rows or 0) < 0:
            raise JaxgaError(f"batch_rows must be positive or None, not {self.batch_rows!r}.")


def batch_rows(settings: NetworkSettings, capacity: int) -> int:
    """The rows of a batch, padding included, for a fold of this many training rows."""
    return math.ceil((settings.batch_rows or capacity) / ROW_MULTIPLE) * ROW_MULTIPLE


def batches_and_steps(settings: NetworkSettings, capacity: int) -> tuple[int, int]:
    batches = math.ceil(capacity / (settings.batch_rows or capacity))
    if settings.epochs is not None:
        return batches, settings.epochs * batches
    growth = math.sqrt(min(math.ceil(capacity / STEP_ROWS), batches))
    steps = min(round(settings.steps * growth), MOST_STEPS)
    return min(batches, steps), steps


def schedule_of(settings: NetworkSettings, fold: Fold) -> Schedule:
    return Schedule(
        *batches_and_steps(settings, fold.capacity),
        outputs=fold.outputs,
        rate=settings.learning_rate,
        anneal=settings.anneal,
        decay=-1.0 if settings.weight_decay is None else settings.weight_decay,
        first_gain=settings.first_gain,
        sparsity=settings.sparsity,
    )


def learning_rate(schedule: Schedule, step: Any) -> Any:
    """Of NumPy's steps or JAX's. It is zero beyond the last, so that more steps change nothing."""
    xp = step.__array_namespace__()
    share = step.astype(np.float32) / xp.asarray(schedule.steps, dtype=np.float32)
    cosine = 0.5 + 0.5 * xp.cos(np.pi * xp.where(schedule.anneal, share, 0))
    return xp.where(step < schedule.steps, schedule.rate * cosine, 0)


def weight_decay(schedule: Schedule, job: Chunk) -> Float[Array, "*jobs"]:
    """The schedule's own; or else in even ratios from the usual to the strongest."""
    usual = jnp.minimum(DECAY_ROWS / job.units, MOST_USUAL_DECAY)
    by_level = usual * (STRONGEST_DECAY / usual) ** job.decay_level
    return jnp.where(schedule.decay < 0, by_level, schedule.decay)


def padded_outputs(outputs: int) -> int:
    """2, 4, or a multiple of 8."""
    return power_of(2, outputs, 2) if outputs <= 8 else math.ceil(outputs / 8) * 8


def padded_width(inputs: int, features: int = 0) -> int:
    """A power of two, or the table's own number of `features` if that is given and near."""
    width = power_of(2, inputs, NARROWEST)
    return features if max(inputs, 1) <= features <= 1.5 * width else width
