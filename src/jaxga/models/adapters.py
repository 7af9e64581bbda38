"""A user's linen or NNX module, called in one way: `apply(variables, x, train)`, as in linen."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import flax.linen as nn
import jax
from flax.traverse_util import flatten_dict
from jaxtyping import Array, Float

Variables = dict[str, Any]

_MODES = {
    "train": True,
    "training": True,
    "is_training": True,
    "deterministic": False,
    "use_running_average": False,
}
"""Names by which modules tell training from predicting, each with its value in training."""
_BRIEF_MOMENTUM = 0.9
"""At flax's usual 0.99, BatchNorm's running averages still hold a third of their start after 100
steps, and predictions are far off."""


def adapted(module: Any, *, brief: bool = False, reshuffle: bool = False) -> "Linen | Nnx":
    """With `brief`, for jaxga's own few steps, BatchNorm forgets quickly enough to keep up."""
    momentum = _BRIEF_MOMENTUM if brief else 1.0
    if isinstance(module, nn.Module):
        return Linen(module, momentum)
    from flax import nnx

    return Nnx(nnx.clone(module), momentum, reshuffle)


def _modes(train: bool) -> dict[str, Any]:
    return {name: value == train for name, value in _MODES.items()}


def _taken(module: Any, arguments: dict[str, Any]) -> dict[str, Any]:
    """Those of the arguments that the module's call takes."""
    names = inspect.signature(module.__call__).parameters
    return {name: value for name, value in arguments.items() if name in names}


@dataclass(frozen=True)
class Linen:
    module: nn.Module
    most_momentum: float

    def init(self, seed: Array, key: Array, x: Float[Array, "rows inputs"]) -> Variables:
        """Without what the module only `sow`s, which would grow at every step."""
        module, modes = self._in_mode(train=True)
        with nn.intercept_methods(partial(self._call_layer, True)):
            variables = module.init({"params": key, "dropout": key}, x, **modes)
        return {
            name: own
            for name, own in variables.items()
            if name == "params" or tuple not in map(type, flatten_dict(own).values())
        }

    def apply(
        self, variables: Variables, x: Array, train: bool, rngs: Any = None, mutable: Sequence = ()
    ) -> tuple[Any, Variables]:
        module, modes = self._in_mode(train)
        with nn.intercept_methods(partial(self._call_layer, train)):
            outputs, state = module.apply(variables, x, rngs=rngs, mutable=[*mutable], **modes)
        before = {name: variables[name] for name in state}
        return outputs, jax.tree.map(lambda new, old: new.astype(old.dtype), dict(state), before)

    def _call_layer(
        self, train: bool, method: Callable[..., Any], args: Any, kwargs: Any, context: Any
    ) -> Any:
        """Dropout and BatchNorm follow the mode, even inside a module that cannot tell them, such
        as `nn.Sequential`. One that the module turns off stays off. The layer is a bound copy."""
        layer = context.module
        if isinstance(layer, nn.Dropout | nn.BatchNorm) and context.method_name == "__call__":
            name = "deterministic" if isinstance(layer, nn.Dropout) else "use_running_average"
            given = inspect.signature(type(layer).__call__).bind(layer, *args, **kwargs).arguments
            off = given.pop(name, None)
            off = getattr(layer, name) if off is None else off
            object.__setattr__(layer, name, bool(off) or not train)
            if isinstance(layer, nn.BatchNorm):
                object.__setattr__(layer, "momentum", min(layer.momentum, self.most_momentum))
            args, kwargs = (), dict([*given.items()][1:])
        return method(*args, **kwargs)

    def _in_mode(self, train: bool) -> tuple[nn.Module, dict[str, Any]]:
        modes, fields = _modes(train), self.module.__dataclass_fields__
        taken = _taken(self.module, modes)
        own = {name: value for name, value in modes.items() if name in fields.keys() - taken}
        return self.module.clone(**own), taken


@dataclass(frozen=True)
class Nnx:
    """The module already has weights, which every network starts from."""

    module: Any
    most_momentum: float
    reshuffle: bool
    """Whether a seed other than 0 shuffles each array of those weights, for a start of its own."""

    def init(self, seed: Array, key: Array, x: Float[Array, "rows inputs"]) -> Variables:
        def shuffled(key: Array, weights: Array) -> Array:
            others = jax.random.permutation(key, weights.ravel()).reshape(weights.shape)
            return jax.numpy.where(seed == 0, weights, others)

        _, params, _, _, state = self._parts()
        if self.reshuffle:
            params = _with_keys(shuffled, key, params)
        return {"params": params} | ({"state": state} if jax.tree.leaves(state) else {})

    def apply(
        self, variables: Variables, x: Array, train: bool, rngs: Any = None, mutable: Sequence = ()
    ) -> tuple[Any, Variables]:
        from flax import nnx

        graph, _, keys, counts, state = self._parts()
        key, other = jax.random.split(rngs["dropout"] if rngs else jax.random.key(0))
        keys = _with_keys(lambda new, old: jax.random.split(new, old.shape), key, keys)
        state = variables.get("state", state)
        module = nnx.merge(graph, variables["params"], keys, counts, state, copy=True)
        (module.train if train else module.eval)()
        fields = {name: value for name, value in _modes(train).items() if name != "train"}
        module.set_attributes(**fields, raise_if_not_found=False)
        for _, layer in nnx.iter_graph(module):
            if isinstance(layer, nnx.BatchNorm):
                layer.momentum = min(layer.momentum, self.most_momentum)
        outputs = module(x, **_taken(module, _modes(train) | {"rngs": nnx.Rngs(other)}))
        return outputs, {"state": self._parts(module)[-1]} if mutable else {}

    def _parts(self, module: Any = None) -> tuple[Any, ...]:
        """The graph, the parameters, the random keys, their counts, and any other state."""
        from flax import nnx

        module = self.module if module is None else module
        return nnx.split(module, nnx.Param, nnx.RngKey, nnx.RngState, ...)


def _with_keys(change: Callable[[Array, Array], Array], key: Array, tree: Any) -> Any:
    """Each array of the tree, changed with a random key of its own."""
    arrays, structure = jax.tree.flatten(tree)
    return jax.tree.unflatten(structure, map(change, jax.random.split(key, len(arrays)), arrays))
