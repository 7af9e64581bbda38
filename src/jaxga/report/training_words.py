"""The models, their training and their inputs, in the words of a methods section."""

import re
from collections.abc import Sequence

from jaxga.core.results import Evolution
from jaxga.core.training import Training
from jaxga.models.fitted_trees import FINAL_SIZE, SEARCH_ROUNDS, SEARCH_TREES
from jaxga.models.network.settings import STEP_ROWS, NetworkSettings
from jaxga.resampling.shapes import MAX_LEVELS
from jaxga.tables.names import count, decimal

_STEPS = {
    "given": "the estimator took the columns as they were",
    "scaled": "numbers were standardised",
    "clipped": "any extreme outliers were clipped",
    "tails": "long-tailed numbers were transformed by asinh",
    "codes": "numbers that act as codes also got an indicator for each value",
    "text": f"text was one-hot coded (up to {MAX_LEVELS} levels a column)",
    "dates": "dates were coded as elapsed time",
    "seasons": "sines and cosines gave their calendar cycles",
    "imputed": "missing cells were replaced by the mean",
    "marked": "columns with several missing cells got an indicator of those",
}
_SEARCH_MODELS = {
    "svm": "a support vector machine (RBF kernel, C = 1, gamma = 1 / inputs)",
    "forest": f"a random forest of {SEARCH_TREES} trees",
    "boosting": f"{SEARCH_ROUNDS} rounds of gradient-boosted trees",
}
_FINAL_MODELS = _SEARCH_MODELS | {
    "forest": f"a random forest of {FINAL_SIZE} trees",
    "boosting": f"{FINAL_SIZE} rounds of gradient-boosted trees",
}
_ALIKE = "Every class weighed the same in training."


def series(parts: Sequence[str]) -> str:
    """
    >>> series(["a"]), series(["a", "b", "c"])
    ('a', 'a, b and c')
    """
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def preprocessing(training: Training) -> str:
    steps = [words for step, words in _STEPS.items() if step in training.preprocessing]
    return "; ".join(steps) or "numbers were left as they were"


def search_model(result: Evolution) -> str:
    settings = result.provenance.settings
    name, decay = settings.get("estimator", "ann"), settings.get("weight_decay")
    return _SEARCH_MODELS.get(name) or _other_model(result, name, result.search_training, decay)


def held_out_model(result: Evolution) -> str:
    settings, training = result.provenance.settings, result.held_out_training
    name, decay = settings.get("estimator", "ann"), settings.get("weight_decay")
    if _has_another_judge(result):  # It has its own defaults.
        name, decay = settings["judge"], None
    model = _FINAL_MODELS.get(name) or _other_model(result, name, training, decay)
    if training is None or training.decay_levels == 1:
        return model
    members = f"{model} at {training.decay_levels} levels of weight decay"
    if result.model and "linear" in result.model.weights:
        members += ", and a linear or additive model"
    return f"an ensemble, weighted by stacking on the inner folds, of {members}"


def search_training(result: Evolution) -> list[str]:
    if (training := result.search_training) is None:
        return []
    sentences = _network_training(result, training.network, result.provenance.settings)
    return [*sentences, _ALIKE] if training.balanced else sentences


def held_out_training(result: Evolution) -> list[str]:
    """Whatever differs from the search."""
    training, before = result.held_out_training, result.search_training
    if training is None or before is None:
        return []
    sentences = []
    if _has_another_judge(result):
        if training.preprocessing != before.preprocessing:
            sentences.append(f"For that model, {preprocessing(training)}.")
        sentences += _network_training(result, training.network, {})
    if training.balanced != before.balanced:
        sentences.append(_ALIKE if training.balanced else "Its classes were not reweighted.")
    return sentences


def _has_another_judge(result: Evolution) -> bool:
    settings = result.provenance.settings
    return settings.get("judge") not in (None, settings.get("estimator", "ann"))


def _other_model(
    result: Evolution, name: str, training: Training | None, decay: float | None
) -> str:
    if name == "linear":
        kind = "ridge regression" if result.class_counts is None else "ridge logistic regression"
        if decay is None:
            return f"a linear model ({kind}, penalty set by generalised cross-validation)"
        return f"a linear model ({kind}, weight decay {decimal(decay)})"
    if training is None or training.network is None:
        return "a ReLU network" if name == "ann" else " ".join(name.split())
    if name != "ann":
        return f"our own flax module, {re.split(r'[ (]', name.lstrip('<'))[0]}"
    widths = [*map(str, training.network.hidden)]
    layers = {0: "no hidden layer", 1: f"a hidden layer of {series(widths)} units"}
    return "a ReLU network with " + layers.get(
        len(widths), f"hidden layers of {series(widths)} units"
    )


def _network_training(
    result: Evolution, network: NetworkSettings | None, settings: dict[str, object]
) -> list[str]:
    if network is None:
        return []
    length = count(network.steps, "step")
    if network.epochs is not None:
        length = count(network.epochs, "epoch")
    elif result.rows > STEP_ROWS:
        length += f" (more above {STEP_ROWS} training rows, with the root of their number)"
    batches = (
        f"batches of up to {network.batch_rows} rows" if network.batch_rows else "full batches"
    )
    start = f"The network was trained for {length} on {batches}"
    if settings.get("loss"):
        start += ", with our own loss"
    if settings.get("optimizer"):
        return [f"{start}, by our own optimiser."]
    rate = decimal(network.learning_rate) + (" with cosine decay" if network.anneal else "")
    decay = "set by the number of independent rows"
    if network.weight_decay is not None:
        decay = decimal(network.weight_decay)
    return [f"{start}, by Adam (learning rate {rate}, weight decay {decay})."]
