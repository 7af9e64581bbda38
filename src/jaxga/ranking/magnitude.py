"""Gedeon's magnitude measure: how much of a trained network's weight flows from each input."""

from collections.abc import Iterator, Sequence
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from jaxga.resampling.folds import Job
from jaxga.training.network import layers_of
from jaxga.training.trainer import PopulationTrainer

DEPTHS = ("first", "all")


@partial(jax.jit, static_argnames="depth")
def magnitude_measure(
    kernels: Sequence[Float[ArrayLike, "*networks inputs outputs"]], depth: str = "all"
) -> Float[Array, "*networks inputs"]:
    """Each input's magnitude, from the (inputs, outputs) weight matrices of one or more networks.

    A layer's shares are P[i, j] = |W[i, j]| / sum over p of |W[p, j]|. With `depth="all"` the
    measure is the product of every layer's P; with "first", the first layer's P, as in the paper's
    Table 6. Either is summed over its last axis.

    >>> magnitude_measure([jnp.array([[1.0, -1.0], [3.0, 1.0]])], "first").tolist()
    [0.75, 1.25]
    """
    if depth not in DEPTHS:
        raise ValueError(f"depth must be one of {DEPTHS}, not {depth!r}.")
    flow = None
    for kernel in kernels[: 1 if depth == "first" else None]:
        size = jnp.abs(kernel)
        incoming = size.sum(axis=-2, keepdims=True)
        share = size / jnp.where(incoming == 0, 1, incoming)
        flow = share if flow is None else jnp.matmul(flow, share, precision="float32")
    return jnp.sum(jnp.asarray(flow), axis=-1)


class MagnitudeModel:
    """A job's result is the magnitude of each of its genes: the sum over the gene's inputs."""

    def __init__(self, trainer: PopulationTrainer, depth: str) -> None:
        self.trainer, self.depth = trainer, depth
        self.identity = (*trainer.identity, "magnitude", depth)

    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[Sequence[int], Sequence[np.ndarray]]]:
        for trained in self.trainer.train(jobs):
            gene_of_input, vectors = trained.fold.view.encoder.gene_of_input, []
            for parameters, inputs in zip(trained.parameters, trained.inputs, strict=True):
                kernels = [kernel.T for kernel, _ in layers_of(parameters, trained.sizes)]
                measure = np.asarray(magnitude_measure(kernels, self.depth))[inputs >= 0]
                genes = gene_of_input[inputs[inputs >= 0]]
                vectors.append(np.add.reduceat(measure, np.flatnonzero(np.diff(genes, prepend=-1))))
            yield trained.positions, vectors
