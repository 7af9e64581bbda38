"""The user's own flax module, as a family of models for the engine."""

import inspect
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any, ClassVar

import flax
import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Float

from jaxga.engine.family import Learner, Test, Training
from jaxga.engine.jobs import Method
from jaxga.errors import JaxgaError
from jaxga.models.network.fitted import in_blocks
from jaxga.models.network.settings import NetworkSettings, Schedule, schedule_of
from jaxga.models.network.xla import decay_of, optimiser
from jaxga.resampling.folds import Fold, fingerprint

_MODES = {"train": True, "training": True, "is_training": True, "deterministic": False}
"""Arguments by which modules tell training from predicting, each with its value in training."""


def call(
    module: nn.Module, parameters: Any, x: Array, outputs: int, key: Array | None = None
) -> Array:
    """From (rows, inputs) to (rows, outputs), or to (rows,) if the module gives one value a row.

    With a `key`, it is in training.
    """
    module, modes = _in_mode(module, key is not None)
    rngs = None if key is None else {"dropout": key}
    with nn.intercept_methods(_without_dropout) if key is None else nullcontext():
        said: Any = module.apply({"params": parameters}, x, rngs=rngs, **modes)
    shape = getattr(said, "shape", None)
    if outputs <= 2 and shape in ((len(x),), (len(x), 1)):
        said = said.reshape(-1)
    elif shape != (len(x), outputs):
        wanted = "one value" if outputs == 1 else f"a logit for each of {outputs} classes"
        raise JaxgaError(
            f"For {len(x)} rows, the module gave {shape or type(said).__name__}. "
            f"It must give {wanted} in each row."
        )
    return said.astype(np.float32)


def answer(module: nn.Module, parameters: Any, x: Array, outputs: int) -> Array:
    """From (rows, inputs) to (outputs, rows). A single logit is that of the second class."""
    said = jnp.atleast_2d(call(module, parameters, x, outputs).T)
    return jnp.vstack([jnp.zeros_like(said), said]) if len(said) < outputs else said


def _in_mode(module: nn.Module, training: bool) -> tuple[nn.Module, dict[str, Any]]:
    values = {name: value == training for name, value in _MODES.items()}
    taken = inspect.signature(module.__call__).parameters
    own: dict[str, Any] = {
        n: v for n, v in values.items() if n in module.__dataclass_fields__ and n not in taken
    }
    return module.clone(**own), {name: value for name, value in values.items() if name in taken}


def _without_dropout(method: Callable[..., Any], args: Any, kwargs: Any, context: Any) -> Any:
    if isinstance(context.module, nn.Dropout) and context.method_name == "__call__":
        return args[0] if args else kwargs["inputs"]
    return method(*args, **kwargs)


@dataclass(frozen=True)
class ModuleLearner:
    """Its `code` stands for the module, the optimiser and the loss, which have no faithful repr."""

    width: int
    schedule: Schedule
    code: str
    size: int
    """How many parameters there are."""
    family: "Modules" = field(repr=False, compare=False)
    brief: ClassVar[bool] = False
    method: ClassVar[Method] = Method("xla", "float32")

    @property
    def operations(self) -> int:
        return 3 * max(self.size, 1) * self.schedule.rows * self.schedule.steps

    def memory(self, test_rows: int) -> int:
        return 4 * (
            8 * self.size + (self.schedule.rows + test_rows) * (self.width + self.size // 4)
        )

    def start(self, key: Array) -> Any:
        module, modes = _in_mode(self.family.module, True)
        x = np.zeros((self.schedule.rows, self.width), np.float32)
        variables = dict(module.init({"params": key, "dropout": key}, x, **modes))
        parameters = variables.pop("params", None)
        if variables or not parameters:
            cause = f"keeps state in {', '.join(variables)}" if variables else "has no parameters"
            raise JaxgaError(
                f"The module {cause}, and only parameters can be trained here."
                + " Use LayerNorm in place of BatchNorm." * ("batch_stats" in variables)
            )
        return parameters

    def train(self, training: Training) -> Any:
        schedule, family = self.schedule, self.family
        first, later = jax.random.split(jax.random.key(training.seed))
        solver, rows = family.optimizer or optimiser(schedule), training.x.mT
        decay = decay_of(schedule, training)

        def mean_loss(parameters: Any, index: Array) -> Array:
            at, key = (
                index % schedule.batches if schedule.batches > 1 else 0,
                jax.random.fold_in(later, index),
            )
            said = call(family.module, parameters, rows[at], schedule.outputs, key)
            weights = training.weights[at]
            return (self._losses(said, training.target[at]) * weights).sum() / schedule.rows

        def step(index: Array, state: tuple) -> tuple:
            parameters, moments = state
            gradients = jax.grad(mean_loss)(parameters, index)
            if family.optimizer is None:
                gradients = jax.tree.map(
                    lambda g, p: g + (decay * p).astype(g.dtype), gradients, parameters
                )
            update, moments = solver.update(gradients, moments, parameters)
            return optax.apply_updates(parameters, update), moments

        parameters = self.start(first)
        return jax.lax.fori_loop(0, schedule.steps, step, (parameters, solver.init(parameters)))[0]

    def _losses(self, said: Array, target: Array) -> Float[Array, " rows"]:
        loss = self.family.loss
        if self.schedule.outputs == 1:
            losses = (loss or optax.l2_loss)(said, target)
        elif said.ndim == 1:
            losses = (loss or optax.sigmoid_binary_cross_entropy)(said, target)
        elif loss is None and self.schedule.outputs == 2:
            losses = optax.sigmoid_binary_cross_entropy(said[:, 1] - said[:, 0], target)
        else:
            losses = (loss or optax.softmax_cross_entropy_with_integer_labels)(
                said, target.astype(np.int32)
            )
        if jnp.shape(losses) != target.shape:
            raise JaxgaError(
                f"The loss gave shape {jnp.shape(losses)}. It must give one for each row."
            )
        return losses

    def predict(self, parameters: Any, x: Float[Array, "width rows"]) -> Array:
        return answer(self.family.module, parameters, x.T, self.schedule.outputs)


@dataclass
class Modules:
    """A `Family`. The module sees every input in its place, and those that are masked are zero."""

    module: nn.Module
    optimizer: Any
    loss: Callable[[Array, Array], Array] | None
    settings: NetworkSettings
    in_place: ClassVar[bool] = True
    versions: ClassVar[tuple[str, ...]] = flax.__version__, optax.__version__
    identity: str = field(default="", init=False)
    """A digest of the traced training, so that an edit of any code that it calls is seen."""
    _sizes: dict[int, int] = field(default_factory=dict, init=False)

    @property
    def balanced(self) -> bool:
        return self.settings.balanced

    def for_few(self) -> "Modules":
        return self

    def schedule(self, fold: Fold) -> Schedule:
        """Its `features` are the fold's inputs."""
        inputs = len(fold.view.encoder.column)
        schedule = schedule_of(self.settings, fold)._replace(features=inputs)
        if inputs not in self._sizes:
            self._examine(schedule._replace(batches=1, rows=32, steps=2))
        return schedule

    def learners(self, schedule: Schedule, inputs: int) -> list[Learner]:
        return [
            ModuleLearner(
                schedule.features, schedule, self.identity, self._sizes[schedule.features], self
            )
        ]

    def _examine(self, schedule: Schedule) -> None:
        learner, rows = (
            ModuleLearner(schedule.features, schedule, "", 0, self),
            np.zeros((1, 32), np.float32),
        )
        x, one = np.zeros((1, learner.width, 32), np.float32), np.float32(1)
        training = Training._make(
            (x, rows, rows, np.zeros(learner.width, np.int32), np.uint32(0), one, one)
        )
        try:
            traced = jax.jit(lambda t: (p := learner.train(t), learner.predict(p, t.x[0]))).lower(
                training
            )
        except JaxgaError:
            raise
        except Exception as error:
            cause = " ".join(f"{type(error).__name__}: {error}".split())[:400]
            raise JaxgaError(
                f"The module, optimizer or loss cannot be trained on "
                f"(rows, {learner.width}) inputs. {cause}"
            ) from error
        self._sizes[learner.width] = sum(leaf.size for leaf in jax.tree.leaves(traced.out_info[0]))
        self.identity = self.identity or fingerprint(traced.as_text(), self.settings)

    def fitted(self, fold: Fold, features: np.ndarray, flat: np.ndarray) -> "FittedModule":
        schedule = self.schedule(fold)
        learner = ModuleLearner(schedule.features, schedule, "", 0, self)
        shapes, tree = jax.tree.flatten(jax.eval_shape(learner.start, jax.random.key(0)))
        parts = np.split(flat, np.cumsum([shape.size for shape in shapes])[:-1])
        leaves = [
            part.reshape(s.shape).astype(s.dtype) for part, s in zip(parts, shapes, strict=True)
        ]
        (places,) = fold.view.encoder.inputs_of(features[None])
        return FittedModule(
            self.module,
            jax.tree.unflatten(tree, leaves),
            schedule.outputs,
            *fold.target_scale,
            learner.width,
            places,
        )


@dataclass(frozen=True)
class Parameters:
    """A readout: all the parameters, in one vector."""

    def __call__(self, learner: ModuleLearner, parameters: Any, test: Test) -> Array:
        return ravel_pytree(parameters)[0].astype(np.float32)


@dataclass(frozen=True)
class FittedModule:
    module: nn.Module
    parameters: Any
    width: int
    """Of its outputs."""
    centre: float
    spread: float
    inputs: int
    places: np.ndarray
    """Of the chosen inputs, among all."""

    def outputs(self, x: Float[np.ndarray, "rows inputs"], needs: str = "labels") -> np.ndarray:
        def forward(block: np.ndarray) -> Array:
            rows = np.zeros((block.shape[1], self.inputs), np.float32)
            rows[:, self.places] = block.T
            return answer(self.module, self.parameters, jnp.asarray(rows), self.width)

        return in_blocks(forward, x, x.shape[1], self.width) * self.spread + self.centre
