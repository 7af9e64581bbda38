"""A trained population, which can predict."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jaxga.errors import JaxgaError
from jaxga.models.modules import answer
from jaxga.models.population import Perceptron
from jaxga.resampling.encoding import Encoder
from jaxga.scoring.formulas import log_probabilities
from jaxga.tables.convert import recode
from jaxga.tables.schema import Column

_ROWS, _NETWORKS = 256, 64
"""At a time, which bounds the memory, and lets one program serve any number of rows."""


@dataclass(frozen=True)
class Trained:
    """Every array but `columns` has the networks on its first axis."""

    variables: dict[str, Any] = field(repr=False)
    """As the module's `init` has them. Those of the built-in network are a `Perceptron`'s."""
    masks: Bool[np.ndarray, "networks inputs"]
    outputs: Float[np.ndarray, "networks test_rows outputs"]
    """A logit for each class in sorted order, or the regression value."""
    _module: Any = field(repr=False)
    _columns: list[Column] = field(repr=False)
    _classes: tuple[object, ...] | None = field(repr=False)
    _encoder: Encoder = field(repr=False)
    _target_scale: tuple[float, float] = field(repr=False)

    @property
    def columns(self) -> Int[np.ndarray, " inputs"]:
        """The column behind each input. A text column has an input for each level."""
        return self._encoder.column

    @property
    def kernels(self) -> list[Float[np.ndarray, "networks inputs outputs"]]:
        """One for each layer. The first has a row for every input, of zeros where it was masked."""
        return [layer["kernel"] for layer in self._layers()]

    @property
    def biases(self) -> list[Float[np.ndarray, "networks outputs"]]:
        return [layer["bias"] for layer in self._layers()]

    def predict(self, X: Any) -> np.ndarray:
        """Each network's class, or regression value, for each row: (networks, rows)."""
        outputs, classes = self._outputs_for(X), self._classes
        return outputs[:, 0] if classes is None else np.array(classes)[outputs.argmax(axis=1)]

    def predict_proba(self, X: Any) -> Float[np.ndarray, "networks rows classes"]:
        """Each network's probability of each class, in sorted order."""
        if self._classes is None:
            raise JaxgaError("A regression has no probabilities.")
        return np.exp(log_probabilities(self._outputs_for(X))).mT

    def _layers(self) -> list[dict[str, np.ndarray]]:
        if not isinstance(self._module.module, Perceptron):
            raise AttributeError("A module's weights are in `variables`.")
        params = self.variables["params"]
        return [params[f"Dense_{depth}"] for depth in range(len(params))]

    def _outputs_for(self, X: Any) -> Float[np.ndarray, "networks outputs rows"]:
        values = recode(X, [column.name for column in self._columns], self._columns)
        centre, spread = self._target_scale
        networks, width = self.masks.shape
        outputs = np.empty((networks, self.outputs.shape[-1], values.shape[1]))
        population = jax.device_put((self.variables, self.masks))
        for start in range(0, values.shape[1], _ROWS):
            rows = np.arange(start, min(start + _ROWS, values.shape[1]))
            x = np.zeros((_ROWS, width), np.float32)
            x[: len(rows)] = self._encoder.transform(values, rows)[:-1].T
            outputs[..., rows] = np.asarray(self._forward(population, x))[..., : len(rows)]
        return outputs * spread + centre

    @cached_property
    def _forward(self) -> Any:
        def forward(population: tuple[Any, Array], x: Array) -> Array:
            def of_one(network: tuple[Any, Array]) -> Array:
                variables, mask = network
                return answer(self._module, variables, x * mask[None], self.outputs.shape[-1])

            with jax.default_matmul_precision("float32"):
                return jax.lax.map(of_one, population, batch_size=min(_NETWORKS, len(self.masks)))

        return jax.jit(forward)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_forward"}
