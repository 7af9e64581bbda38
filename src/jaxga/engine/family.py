"""What the engine asks of a family of models, and what it hands to their compiled programs."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, runtime_checkable

import jax
import numpy as np
from jaxtyping import Array, Float

from jaxga.engine.jobs import Method
from jaxga.engine.pool import Chunk
from jaxga.resampling.folds import Fold


class Schedule(NamedTuple):
    """How a family trains on a fold. A program takes these as arguments, so none is compiled in."""

    batches: int
    steps: int
    outputs: int
    """The number of classes. One output is regression."""
    rate: float
    anneal: bool = False
    decay: float = -1.0
    """Negative where it follows the job's rows and decay level."""
    first_gain: float = 1.0
    sparsity: float = 0.0

    def as_arrays(self) -> "Schedule":
        """In the types that a program takes, whatever numbers these are."""
        kinds = {int: np.int32, float: np.float32, bool: np.bool_}
        declared = zip(Schedule.__annotations__.values(), self, strict=True)
        return Schedule(*(kinds[kind](value) for kind, value in declared))


class Learner(Protocol):
    """A model of one compiled shape. Learners of one `repr` share compiled programs."""

    @property
    def width(self) -> int:
        """How many inputs it takes, padding included."""

    @property
    def outputs(self) -> int:
        """How many it gives, padding included."""

    @property
    def rows(self) -> int:
        """How many it takes at a time."""

    @property
    def size(self) -> int:
        """How many parameters it has."""

    @property
    def method(self) -> Method: ...

    @property
    def memory(self) -> int:
        """Roughly, the bytes that training one job holds."""

    def train(self, pool: Array, chunk: Chunk, schedule: Schedule) -> Float[Array, "jobs size"]:
        """Each job's parameters."""

    def predict(
        self, parameters: Float[Array, " size"], x: Float[Array, "width rows"]
    ) -> Float[Array, "outputs rows"]:
        """Of one job: a logit for each class, or one standardised value."""

    def __hash__(self) -> int: ...


@runtime_checkable
class Launched(Protocol):
    """A learner that a kernel outside XLA trains, in place of its `train`."""

    def operands(
        self, pool: Array, chunk: Chunk, schedule: Schedule, most_batches: int
    ) -> tuple[Array, ...]:
        """What the kernel takes of the jobs, with room for `most_batches`."""

    def launcher(self, device: Any, capability: int) -> Callable[..., Array]:
        """Compile the kernel: a function from a schedule and the operands to the parameters."""


class Family(Protocol):
    @property
    def identity(self) -> object:
        """Its settings, told apart by their `repr`."""

    @property
    def versions(self) -> tuple[str, ...]:
        """Of the libraries, besides JAX, that do its arithmetic."""

    @property
    def balanced(self) -> bool:
        """Whether every class has the same weight in training."""

    @property
    def in_place(self) -> bool:
        """Whether a job gets every input in its place, with zeros for those that it lacks."""

    def schedule(self, fold: Fold) -> Schedule: ...

    def learners(self, fold: Fold, inputs: int) -> list[Learner]:
        """What can train a subset of this many inputs, best first. The last is not `Launched`.

        For one fold they all take the same number of rows. Folds that get the same learners for
        one input get the same for any number.
        """


def each_job(function: Callable[..., Any], *arguments: Any) -> Any:
    """`vmap`. A single job, which is how a CPU takes them, is spared the extra axis."""
    if len(jax.tree.leaves(arguments)[0]) > 1:
        return jax.vmap(function)(*arguments)
    result = function(*jax.tree.map(lambda array: array[0], arguments))
    return jax.tree.map(lambda array: array[None], result)
