"""The fused engine: which networks its kernel trains, and what it is given."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxga.engine.family import Schedule
from jaxga.engine.jobs import Method
from jaxga.engine.pool import Chunk, power_of, read_batch
from jaxga.models.network.settings import learning_rate, weight_decay
from jaxga.models.network.xla import XlaNetwork
from jaxga.resampling.folds import Fold

OLDEST_CAPABILITY = 80
"""Ampere. Triton uses no tensor cores on older cards."""
MOST_INPUTS = 256
MOST_HIDDEN_LAYERS = 4
MOST_WEIGHTS = 10_240
"""After padding. The weights, their gradients and Adam's state all live in registers."""
MOST_OUTPUTS = 64
"""With more, the assembler runs out of registers and spills 5 kB a thread."""
MOST_SHARED_BYTES = 40 * 1024
"""For the weights and two tiles of inputs in float32, out of the 48 kB that a block may have."""
WEIGHT_RANGE = 1024.0
"""Half precision holds a row's error if its weight is within this factor of the mean."""
_WEIGHTS_FOR_ONE_WARP = 2048
"""One warp was fastest up to 64-16-16-2, and four from 128-16-16-2 and 16-64-32-2 on."""


def padded(width: int) -> int:
    """What `tl.dot` takes."""
    return power_of(2, width, 16)


def _weights(sizes: tuple[int, ...]) -> int:
    return sum(a * b for a, b in pairwise(map(padded, sizes)))


def handles(sizes: tuple[int, ...], half: bool) -> bool:
    """Whether the network fits on chip. XLA trains the others."""
    shallow, weights = 1 <= len(sizes) - 2 <= MOST_HIDDEN_LAYERS, _weights(sizes)
    small = sizes[0] <= MOST_INPUTS and sizes[-1] <= MOST_OUTPUTS and weights <= MOST_WEIGHTS
    return shallow and small and (half or 4 * (weights + 32 * sizes[0]) <= MOST_SHARED_BYTES)


def suits_half(fold: Fold, balanced: bool) -> bool:
    weights = fold.training_weights(balanced)
    ratios = weights[weights > 0] / weights.mean()
    return fold.view.encoder.scales and bool(np.maximum(ratios, 1 / ratios).max() <= WEIGHT_RANGE)


def step_table(schedule: Schedule) -> Float[np.ndarray, "steps 2"]:
    """For each step: the rate over Adam's first correction, and one over its second."""
    step = np.arange(power_of(16, schedule.steps, 1024))  # Few lengths, so that few compile.
    rates = learning_rate(schedule, step)
    both = [rates / (1 - 0.9 ** (step + 1)), 1 / (1 - 0.999 ** (step + 1))]
    return np.stack(both, axis=1).astype(np.float32)


@dataclass(frozen=True)
class FusedNetwork(XlaNetwork):
    """A `Launched` learner. XLA still starts the weights and predicts, in float32."""

    half: bool = False
    """Whether the operands of products are in half precision."""

    @property
    def operand_type(self) -> str:
        return "float16" if self.half else "float32"

    @property
    def method(self) -> Method:
        return Method("fused", self.operand_type)

    @property
    def tile(self) -> int:
        """How many rows the kernel takes at a time."""
        return 32 if self.half and self.width < MOST_INPUTS else 16

    @property
    def warps(self) -> int:
        return 1 if _weights(self.sizes) <= _WEIGHTS_FOR_ONE_WARP else 4

    @property
    def memory(self) -> int:
        return 4 * (2 * self.size + self.rows * sum(self.sizes))

    def operands(
        self, pool: Array, chunk: Chunk, schedule: Schedule, most_batches: int
    ) -> tuple[Array, ...]:
        def of_job(job: Chunk) -> tuple[Array, ...]:
            numbers = jnp.arange(most_batches, dtype=np.int32)
            x, target, weights = jax.vmap(partial(read_batch, pool, job))(numbers)
            counts = jnp.stack([jnp.where(job.target > 0, schedule.steps, 0), schedule.batches])
            start, decay = self.start(job, schedule), weight_decay(schedule, job)
            return start, x.mT.astype(self.operand_type), target, weights, decay, counts

        return jax.vmap(of_job)(chunk)

    def launcher(self, device: Any, capability: int) -> Callable[..., Array]:
        from jaxga.models.network import launch

        fit = launch.fit_chunk(self.sizes, self.operand_type, self.tile, self.warps, capability)
        table = cache(lambda schedule: jax.device_put(step_table(schedule), device))
        return lambda schedule, *operands: fit(*operands[:4], table(schedule), *operands[4:])
