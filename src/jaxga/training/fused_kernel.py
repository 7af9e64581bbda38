"""The Triton kernel: one program trains one network, with its weights and Adam state on chip.

It is the one other statement of `program.fit`, and the tests hold it to that. A network is a
tuple (kernel, bias, kernel, bias, ...) of blocks, zero-padded to `PADDED`. Padding gets no
gradient, so it stays zero. Nothing is shared between programs, and nothing is atomic.

Unlike the XLA path, tiles are (rows, features) and kernels (in, out). That way round, the
tensor-core form spills far fewer registers.
"""

# Triton reads annotations as its own types, and compiles neither `*` in a tuple nor `zip`.
# mypy: ignore-errors
# ruff: noqa: RUF005

import triton
import triton.language as tl

# As in `optax.adam`.
B1 = tl.constexpr(0.9)
B2 = tl.constexpr(0.999)
EPSILON = tl.constexpr(1e-8)


@triton.jit
def _places(SIZES: tl.constexpr, PADDED: tl.constexpr):
    """Where each block's cells lie in the flat vector of `layers_of`; -1 for padding."""
    places, start = (), 0
    for layer in tl.static_range(len(SIZES) - 1):
        unit, source = tl.arange(0, PADDED[layer + 1]), tl.arange(0, PADDED[layer])[:, None]
        real = unit < SIZES[layer + 1]
        cell = start + unit[None, :] * SIZES[layer] + source
        start += SIZES[layer + 1] * SIZES[layer]
        kernel = tl.where(real[None, :] & (source < SIZES[layer]), cell, -1)
        places = places + (kernel, tl.where(real, start + unit, -1))
        start += SIZES[layer + 1]
    return places


@triton.jit
def _load(flat, places):
    blocks = ()
    for i in tl.static_range(len(places)):
        blocks = blocks + (tl.load(flat + places[i], places[i] >= 0, 0.0),)
    return blocks


@triton.jit
def _zeros(like):
    blocks = ()
    for i in tl.static_range(len(like)):
        blocks = blocks + (tl.zeros_like(like[i]),)
    return blocks


@triton.jit
def _output_error(outputs, target, OUTPUTS: tl.constexpr):
    """As `program.output_error`."""
    unit = tl.arange(0, outputs.shape[1])[None, :]
    if OUTPUTS == 1:
        error = tl.where(unit == 0, outputs - target, 0.0)
    else:
        logits = tl.where(unit < OUTPUTS, outputs, -float("inf"))
        odds = tl.exp(logits - tl.max(logits, 1)[:, None])
        error = odds / tl.sum(odds, 1)[:, None] - tl.where(unit == target, 1.0, 0.0)
    return error


@triton.jit
def _add_gradients(sums, network, x, target, weights, OUTPUTS: tl.constexpr, DOT: tl.constexpr):
    """Take one tile of rows forward and back."""
    layers: tl.constexpr = len(network) // 2
    inputs = ()
    for layer in tl.static_range(layers):
        if layer > 0:
            x = tl.maximum(x, 0.0, propagate_nan=tl.PropagateNan.ALL)
        inputs = inputs + (x,)
        x = tl.dot(x, network[2 * layer], input_precision=DOT) + network[2 * layer + 1][None, :]
    error = _output_error(x, target, OUTPUTS) * weights
    added = ()
    for layer in tl.static_range(layers - 1, -1, -1):
        kernel = tl.dot(tl.trans(inputs[layer]), error, sums[2 * layer], input_precision=DOT)
        added = (kernel, sums[2 * layer + 1] + tl.sum(error, 0)) + added
        if layer > 0:
            error = tl.dot(error, tl.trans(network[2 * layer]), input_precision=DOT)
            error = tl.where(inputs[layer] > 0, error, 0.0)
    return added


@triton.jit
def _adam(network, means, squares, gradients, rate, mean_debt, square_debt, DECAY: tl.constexpr):
    """A debt is the weight that a running average still gives to the zeros it started from."""
    moved, new_means, new_squares = (), (), ()
    for i in tl.static_range(len(network)):
        gradient = gradients[i] + DECAY * network[i]
        mean = B1 * means[i] + (1 - B1) * gradient
        square = B2 * squares[i] + (1 - B2) * gradient * gradient
        step = (mean / (1 - mean_debt)) / (tl.sqrt(square / (1 - square_debt)) + EPSILON)
        moved = moved + (network[i] - rate * step,)
        new_means, new_squares = new_means + (mean,), new_squares + (square,)
    return moved, new_means, new_squares


@triton.jit
def train(
    parameters,
    x,
    target,
    weights,
    trained,
    SIZES: tl.constexpr,
    PADDED: tl.constexpr,
    PARAMETERS: tl.constexpr,
    BATCHES: tl.constexpr,
    ROWS: tl.constexpr,
    STEPS: tl.constexpr,
    RATE: tl.constexpr,
    ANNEAL: tl.constexpr,
    DECAY: tl.constexpr,
    DOT: tl.constexpr,
    TILE: tl.constexpr,
):
    """The first four arrays are those of a chunk's `Batch`. The grid has a program for each job."""
    job = tl.program_id(0).to(tl.int64)
    network = _load(parameters + job * PARAMETERS, _places(SIZES, PADDED))
    means, squares = _zeros(network), _zeros(network)
    mean_debt, square_debt = tl.full((), 1.0, tl.float32), tl.full((), 1.0, tl.float32)
    source = tl.arange(0, PADDED[0])[None, :]
    for step in range(STEPS):
        batch = job * BATCHES + step % BATCHES
        gradients = _zeros(network)
        for first in range(0, ROWS, TILE):
            row = first + tl.arange(0, TILE)[:, None]
            inside = row < ROWS
            cells = x + batch * (SIZES[0] * ROWS) + (source * ROWS + row)
            gradients = _add_gradients(
                gradients,
                network,
                tl.load(cells, inside & (source < SIZES[0]), 0.0),
                tl.load(target + batch * ROWS + row, inside, 0.0),
                tl.load(weights + batch * ROWS + row, inside, 0.0),
                SIZES[len(SIZES) - 1],
                DOT,
            )
        rate = tl.full((), RATE, tl.float32)
        if ANNEAL:
            rate *= 0.5 + 0.5 * tl.cos(tl.full((), 3.141592653589793 / STEPS, tl.float32) * step)
        mean_debt, square_debt = mean_debt * B1, square_debt * B2
        network, means, squares = _adam(
            network, means, squares, gradients, rate, mean_debt, square_debt, DECAY
        )
    places = _places(SIZES, PADDED)
    for i in tl.static_range(len(places)):
        tl.store(trained + job * PARAMETERS + places[i], network[i], places[i] >= 0)
