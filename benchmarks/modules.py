"""Time a user's flax module in jaxga, beside a plain `jax.vmap` of the same training.

    python benchmarks/modules.py

Both sides train one network for each of 256 masks, for 100 full-batch steps. Compiling is left out.
"""

import time

import flax.linen as nn
import jax
import numpy as np
import optax

from jaxga import subset_scorer

MASKS, STEPS = 256, 100


class Perceptron(nn.Module):
    widths: tuple[int, ...]
    dropout: float = 0.0

    @nn.compact
    def __call__(self, x: jax.Array, train: bool = False) -> jax.Array:
        for width in self.widths:
            x = nn.Dropout(self.dropout, deterministic=not train)(nn.relu(nn.Dense(width)(x)))
        return nn.Dense(2)(x)


def plain_seconds(
    module: nn.Module, X: np.ndarray, y: np.ndarray, rows: int, masks: np.ndarray
) -> float:
    adam, key = optax.adam(0.01), jax.random.key(0)

    def one(mask: jax.Array, X: jax.Array, y: jax.Array) -> jax.Array:
        x = X * mask

        def loss(variables: dict, step: jax.Array) -> jax.Array:
            rngs = {"dropout": jax.random.fold_in(key, step)}
            said = module.apply(variables, x[:rows], train=True, rngs=rngs)
            return optax.softmax_cross_entropy_with_integer_labels(said, y[:rows]).mean()

        def step(index: jax.Array, state: tuple) -> tuple:
            update, moments = adam.update(jax.grad(loss)(state[0], index), state[1])
            return optax.apply_updates(state[0], update), moments

        variables = module.init(key, x)
        variables = jax.lax.fori_loop(0, STEPS, step, (variables, adam.init(variables)))[0]
        return (module.apply(variables, x[rows:]).argmax(axis=1) == y[rows:]).mean()

    every = jax.jit(jax.vmap(one, (0, None, None))).lower(masks, X, y).compile()
    began = time.perf_counter()
    every(masks, X, y).block_until_ready()
    return time.perf_counter() - began


def own_seconds(
    module: nn.Module, X: np.ndarray, y: np.ndarray, rows: int, masks: np.ndarray
) -> float:
    cv, adam = [np.split(np.arange(len(y)), [rows])], optax.adam(0.01)
    with subset_scorer(X, y, estimator=module, optimizer=adam, epochs=STEPS, cv=cv) as score:
        score(np.ones(X.shape[1]))
        began = time.perf_counter()
        score(masks)
        return time.perf_counter() - began


def main() -> None:
    rng = np.random.default_rng(0)
    print("| module | table | jaxga, s | plain `jax.vmap` |\n|---|---|---|---|")
    for module, rows, columns in (
        (Perceptron(()), 100, 20),
        (Perceptron((16, 16)), 128, 20),
        (Perceptron((32,), 0.2), 128, 20),
        (Perceptron((64,)), 128, 200),
    ):
        X = rng.normal(size=(rows * 3 // 2, columns)).astype(np.float32)
        work = module, X, (X[:, 0] > 0).astype(int), rows, rng.random((MASKS, columns)) < 0.5
        ours, plain = own_seconds(*work), plain_seconds(*work)
        name = f"hidden {list(module.widths)}" + ", dropout" * bool(module.dropout)
        print(f"| {name} | {rows} × {columns} | {ours:.2f} | {plain / ours:.1f}× |", flush=True)


if __name__ == "__main__":
    main()
