"""What the engine asks of a family of models. Every traced function here is for a single job."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, runtime_checkable

from jaxtyping import Array, Bool, Float, Int, UInt32

from jaxga.engine.jobs import Method
from jaxga.resampling.folds import Fold


class Training(NamedTuple):
    """What a job trains on. Padding rows have no weight, and padding inputs are zero."""

    x: Float[Array, "batches width rows"]
    target: Float[Array, "batches rows"]
    """Class codes, or the standardised regression target."""
    weights: Float[Array, "batches rows"]
    """Their mean is 1."""
    identities: Int[Array, " width"]
    """Tells the inputs apart, alike in every subset and fold; -1 for padding."""
    seed: UInt32[Array, ""]
    decay_level: Float[Array, ""]
    """From 0, the model's usual regularisation, to 1, its strongest."""
    units: Float[Array, ""]
    """How many independent rows these are worth."""


class Test(NamedTuple):
    """What judges a job. Padding rows have no weight."""

    x: Float[Array, "width test_rows"]
    target: Float[Array, " test_rows"]
    weights: Float[Array, " test_rows"]
    spread: Float[Array, ""]
    """One unit of a standardised target, in the target's own units."""
    variance: Float[Array, ""]
    """Of the standardised target: R2's denominator."""


class Schedule(Protocol):
    """How a family trains on a fold. Folds with equal schedules share compiled programs."""

    @property
    def batches(self) -> int: ...

    @property
    def rows(self) -> int: ...

    def __hash__(self) -> int: ...


class Learner(Protocol):
    """A model of one compiled shape. Learners of one `repr` share compiled programs."""

    @property
    def width(self) -> int:
        """How many inputs it takes, padding included."""

    @property
    def method(self) -> Method: ...

    @property
    def brief(self) -> bool:
        """Whether so few will be trained that compiling quickly matters more than running so."""

    @property
    def operations(self) -> int:
        """Roughly, the multiplications in training."""

    def memory(self, test_rows: int) -> int:
        """Roughly, the bytes that training and predicting hold."""

    def train(self, training: Training) -> Any:
        """The trained parameters."""

    def predict(self, parameters: Any, x: Float[Array, "width rows"]) -> Array:
        """(outputs, rows): a logit for each class, or one standardised value."""

    def __hash__(self) -> int: ...


@runtime_checkable
class Launched(Protocol):
    """A learner that a kernel outside XLA trains, in place of its `train`."""

    def operands(self, training: Training, real: Bool[Array, ""]) -> tuple[Array, ...]:
        """What the kernel takes of a job. One that is not `real` only pads the chunk."""

    def launcher(self, device: Any, capability: int) -> Callable[..., Array]:
        """Compile the kernel: a function from a chunk's operands to its trained parameters."""

    def parameter_shape(self) -> tuple[int, ...]: ...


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

    def for_few(self) -> "Family":
        """The same models, in programs that suit a few jobs of many sizes."""

    def schedule(self, fold: Fold) -> Schedule: ...

    def learners(self, schedule: Any, inputs: int) -> list[Learner]:
        """What can train a subset of this many inputs, best first. The last is not `Launched`."""


class Readout(Protocol):
    """What comes back from a job. Its `repr` tells it apart from other readouts."""

    def __call__(self, learner: Any, parameters: Any, test: Test) -> Float[Array, " values"]: ...

    def __hash__(self) -> int: ...
