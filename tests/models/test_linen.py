"""The user's own flax module on the engine."""

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
import optax
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.preprocessing import scale

from jaxga import GeneticSelector, JaxgaError, assess, subset_scorer

pytestmark = pytest.mark.usefixtures("rank_promotion")


class Small(nn.Module):
    outputs: int = 2
    dropout: float = 0.0

    @nn.compact
    def __call__(self, x, train=False):
        x = nn.Dropout(self.dropout, deterministic=not train)(nn.relu(nn.Dense(16)(x)))
        return nn.Dense(self.outputs)(x)


class ThirdInput(nn.Module):
    @nn.compact
    def __call__(self, x):
        return nn.Dense(1)(nn.Dropout(0.2, deterministic=False)(jnp.tile(x[:, 2:3], (1, 4))))


@pytest.mark.slow
def test_a_module_with_dropout_selects_and_is_assessed(planted):
    X, _ = planted(rows=200)
    found = assess(GeneticSelector(Small(dropout=0.2)), X, X[:, 1] * X[:, 3] > 0, holdout=0.3)
    assert (found.result.selected, found.selected > 0.8) == (["x1", "x3"], True)


def test_a_dense_layer_is_logistic_regression(planted):
    (X, y), cv = planted(noise=1.0), KFold(3)
    model = LogisticRegression()  # On large inputs, its penalty has no say.
    expected = cross_val_score(
        model, 100 * scale(X)[:, [0, 3]], y, cv=cv, scoring="neg_log_loss"
    ).mean()
    how = {"optimizer": optax.sgd(0.5), "loss": optax.softmax_cross_entropy_with_integer_labels}
    with subset_scorer(X, y, estimator=nn.Dense(2), cv=cv, scoring="log_loss", **how) as score:
        assert score([1, 0, 0, 1, 0])[0] == pytest.approx(expected, abs=2e-3)


def test_a_loss_gets_a_single_logit_as_the_module_gave_it(planted):
    def score(**how):
        with subset_scorer(*planted(), estimator=nn.Dense(1), scoring="log_loss", **how) as scorer:
            return scorer([1, 1, 0, 0, 0])[0]

    assert score(loss=optax.sigmoid_binary_cross_entropy) == score() > -0.5


def test_inputs_keep_their_places_and_dropout_is_off_in_predictions(planted):
    X, _ = planted()
    frame = pd.DataFrame({"one": 1.0, "a": X[:, 0], "b": X[:, 1], "site": list("xyz") * 50})
    selector = GeneticSelector(ThirdInput(), refit=True).fit(frame, 100 + 7 * frame.b)
    assert selector.result_.selected == ["b"]
    assert np.corrcoef(said := selector.predict(frame), frame.b)[0, 1] > 0.99999
    assert said.mean() == pytest.approx(100 + 7 * frame.b.mean(), abs=0.5)


@pytest.mark.slow
def test_the_store_serves_a_module_until_its_code_changes(planted, tmp_path):
    def scores(dropout, jobs):
        how = {"estimator": Small(dropout=dropout), "n_jobs": jobs, "checkpoint": tmp_path / "s"}
        result = GeneticSelector(max_features=1, **how).fit(*planted()).result_
        return result.search_score, result.provenance.jobs_trained

    first, again, other = scores(0.0, 1), scores(0.0, 2), scores(0.9, 1)
    assert again == (first[0], 0)
    assert other[1] > 0
    assert other[0] != first[0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"estimator": Small(5)}, "a logit for each of 2 classes"),
        ({"estimator": nn.Embed(3, 2)}, "cannot be trained on"),
        ({"estimator": Small}, "must be a model's name"),
        ({"estimator": Small(), "loss": lambda said, _: said.mean()}, "one for each row"),
        ({"estimator": Small(), "hidden": (4,)}, "contradicts hidden"),
        ({"optimizer": optax.sgd(0.1)}, "is for a flax module"),
    ],
)
def test_what_cannot_work_is_named(planted, options, cause):
    with pytest.raises(JaxgaError, match=cause):
        GeneticSelector(**options).fit(*planted())
