"""A paragraph for a paper's methods section, which states what this run did."""

from functools import partial

from jaxga.core.results import Evolution
from jaxga.report.words import amount, interval_text, metric_label, number, scale_of
from jaxga.search.choice import MOST_LOST
from jaxga.tables.dataset import PLAIN
from jaxga.tables.names import count, decimal

_MODELS = {
    "linear": "a linear model with a ridge penalty",
    "svm": "a support vector machine with an RBF kernel",
    "forest": "a random forest",
    "boosting": "gradient-boosted trees",
}
_BY: dict[str | None, str] = {
    "additive": "ridge regression on piecewise-linear terms",
    "linear": "ridge regression",
    "networks": "networks with a group lasso",
}
_LIBRARIES = {"jax": "JAX", "scikit-learn": "scikit-learn"}


def methods(result: Evolution) -> str:
    parts = _search(result), _size(result), _assessment(result), _checks(result), _software(result)
    return " ".join(sentence for part in parts for sentence in part)


def _model(result: Evolution, option: str) -> str:
    settings = result.provenance.settings
    name = settings.get(option) or settings.get("estimator", "ann")
    if name != "ann":
        return _MODELS.get(name) or " ".join(name.replace("# attributes", "").split())
    network = "a small ReLU network"
    if settings.get("estimator", "ann") == "ann":
        hidden = " and ".join(map(str, settings["network"]["hidden"]))
        network = f"a ReLU network with hidden layers of {hidden} units"
    if option == "judge" and result.model and "linear" in result.model.weights:
        return (
            f"an ensemble of {network} at four levels of weight decay, and a linear or "
            "additive model, weighted by stacking on inner folds,"
        )
    return network


def _search(result: Evolution) -> list[str]:
    settings, metric = result.provenance.settings, metric_label(result.metric, result.positive)
    how = "an exhaustive search"
    if result.search == "genetic":
        population = settings.get("search_settings", {}).get("population")
        generations = count(result.generations, "generation")
        how = f"a genetic algorithm (population {population}, {generations})"
    folds = (
        "one 70/30 split"
        if settings.get("preset") and not settings.get("cv")
        else "inner cross-validation"
    )
    sample = f" of a sample of {result.search_rows:,} rows" * (result.search_rows < result.rows)
    return [
        f"We selected among {count(len(result.features), 'column')} of a table of "
        f"{count(result.rows, 'row')} by {how}, which scored {result.subsets_evaluated:,} subsets "
        f"by the {metric} of {_model(result, 'estimator')} in {folds}{sample}.",
        *result.findings,
    ]


def _size(result: Evolution) -> list[str]:
    settings, sizing, sentences = result.provenance.settings, result.sizing, []
    limits = [
        f"{words} {amount(settings[name])}"
        for name, words in (
            ("min_features", "a size of at least"),
            ("max_features", "a size of at most"),
            ("budget", "a cost of at most"),
        )
        if settings.get(name) is not None
    ]
    if limits:
        sentences.append(f"Subsets were limited to {' and '.join(limits)}.")
    if settings.get("keep"):
        sentences.append(f"Every subset held {', '.join(map(str, settings['keep']))}.")
    if settings.get("together"):
        sentences.append(
            "Some columns were joined in sets, each of which was chosen, counted and paid for once."
        )
    fewest = "smallest" if result.cost is None else "cheapest"
    if sizing and sizing.reason == "within margin":
        within = f"{MOST_LOST:.1%} of the best size's gain over no columns"
        if settings.get("tolerance") is not None:
            within = f"{decimal(sizing.margin, 2)} of the best score"
        sentences.append(
            f"Sizes were compared by repeating a backward elimination by {_BY[result.elimination]} "
            f"inside inner folds, and we took the {fewest} subset within {within}."
        )
    elif sizing and sizing.reason == "no signal":
        sentences.append(f"No size beat chance in inner folds, so we took the {fewest} allowed.")
    cost = "" if result.cost is None else f", at a cost of {amount(result.cost)}"
    return [*sentences, f"This gave {count(len(result.selected), 'column')}{cost}."]


def _assessment(result: Evolution) -> list[str]:
    if (held := result.held_out) is None:
        return ["The selection was not assessed on held-out rows."]
    score, reach = (partial(words, scale=scale_of(result)) for words in (number, interval_text))
    sentences = [
        "To assess it, the whole selection, with the choice of size and all preprocessing, was "
        f"repeated without the held-out rows ({held.splits}). We then fitted "
        f"{_model(result, 'judge')} on the chosen columns, and tested on those rows.",
        *_calibration(result),
        f"The held-out {metric_label(result.metric, result.positive)} was {score(held.selected)} "
        f"({reach(held.selected_low, held.selected_high)}), against "
        f"{score(held.all_features)} with all columns and {score(held.no_features)} with none; "
        f"the difference from all columns was {score(held.gain, '+')} "
        f"({reach(held.gain_low, held.gain_high, '+')}).",
        "Each interval is from a jackknife of the held-out independent units.",
    ]
    if (other := held.other_splits) and held.differs_from(other):
        how = f"In {PLAIN}" if other.by == PLAIN else f"With the rows split by {other.by}"
        sentences.append(f"{how}, all columns scored {score(other.all_features)}.")
    return sentences


def _calibration(result: Evolution) -> list[str]:
    if result.model and result.model.cutoffs:
        return ["Probabilities were calibrated on inner folds, by a slope and an intercept."]
    return []


def _checks(result: Evolution) -> list[str]:
    sentences = []
    if test := result.permutation:
        sentences.append(
            f"A permutation test, from {len(test.search_scores):,} searches on labels shuffled "
            f"{test.shuffled}, gave p = {decimal(test.p_value, 3)}."
        )
    if found := result.stability:
        unit = " columns or joined sets" * bool(result.provenance.settings.get("together"))
        sentences.append(
            f"In stability selection on {count(found.halves // 2, 'pair')} of complementary halves "
            f"(Shah and Samworth, 2013), {count(len(found.confirmed), 'column')} reached a "
            f"frequency of {found.threshold:.0%}, with at most {decimal(found.expected_false, 2)}"
            f"{unit} expected to be false; the stability index (Nogueira, Sechidis and Brown, "
            f"2018) was {found.index:.2f}."
        )
    return sentences


def _software(result: Evolution) -> list[str]:
    origin = result.provenance
    used = [
        f"{name} {origin.versions[key]}"
        for key, name in _LIBRARIES.items()
        if key in origin.versions
    ]
    return [
        f"We used jaxga {origin.versions.get('jaxga-select', '')} with {' and '.join(used)}, and "
        f"seed {origin.seed} ({origin.device})."
    ]
