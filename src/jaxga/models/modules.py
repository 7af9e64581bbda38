"""The user's own flax module, as a family of models. `population.py` trains it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar

import flax
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float

from jaxga.engine.family import Learner, Schedule
from jaxga.engine.jobs import Method
from jaxga.engine.pool import Chunk, read_batch
from jaxga.engine.readouts import TrainedChunk
from jaxga.errors import JaxgaError
from jaxga.models.adapters import Variables
from jaxga.models.network.fitted import in_blocks
from jaxga.models.network.settings import (
    NetworkSettings,
    batch_rows,
    learning_rate,
    schedule_of,
    weight_decay,
)
from jaxga.models.population import Individual, adam_with_decay, train_population
from jaxga.resampling.folds import Fold, fingerprint

Loss = Callable[[Array, Array], Array]


def checked(said: Any, rows: int, outputs: int) -> Array:
    """What a module gave, as (rows, outputs), or as (rows,) if it is one value a row."""
    shape = getattr(said, "shape", None)
    if outputs <= 2 and shape in ((rows,), (rows, 1)):
        said = said.reshape(-1)
    elif shape != (rows, outputs):
        wanted = "one value" if outputs == 1 else f"a logit for each of {outputs} classes"
        raise JaxgaError(
            f"For {rows} rows, the module gave {shape or type(said).__name__}. "
            f"It must give {wanted} in each row."
        )
    return said.astype(np.float32)


def answer(module: Any, variables: Variables, x: Array, outputs: int) -> Array:
    """From (rows, inputs) to (outputs, rows). A single logit is that of the second class."""
    said = jnp.atleast_2d(checked(module.apply(variables, x, False)[0], len(x), outputs).T)
    return jnp.vstack([jnp.zeros_like(said), said]) if len(said) < outputs else said


def row_losses(loss: Loss | None, outputs: int, said: Any, target: Array) -> Float[Array, " rows"]:
    said = checked(said, len(target), outputs)
    if outputs == 1:
        losses = (loss or optax.l2_loss)(said, target)
    elif said.ndim == 1:
        losses = (loss or optax.sigmoid_binary_cross_entropy)(said, target)
    elif loss is None and outputs == 2:
        losses = optax.sigmoid_binary_cross_entropy(said[:, 1] - said[:, 0], target)
    else:
        loss = loss or optax.softmax_cross_entropy_with_integer_labels
        losses = loss(said, target.astype(np.int32))
    if jnp.shape(losses) != target.shape:
        raise JaxgaError(f"The loss gave shape {jnp.shape(losses)}. It must give one for each row.")
    return losses


@dataclass(frozen=True)
class ModuleLearner:
    """Its `code` stands for the module, the optimiser and the loss, which have no faithful repr."""

    width: int
    outputs: int
    rows: int
    code: str
    family: "Modules" = field(repr=False, compare=False)
    shapes: Any = field(repr=False, compare=False)
    """Of one network's variables."""
    method: ClassVar[Method] = Method("xla", "float32")

    @property
    def size(self) -> int:
        return sum(shape.size for shape in jax.tree.leaves(self.shapes))

    @property
    def memory(self) -> int:
        return 4 * (8 * self.size + 2 * self.rows * (self.width + self.size // 8))

    def start(self, job: Chunk) -> Individual:
        first, later = jax.random.split(jax.random.key(job.seed))
        x = np.zeros((self.rows, self.width), np.float32)
        return Individual(self.family.module.init(job.seed, first, x), job.inputs > 0, later, job)

    def train(self, pool: Array, chunk: Chunk, schedule: Schedule) -> Float[Array, "jobs size"]:
        family = self.family

        def batch(job: Chunk, step: Array) -> tuple[Array, Array, Array]:
            x, target, weights = read_batch(pool, job, step % schedule.batches)
            return x.T, target, weights

        def optimizer(job: Chunk) -> optax.GradientTransformation:
            rate, decay = partial(learning_rate, schedule), weight_decay(schedule, job)
            return family.optimizer or adam_with_decay(rate, decay)

        population, loss = (
            jax.vmap(self.start)(chunk),
            partial(row_losses, family.loss, self.outputs),
        )
        trained = train_population(
            family.module, population, batch, loss, optimizer, schedule.steps
        )
        flat = [array.reshape(len(array), -1) for array in jax.tree.leaves(trained)]
        return jnp.concatenate(flat, axis=1, dtype=np.float32)

    def variables(self, flat: Float[Any, "*networks size"]) -> Variables:
        shapes, structure = jax.tree.flatten(self.shapes)
        ends = np.cumsum([shape.size for shape in shapes])
        arrays = [
            flat[..., end - s.size : end].reshape((*flat.shape[:-1], *s.shape)).astype(s.dtype)
            for end, s in zip(ends, shapes, strict=True)
        ]
        return jax.tree.unflatten(structure, arrays)

    def predict(self, parameters: Array, x: Float[Array, "width rows"]) -> Array:
        return answer(self.family.module, self.variables(parameters), x.T, self.outputs)


@dataclass
class Modules:
    """A `Family`. The module sees every input in its place, and those that are masked are zero."""

    module: Any
    """From `adapters.adapted`."""
    optimizer: Any
    loss: Loss | None
    settings: NetworkSettings
    in_place: ClassVar[bool] = True
    versions: ClassVar[tuple[str, ...]] = flax.__version__, optax.__version__
    identity: str = field(default="", init=False)
    """A digest of the traced training, so that an edit of any code that it calls is seen."""
    _examined: dict[tuple[int, ...], ModuleLearner] = field(default_factory=dict, init=False)

    @property
    def balanced(self) -> bool:
        return self.settings.balanced

    def schedule(self, fold: Fold) -> Schedule:
        schedule = schedule_of(self.settings, fold)
        return schedule._replace(batches=min(schedule.batches, len(fold.train.at)))

    def learners(self, fold: Fold, inputs: int) -> list[Learner]:
        return [self.learner(fold)]

    def learner(self, fold: Fold) -> ModuleLearner:
        """A module with state gets no padding rows, since they would enter it. Its batches are
        equal, which leaves out fewer rows than there are batches."""
        sizes = len(fold.view.encoder.column), fold.outputs
        learner = self._learner(*sizes, batch_rows(self.settings, fold.capacity))
        if learner.shapes.keys() == {"params"}:
            return learner
        rows = len(fold.train.at) // self.schedule(fold).batches
        return self._learner(*sizes, min(rows, learner.rows))

    def _learner(self, width: int, outputs: int, rows: int) -> ModuleLearner:
        if (sizes := (width, outputs, rows)) not in self._examined:
            try:
                self._examined[sizes] = self._traced(ModuleLearner(*sizes, "", self, None))
            except JaxgaError:
                raise
            except Exception as error:
                cause = " ".join(f"{type(error).__name__}: {error}".split())[:400]
                raise JaxgaError(
                    f"The module, optimizer or loss cannot be trained on (rows, {width}) inputs. "
                    f"{cause}"
                ) from error
        return self._examined[sizes]

    def _traced(self, learner: ModuleLearner) -> ModuleLearner:
        chunk, pool = Chunk.empty(1, learner.width), np.zeros((2, learner.rows), np.float32)
        shapes = jax.eval_shape(learner.start, Chunk._make(each[0] for each in chunk)).variables
        if not jax.tree.leaves(shapes.get("params")):
            raise JaxgaError("The module has no parameters to train.")
        learner = replace(learner, shapes=shapes)

        def train_and_predict(pool: Array, chunk: Chunk, schedule: Schedule) -> Array:
            parameters = learner.train(pool, chunk, schedule)[0]
            return learner.predict(parameters, pool[chunk.inputs[0]])

        lowered = jax.jit(train_and_predict).lower(pool, chunk, Schedule(1, 1, 1, 0).as_arrays())
        code = fingerprint(lowered.as_text())
        self.identity = self.identity or fingerprint(code, self.settings)
        return replace(learner, code=code)

    def fitted(self, fold: Fold, features: np.ndarray, flat: np.ndarray) -> "FittedModule":
        learner, (places,) = self.learner(fold), fold.view.encoder.inputs_of(features[None])
        variables, sizes = learner.variables(flat), (learner.width, learner.outputs)
        return FittedModule(self.module, variables, *sizes, *fold.target_scale, places)


@dataclass(frozen=True)
class Parameters:
    """A readout: all the variables in one vector, and then the test outputs."""

    def __call__(self, trained: TrainedChunk) -> np.ndarray:
        return np.hstack([trained.parameters, trained.outputs])


@dataclass(frozen=True)
class FittedModule:
    module: Any
    variables: Variables
    inputs: int
    output_count: int
    centre: float
    spread: float
    places: np.ndarray
    """Of the chosen inputs, among all."""

    def outputs(self, x: Float[np.ndarray, "rows inputs"], needs: str = "labels") -> np.ndarray:
        def forward(block: np.ndarray) -> Array:
            rows = np.zeros((block.shape[1], self.inputs), np.float32)
            rows[:, self.places] = block.T
            return answer(self.module, self.variables, jnp.asarray(rows), self.output_count)

        return in_blocks(forward, x, x.shape[1], self.output_count) * self.spread + self.centre
