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
    """What `PopulationTrainer.train` returns: many trained networks. cloudpickle can save it.

    An input is one number that a network gets. A numeric column is one input, and a text column
    has one for each level. For the built-in network, a column with gaps may have one more, which
    marks them.

    Attributes
    ----------
    outputs : ndarray of shape (networks, test rows, outputs)
        For the `test` rows, a logit for each class in sorted order, or the regression value.
    masks : ndarray of bool, of shape (networks, inputs)
        The inputs that each network sees.
    columns : ndarray of int, of shape (inputs,)
        The position of the column behind each input.
    variables : dict
        The flax variables, such as "params" and "batch_stats", with the networks on the first
        axis of every array. An NNX module has "params" and "state".
    kernels : list of ndarray of shape (networks, inputs, outputs)
        The weights of each layer of the built-in network. The first layer takes standardised
        inputs, and a masked input's weights are zero. A module has only `variables`.
    biases : list of ndarray of shape (networks, outputs)
        The biases of each layer of the built-in network.

    Examples
    --------
    >>> import numpy as np
    >>> from jaxga import PopulationTrainer
    >>> X = np.random.default_rng(0).normal(size=(200, 4))
    >>> trained = PopulationTrainer().train(X, X[:, 2] > 0, seeds=range(4), test=range(50))
    >>> trained.outputs.shape
    (4, 50, 2)
    >>> [kernel.shape for kernel in trained.kernels]
    [(4, 4, 16), (4, 16, 16), (4, 16, 2)]
    """

    variables: dict[str, Any] = field(repr=False)
    masks: Bool[np.ndarray, "networks inputs"]
    outputs: Float[np.ndarray, "networks test_rows outputs"]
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
        """One array for each layer."""
        return [layer["bias"] for layer in self._layers()]

    def predict(self, X: Any) -> np.ndarray:
        """Predict with every network.

        Parameters
        ----------
        X : array-like or data frame of shape (rows, columns)
            Rows with all the columns that `train` saw.

        Returns
        -------
        ndarray of shape (networks, rows)
            Each network's likeliest class, or its value, for each row.
        """
        outputs, classes = self._outputs_for(X), self._classes
        return outputs[:, 0] if classes is None else np.array(classes)[outputs.argmax(axis=1)]

    def predict_proba(self, X: Any) -> Float[np.ndarray, "networks rows classes"]:
        """Give every network's probability of each class. A regression has none.

        Parameters
        ----------
        X : array-like or data frame of shape (rows, columns)
            Rows with all the columns that `train` saw.

        Returns
        -------
        ndarray of shape (networks, rows, classes)
            The probabilities, with the classes in sorted order.
        """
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
