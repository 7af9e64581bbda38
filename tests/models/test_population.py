"""`population.py`: the reference for the built-in network, and the path of users' modules."""

import cloudpickle
import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pandas as pd
import pytest
from flax import nnx
from sklearn.metrics import r2_score
from sklearn.preprocessing import scale

from jaxga import GeneticSelector, JaxgaError, NetworkSettings, PopulationTrainer
from jaxga.models.population import Individual, Perceptron, adam_with_decay, train_population

pytestmark = pytest.mark.usefixtures("rank_promotion")

MASKS = np.array([[1, 1, 0, 0, 0], [0, 1, 0, 1, 1], [1, 1, 1, 1, 1]], bool)


class Normalised(nn.Module):
    """Its start owes nothing to a key, so that a plain script can repeat it."""

    @nn.compact
    def __call__(self, x, train):
        def start(key, shape, dtype):
            return jnp.cos(jnp.arange(np.prod(shape), dtype=dtype)).reshape(shape) / 2

        x = nn.Dense(6, use_bias=False, kernel_init=start)(x)
        x = nn.BatchNorm(use_running_average=not train)(x)
        return nn.Dense(2, kernel_init=start)(nn.tanh(x))


class Stack(nn.Module):
    @nn.compact
    def __call__(self, x, train):
        return nn.Dense(1)(nn.relu(nn.BatchNorm(not train)(nn.Dense(12)(x))))


class Layers(nnx.Module):
    def __init__(self, inputs, outputs=2, dropout=0.0):
        rngs = nnx.Rngs(0)
        self.first = nnx.Linear(inputs, 12, use_bias=False, rngs=rngs)
        self.norm = nnx.BatchNorm(12, rngs=rngs)
        self.dropout = nnx.Dropout(dropout, rngs=rngs)
        self.last = nnx.Linear(12, outputs, rngs=rngs)

    def __call__(self, x):
        return self.last(self.dropout(nnx.relu(self.norm(self.first(x)))))


@pytest.mark.parametrize("classes", [None, 2, 5])
def test_the_built_in_network_trains_as_a_population_of_perceptrons(planted, classes):
    """With a card, this is the kernel. `test_kernel.py` holds that to XLA's path without one."""
    X, _ = planted(rows=100)
    y = X[:, 0] * X[:, 1] if classes is None else np.arange(100) % classes

    def trained(rate):
        settings = NetworkSettings((9, 7), 25, 0, rate, 0.01, precision="float32")
        return PopulationTrainer(settings=settings).train(X, y, masks=MASKS, seeds=[4, 5, 6])

    def loss(said, target):
        if classes:
            return optax.softmax_cross_entropy_with_integer_labels(said, target)
        return optax.l2_loss(said[:, 0], target)

    start, found = trained(1e-30).variables, trained(0.005).variables
    with jax.default_matmul_precision("float32"):
        expected = train_population(
            Perceptron((9, 7, classes or 1)),
            Individual(start, MASKS, jax.random.split(jax.random.key(0), 3)),
            lambda job, step: (scale(X), y if classes else scale(y), 1.0),
            loss,
            lambda job: adam_with_decay(optax.cosine_decay_schedule(0.005, 25), 0.01),
            steps=25,
        )
    for before, ours, theirs in zip(*map(jax.tree.leaves, (start, found, expected)), strict=True):
        assert np.abs(ours - before).max() > 0.01
        np.testing.assert_allclose(ours, theirs, atol=2e-4)


@pytest.mark.parametrize("rows", [37, 101])
def test_linens_batch_norm_sees_no_padding(planted, rows):
    (X, y), module, sgd = planted(rows=rows), Normalised(), optax.sgd(0.1)
    trainer = PopulationTrainer(module, settings=NetworkSettings(epochs=12), optimizer=sgd)
    trained = trainer.train(X, y, masks=MASKS)
    x = scale(X) * MASKS[1]
    variables = module.init(jax.random.key(0), x, True)

    def loss(params):
        said, state = module.apply(variables | {"params": params}, x, True, mutable="batch_stats")
        return optax.softmax_cross_entropy_with_integer_labels(said, y).mean(), state

    with jax.default_matmul_precision("float32"):
        for _ in range(12):
            gradients, state = jax.grad(loss, has_aux=True)(variables["params"])
            params = jax.tree.map(lambda p, g: p - 0.1 * g, variables["params"], gradients)
            variables = {"params": params, **state}
        expected = jax.nn.softmax(module.apply(variables, x, False))
    jax.tree.map(
        lambda ours, theirs: np.testing.assert_allclose(ours[1], theirs, atol=1e-3),
        trained.variables,
        variables,
    )
    np.testing.assert_allclose(trained.predict_proba(X)[1], expected, atol=1e-3)


def test_nnx_trains_as_its_own_loop_does_and_is_left_unchanged(planted):
    (X, y), module, settings = planted(rows=45), Layers(5), NetworkSettings(epochs=12)
    trained = PopulationTrainer(module, settings=settings, optimizer=optax.sgd(0.1)).train(X, y)
    np.testing.assert_array_equal(module.first.kernel[...], Layers(5).first.kernel[...])
    assert not module.norm.mean[...].any()

    def loss(module):
        return optax.softmax_cross_entropy_with_integer_labels(module(scale(X)), y).mean()

    optimizer = nnx.Optimizer(module, optax.sgd(0.1), wrt=nnx.Param)
    with jax.default_matmul_precision("float32"):
        for _ in range(12):
            optimizer.update(module, nnx.grad(loss)(module))
        module.eval()
        expected = jax.nn.softmax(module(scale(X)))
    np.testing.assert_allclose(trained.predict_proba(X)[0], expected, atol=1e-3)


def test_mini_batches_of_a_module_with_state_hold_each_row_once_at_most():
    class Counting(nn.Module):
        @nn.compact
        def __call__(self, x, train):
            seen = self.variable("seen", "rows", jnp.zeros, 50)
            if train and not self.is_initializing():
                seen.value = seen.value.at[x[:, 0].astype(int)].add(1)
            return nn.Dense(1)(x)

    rows = np.arange(50.0)
    settings = NetworkSettings(epochs=1, batch_rows=16)

    class Unscaled(nn.Module):
        @nn.compact
        def __call__(self, x, train):
            return Counting(name="counting")(jnp.round(x * rows.std() + rows.mean()), train)

    trained = PopulationTrainer(Unscaled(), settings=settings).train(rows[:, None], rows**2 / 7)
    assert sorted(trained.variables["seen"]["counting"]["rows"][0]) == [0] * 2 + [1] * 48


@pytest.mark.parametrize(
    "module",
    [None, Perceptron((12, 1)), Layers(8, 1, dropout=0.1), Stack()],
    ids=["built-in", "linen", "nnx", "batch norm"],
)
def test_a_trained_population_predicts(planted, module):
    X, _ = planted(rows=700)
    frame = pd.DataFrame(X).add_prefix("x").assign(site=np.resize(list("abc"), 700))
    y, masks = 50 + 9 * X[:, 0] + 9 * (frame.site == "b"), [[1, 0, 0, 0, 0, 1]] * 2 + [[0, 1] * 3]
    trained = PopulationTrainer(module).train(
        frame, y, masks=masks, seeds=range(3), test=range(300)
    )
    said = cloudpickle.loads(cloudpickle.dumps(trained)).predict(frame.iloc[:300, ::-1])
    np.testing.assert_allclose(said, trained.outputs[..., 0], atol=0.02)
    first, second, blind = (r2_score(y[:300], each) for each in said)
    assert min(first, second) > 0.95 > 0.3 > blind
    assert first != second
    with pytest.raises(JaxgaError, match="no probabilities"):
        trained.predict_proba(frame)


def test_a_population_predicts_the_users_labels(planted):
    X, y = planted()
    labels = np.array(["no", "yes"])[y]
    assert (PopulationTrainer().train(X, labels, seeds=[0, 1]).predict(X) == labels).mean() > 0.9


@pytest.mark.parametrize("module", [Normalised(), Layers(8, dropout=0.1)], ids=["linen", "nnx"])
@pytest.mark.slow
def test_a_module_with_batch_norm_selects(planted, module):
    """Some folds lack a level, and must still give the NNX module all its inputs."""
    X, y = planted(rows=200)
    frame = pd.DataFrame(X).add_prefix("x").assign(site=["c"] + ["a", "b"] * 99 + ["a"])
    selector = GeneticSelector(module, max_features=2, refit=True).fit(frame, y)
    assert selector.result_.selected == ["x0", "x1"]
    assert selector.score(frame, y) > 0.9


def test_a_level_that_the_training_rows_lack_keeps_its_place(planted):
    X, y = planted()
    frame = pd.DataFrame({"site": ["b", *"acd" * 49, "a", "c"], "first": X[:, 0]})
    trained = PopulationTrainer(module := nnx.Linear(5, 2, rngs=nnx.Rngs(0))).train(
        frame, y, test=[0]
    )
    assert trained.columns.tolist() == [0, 0, 0, 0, 1]
    module.use_bias, module.bias = False, None  # The trained population has a copy.
    expected = jax.nn.softmax(trained.outputs)
    np.testing.assert_allclose(trained.predict_proba(frame[:1]), expected, atol=1e-4)


@pytest.mark.parametrize("given", [None, False])
def test_the_layers_of_a_sequence_follow_the_mode(planted, given):
    class Sowing(nn.Module):
        @nn.compact
        def __call__(self, x):
            self.sow("losses", "size", x.mean())
            return x

    layers = nn.Dense(8), nn.BatchNorm(given), nn.relu, nn.Dropout(0.2, deterministic=given)
    X, y = planted()
    trained = PopulationTrainer(nn.Sequential([*layers, Sowing(), nn.Dense(2)])).train(X, y)
    assert np.abs(trained.variables["batch_stats"]["layers_1"]["var"] - 1).min() > 0.01
    np.testing.assert_allclose(trained.predict_proba(X[:3]), trained.predict_proba(X)[:, :3], 1e-5)
    assert (trained.predict(X) == y).mean() > 0.9


def test_modules_that_differ_only_on_large_batches_share_no_program(planted):
    class Centred(nn.Module):
        rows: int

        @nn.compact
        def __call__(self, x):
            x = x.reshape(-1, min(self.rows, len(x)), x.shape[1])
            return nn.Dense(2)((x - x.mean(axis=1, keepdims=True)).reshape(-1, x.shape[2]))

    small, large = (
        PopulationTrainer(Centred(n)).train(*planted(), test=range(9)) for n in (32, 64)
    )
    assert np.abs(small.outputs - large.outputs).max() > 0.01


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"module": Layers}, "a flax module's instance"),
        ({"module": Layers(3)}, r"cannot be trained on \(rows, 5\) inputs"),
        ({"module": Layers(9)}, r"cannot be trained on \(rows, 5\) inputs"),
        ({"optimizer": optax.sgd(1)}, "are for a flax module"),
    ],
)
def test_what_cannot_be_trained_is_named(planted, arguments, cause):
    with pytest.raises(JaxgaError, match=cause):
        PopulationTrainer(**arguments).train(*planted())
