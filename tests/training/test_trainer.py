from dataclasses import replace

import jax
import numpy as np
import pytest

from jaxga.resampling.folds import Job, make_folds, make_view
from jaxga.resampling.splits import Split
from jaxga.subsets import subset_of
from jaxga.tables.convert import to_dataset
from jaxga.training import products
from jaxga.training.devices import compile_program, find_devices
from jaxga.training.network import initial_parameters, layers_of
from jaxga.training.settings import NetworkSettings, padded_width, shape_of
from jaxga.training.trainer import PopulationTrainer

QUICK = NetworkSettings(hidden=(6,), epochs=40)


def fold_of(X, y, train=90, **extra):
    dataset, rows = to_dataset(X, y, **extra), np.arange(len(y))
    split = Split(rows[:train], rows[train:])
    return make_folds(dataset, make_view(dataset, *split), [split])[0]


def outputs(trainer, jobs):
    found = {}
    for trained in trainer.train(jobs):
        found.update(zip(trained.positions, trained.outputs, strict=True))
    return np.array([found[position] for position in range(len(jobs))])


def reference(layers, batches, x_test, settings, regression):
    """One network in float64, as (rows, features), with backpropagation and Adam written out."""
    params = [array.astype(np.float64) for kernel, bias in layers for array in (kernel.T, bias.T)]
    first, second = ([np.zeros_like(p) for p in params] for _ in range(2))

    def forward(x):
        seen = [x]
        for layer in range(len(layers)):
            z = seen[-1] @ params[2 * layer] + params[2 * layer + 1]
            seen.append(z if layer == len(layers) - 1 else np.maximum(z, 0))
        return seen

    steps = settings.epochs * len(batches)
    for step in range(1, steps + 1):
        x, y, w = batches[(step - 1) % len(batches)]
        *seen, out = forward(x)
        if regression:
            error = out - y[:, None]
        else:
            error = np.exp(out) / np.exp(out).sum(1, keepdims=True) - np.eye(out.shape[1])[y]
        error, gradients = error * w[:, None], []
        for layer in reversed(range(len(layers))):
            gradients = [seen[layer].T @ error, error.sum(0, keepdims=True), *gradients]
            error = error @ params[2 * layer].T * (seen[layer] > 0)
        rate = settings.learning_rate
        rate *= (1 + np.cos(np.pi * (step - 1) / steps)) / 2 if settings.anneal else 1
        for p, g, m, v in zip(params, gradients, first, second, strict=True):
            g = g + settings.weight_decay * p
            m += 0.1 * (g - m)
            v += 0.001 * (g * g - v)
            p -= rate * m / (1 - 0.9**step) / (np.sqrt(v / (1 - 0.999**step)) + 1e-8)
    return forward(x_test)[-1].T


@pytest.mark.parametrize(
    ("hidden", "classes", "anneal"),
    [((18, 16, 8), 2, False), ((40, 5), 4, True), ((7,), None, True)],
)
def test_matches_a_float64_reference(hidden, classes, anneal):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(3, 2, size=(120, 14)), rng.uniform(0.5, 2, 120)
    y = rng.normal(50, 9, 120) if classes is None else np.arange(120) % classes
    settings = NetworkSettings(hidden, 30, learning_rate=0.005, weight_decay=0.01, anneal=anneal)
    chosen = [1, 4, 9]
    job = Job(subset_of(chosen), fold_of(X, y, sample_weight=weights), 3)
    w = weights[:90] / weights[:90].sum()

    def standardised(values):
        mean = w @ values[:90]
        spread = np.sqrt(w @ (values[:90] - mean) ** 2)
        return (values - mean) / spread, mean, spread

    x = standardised(X[:, chosen])[0]
    target, centre, spread = standardised(y) if classes is None else (y, 0, 1)
    sizes = (3, *hidden, classes or 1)
    layers = layers_of(initial_parameters(sizes, 3, np.array([chosen]), 1.0)[0], sizes)
    expected = reference(layers, [(x[:90], target[:90], w)], x[90:], settings, classes is None)
    found = outputs(PopulationTrainer(settings), [job])[0]
    np.testing.assert_allclose((found - centre) / spread, expected, atol=2e-4)


def test_mini_batches_match_the_reference(planted):
    X, y = planted(rows=120, columns=3)
    settings = replace(QUICK, epochs=8, learning_rate=0.005, weight_decay=0.01, batch_rows=32)
    trainer, fold = PopulationTrainer(settings), fold_of(X, y)
    found = outputs(trainer, [Job(subset_of(range(3)), fold, 0)])[0]
    layout = trainer._layouts[fold]
    dealt = [rows[w[0] > 0] for rows, w in zip(layout.train, layout.weights, strict=True)]
    assert sorted(np.concatenate(dealt)) == list(range(90))
    x = (X - X[:90].mean(0)) / X[:90].std(0)
    batches = [(x[rows], y[rows], np.full(len(rows), 3 / 90)) for rows in dealt]
    layers = layers_of(initial_parameters((3, 6, 2), 0, np.arange(3)[None], 1.0)[0], (3, 6, 2))
    np.testing.assert_allclose(
        found, reference(layers, batches, x[90:], settings, False), atol=2e-4
    )


def test_a_result_depends_on_its_own_job_alone(planted):
    X, y = planted(rows=120, columns=14)
    rng, folds = np.random.default_rng(1), [fold_of(X, y), fold_of(X[::-1], y[::-1])]
    subsets = [subset_of(rng.choice(14, rng.integers(1, 14), replace=False)) for _ in range(23)]
    jobs = [Job(subset, folds[i % 2], i % 3) for i, subset in enumerate(subsets)]
    together = outputs(PopulationTrainer(QUICK, find_devices(2)), jobs)
    one_core = PopulationTrainer(QUICK, find_devices(1))
    np.testing.assert_array_equal(outputs(one_core, jobs[::-1])[::-1], together)
    np.testing.assert_array_equal([outputs(one_core, [job])[0] for job in jobs], together)


@pytest.mark.parametrize("poison", [np.nan, 1e30, 0.0])
def test_a_masked_column_has_no_effect(planted, poison):
    X, y = planted(rows=120, columns=14)
    spoilt = X.copy()
    spoilt[::2, 2], spoilt[:, 13] = poison, poison
    clean, dirty = (
        outputs(PopulationTrainer(QUICK), [Job(subset_of([0, 1, 3]), fold_of(table, y), 0)])
        for table in (X, spoilt)
    )
    np.testing.assert_array_equal(clean, dirty)


def test_compiles_once_for_each_width_whatever_the_number_of_jobs(planted):
    X, y = planted(rows=120, columns=14)
    trainer, fold = PopulationTrainer(replace(QUICK, epochs=3)), fold_of(X, y)
    before = compile_program.cache_info().misses
    for count in (1, 2, 7, 14, 5):
        outputs(trainer, [Job(subset_of(range(size + 1)), fold, 0) for size in range(count)])
    assert compile_program.cache_info().misses - before == 2


def test_cost_follows_the_subset_and_is_bounded_on_tall_tables(planted):
    assert [padded_width(k, 20_000) for k in (1, 8, 9, 100)] == [8, 8, 16, 128]
    tall = replace(fold_of(*planted(rows=120)), capacity=5_000_000)
    shape = shape_of(NetworkSettings(), tall, 8)
    assert shape.batches * shape.rows <= 512 * shape.steps <= 512_000


def test_spelt_out_products_have_the_gradients_of_matmul():
    rng = np.random.default_rng(0)
    arrays = [jax.numpy.asarray(rng.normal(size=shape)) for shape in ((5, 7), (5, 1), (7, 48))]

    def gradients(affine, relu):
        return jax.grad(lambda *a: (relu(affine(*a)) ** 2).sum(), (0, 1, 2))(*arrays)

    expected = gradients(
        lambda k, b, x: jax.numpy.matmul(k, x, precision="float32") + b, jax.nn.relu
    )
    for affine in (products.affine, lambda k, b, x: products.wide_product(k, x) + b):
        for found, wanted in zip(gradients(affine, products.relu), expected, strict=True):
            np.testing.assert_allclose(found, wanted, rtol=1e-4, atol=1e-4)
