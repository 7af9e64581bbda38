from dataclasses import replace

import jax
import numpy as np
import pandas as pd
import pytest
from scipy.stats import kstest

from jaxga import GeneticSelector, JaxgaError, NetworkSettings, PopulationTrainer
from jaxga.engine.pool import deal
from jaxga.models.network import module, products
from jaxga.models.network.settings import padded_width, schedule_of

QUICK = NetworkSettings(hidden=(6,), epochs=40, precision="float32")


def initial_layers(sizes, seed, columns, gain=1.0):
    start = module.Start(np.uint32(seed), np.array(columns, np.int32), gain)
    return jax.device_get(module.initial_layers(sizes[1:], start))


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
    [((18, 16, 8), 2, False), ((40, 5), 3, True), ((7,), None, True)],
)
def test_matches_a_float64_reference(hidden, classes, anneal):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(3, 2, size=(120, 14)), rng.uniform(0.5, 2, 120)
    y = rng.normal(50, 9, 120) if classes is None else np.arange(120) % classes
    settings = NetworkSettings(
        hidden, 30, learning_rate=0.005, weight_decay=0.01, anneal=anneal, precision="float32"
    )
    chosen = [1, 4, 9]
    w = weights[:90] / weights[:90].sum()

    def standardised(values):
        mean = w @ values[:90]
        spread = np.sqrt(w @ (values[:90] - mean) ** 2)
        return (values - mean) / spread, mean, spread

    x = standardised(X[:, chosen])[0]
    target, centre, spread = standardised(y) if classes is None else (y, 0, 1)
    sizes = (3, *hidden, classes or 1)
    layers = initial_layers(sizes, 3, chosen)
    expected = reference(layers, [(x[:90], target[:90], w)], x[90:], settings, classes is None)
    mask, test = np.isin(range(14), chosen), range(90, 120)
    trained = PopulationTrainer(settings).train(
        X, y, masks=mask, seeds=3, test=test, sample_weight=weights
    )
    found = trained.outputs[0].T
    np.testing.assert_allclose((found - centre) / spread, expected, atol=2e-4)


def test_mini_batches_match_the_reference(planted, fold_of):
    X, y = planted(rows=120, columns=3)
    settings = replace(QUICK, epochs=8, learning_rate=0.005, weight_decay=0.01, batch_rows=32)
    found = PopulationTrainer(settings).train(X, y, test=range(90, 120)).outputs[0].T
    _, at, _, weights, _ = deal(fold_of(X, y), 3, 32, False)
    dealt = [rows[w > 0] for rows, w in zip(at[:3], weights[:3], strict=True)]
    assert sorted(np.concatenate(dealt)) == list(range(90))
    x = (X - X[:90].mean(0)) / X[:90].std(0)
    batches = [(x[rows], y[rows], np.full(len(rows), 3 / 90)) for rows in dealt]
    expected = reference(initial_layers((3, 6, 2), 0, range(3)), batches, x[90:], settings, False)
    np.testing.assert_allclose(found, expected, atol=2e-4)


def test_initial_weights_are_uniform_and_follow_the_input_and_the_seed():
    (kernel, _), (later, _) = initial_layers((101, 64, 50), 0, [*range(100), -1])
    for weights in (kernel[:, :100] * 10, later * 8):
        assert kstest(weights.ravel(), "uniform", (-1, 2)).pvalue > 0.01
    assert not kernel[:, 100].any()
    np.testing.assert_allclose(initial_layers((1, 64), 0, [7])[0][0][:, 0], 10 * kernel[:, 7], 1e-6)
    neighbour = initial_layers((100, 64), 1, range(100))[0][0]
    for other in (neighbour, np.roll(neighbour, 1, 0), np.roll(kernel[:, :100], 1, 1)):
        assert abs(np.corrcoef(kernel[:, :100].ravel(), other.ravel())[0, 1]) < 0.04


@pytest.mark.parametrize("poison", [np.nan, 1e30, 0.0])
def test_a_masked_column_has_no_effect(planted, poison):
    X, y = planted(rows=120, columns=14)
    spoilt, mask = X.copy(), np.isin(range(14), [1, 3, 4])
    spoilt[::2, 0], spoilt[:, 13] = poison, poison
    clean, dirty = (
        PopulationTrainer(QUICK).train(table, y, masks=mask, test=range(30)).outputs
        for table in (X, spoilt)
    )
    np.testing.assert_array_equal(clean, dirty)


def test_the_trainers_weights_give_its_outputs(planted):
    X, y = planted(rows=120, columns=13)
    frame = pd.DataFrame(X).add_prefix("x").assign(site=list("abc") * 40)
    masks = np.array([np.arange(14) < 2, np.arange(14) > 0, np.arange(14) % 13 == 0])
    trained = PopulationTrainer(QUICK).train(frame, y, masks=masks, test=np.arange(120) >= 90)
    assert trained.columns.tolist() == [*range(13), 13, 13, 13]
    np.testing.assert_array_equal(trained.kernels[0].any(axis=2), masks[:, trained.columns])
    x = np.c_[(X - X[:90].mean(0)) / X[:90].std(0), np.eye(3)[np.arange(120) % 3] - 1 / 3][90:]
    hidden = np.maximum(x @ trained.kernels[0] + trained.biases[0][:, None], 0)
    expected = hidden @ trained.kernels[1] + trained.biases[1][:, None]
    np.testing.assert_allclose(trained.outputs, expected, atol=1e-4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"masks": np.eye(5), "seeds": [1, 2]}, "do not fit"),
        ({"test": [150]}, "do not fit"),
        ({"test": range(150)}, "nothing to train"),
        ({"masks": np.zeros(5)}, "some of them true"),
    ],
)
def test_the_trainer_names_what_is_wrong(planted, arguments, message):
    with pytest.raises(JaxgaError, match=message):
        PopulationTrainer().train(*planted(), **arguments)


def test_cost_follows_the_subset_and_is_bounded_on_tall_tables(planted, fold_of):
    assert [padded_width(k) for k in (1, 8, 9, 100)] == [8, 8, 16, 128]
    tall = replace(fold_of(*planted(rows=120)), capacity=5_000_000)
    schedule = schedule_of(NetworkSettings(), tall)
    rows = NetworkSettings().batch_rows
    assert schedule.batches * rows <= rows * schedule.steps <= 512_000


def test_a_prediction_is_the_same_in_any_company(planted):
    selector, (X, _) = GeneticSelector(refit=True).fit(*planted()), planted(rows=2500, seed=1)
    np.testing.assert_array_equal(
        selector.predict_proba(X)[2040:2050], selector.predict_proba(X[2040:2050])
    )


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


@pytest.mark.parametrize("name", ["steps", "epochs", "batch_rows"])
def test_settings_that_cannot_train_are_named(name):
    with pytest.raises(JaxgaError, match=name):
        NetworkSettings(**{name: -1})
