"""A paragraph for a paper's methods section, which states what this run did."""

from collections.abc import Sequence
from functools import partial
from statistics import median

from jaxga.core.results import Evolution
from jaxga.ranking.stand_ins import MOST_TRIED
from jaxga.report.training_words import (
    held_out_model,
    held_out_training,
    preprocessing,
    search_model,
    search_training,
    series,
)
from jaxga.report.words import amount, interval_text, metric_label, number, scale_of
from jaxga.search.choice import MOST_LOST
from jaxga.tables.dataset import PLAIN
from jaxga.tables.names import count, decimal, quote

_BY: dict[str | None, str] = {
    "additive": "ridge regression on piecewise-linear terms",
    "linear": "ridge regression",
    "networks": "networks with a group lasso",
}
_LIBRARIES = {"jax": "JAX", "scikit-learn": "scikit-learn"}
_MOST_NAMED = 200
_NOT_STRATIFIED = ("forward in time", "test table", "of your own")


def methods(result: Evolution, target: str | None = None) -> str:
    """`target` is the name of the predicted column, where that is known."""
    steps = _search, _size, _assessment, _scores, _checks, _columns, _software
    parts = [_table(result, target), *(step(result) for step in steps)]
    return " ".join(sentence for part in parts for sentence in part)


def _named(names: Sequence[str]) -> str:
    rest = len(names) - _MOST_NAMED
    return series([*names[:_MOST_NAMED], f"{rest:,} more"] if rest > 0 else names)


def _table(result: Evolution, target: str | None) -> list[str]:
    kind = "a number"
    if result.class_counts:
        counts = [f"{quote(name)} (n = {rows:,})" for name, rows in result.class_counts.items()]
        kind = f"one of {len(counts):,} classes: {_named(counts)}"
    whose = f"The target, {quote(target)}," if target else "The target"
    sentences = [
        f"The table had {count(result.rows, 'row')} and "
        f"{count(len(result.features), 'candidate column')}.",
        f"{whose} was {kind}.",
        *result.findings,
    ]
    if result.search_training:
        sentences.append(f"As inputs, {preprocessing(result.search_training)}.")
    return sentences


def _search(result: Evolution) -> list[str]:
    settings, metric = result.provenance.settings, metric_label(result.metric, result.positive)
    how = "An exhaustive search"
    if result.search == "genetic":
        strategy = settings.get("search_settings", {})
        how = (
            f"A genetic algorithm (population {strategy.get('population')}, "
            f"{strategy.get('selection')} selection, {count(result.generations, 'generation')})"
        )
    folds = f"in {count(result.inner_folds, 'inner fold')}"
    if settings.get("preset") and not settings.get("cv"):
        folds = "on the 30% of one 70/30 split"
    if result.search_rows < result.rows:
        folds += f" of a sample of {result.search_rows:,} rows"
    return [
        f"{how} scored {count(result.subsets_evaluated, 'subset')} of the columns {folds}, by the "
        f"{metric} of {search_model(result)}.",
        *search_training(result),
    ]


def _size(result: Evolution) -> list[str]:
    settings, sentences = result.provenance.settings, []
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
        sentences.append(f"Every subset held {_named(settings['keep'])}.")
    if settings.get("together"):
        sentences.append(
            "Some columns were joined in sets, each of which was chosen, counted and paid for once."
        )
    sentences += _choice(result)
    cost = "" if result.cost is None else f", at a cost of {amount(result.cost)}"
    chosen = count(len(result.selected), "column")
    return [*sentences, f"This gave {chosen}{cost}: {_named(result.selected)}."]


def _choice(result: Evolution) -> list[str]:
    if (sizing := result.sizing) is None or sizing.reason == "only size":
        return []
    if sizing.reason == "top score":
        return ["We took the subset with the best score."]
    fewest = "smallest" if result.cost is None else "cheapest"
    taken = f"We took the {fewest} subset within "
    if sizing.reason == "no signal":
        taken = f"No size clearly beat chance, so we took the {fewest} subset allowed"
    elif result.provenance.settings.get("tolerance") is not None:
        taken += f"{decimal(sizing.margin, 2)} of the best size's score"
    else:
        taken += f"{MOST_LOST:.1%} of the best sizes' gain over no columns"
    return [
        f"A backward elimination by {_BY[result.elimination]} gave a subset of each size, and was "
        f"repeated inside {count(result.validation_folds, 'validation fold')} to compare the "
        "sizes. A subset from the search took the place of the elimination's where it was clearly "
        "better in those folds.",
        f"{taken}.",
    ]


def _assessment(result: Evolution) -> list[str]:
    if (held := result.held_out) is None:
        return ["The selection was not assessed on held-out rows."]
    splits, sizes = held.splits, [len(fold.columns) for fold in held.folds]
    if result.class_counts and not any(words in splits for words in _NOT_STRATIFIED):
        splits += ", stratified by class"
    kept = count(sizes[0], "column")
    if min(sizes) < max(sizes):
        kept = f"from {min(sizes):,} to {max(sizes):,} columns (median {median(sizes):g})"
    return [
        "To assess this procedure, the whole selection, with the choice of size and all "
        f"preprocessing, was repeated without the held-out rows ({splits}).",
        f"{'The folds' if len(sizes) > 1 else 'That'} kept {kept}.",
        f"The model that was fitted on those columns, and tested on the held-out rows, was "
        f"{held_out_model(result)}.",
        *held_out_training(result),
        *_calibration(result),
    ]


def _calibration(result: Evolution) -> list[str]:
    if not result.model or not result.model.cutoffs:
        return []
    rule = "the likeliest"
    if len({*result.model.cutoffs.values()}) > 1:
        rule = "the one with the greatest ratio of probability to its share of the training rows"
    return [
        "Probabilities were calibrated on the inner folds, by a slope and an intercept for each "
        f"class, and the predicted class was {rule}."
    ]


def _scores(result: Evolution) -> list[str]:
    if (held := result.held_out) is None:
        return []
    score, reach = (partial(words, scale=scale_of(result)) for words in (number, interval_text))
    sentences = [
        f"The held-out {metric_label(result.metric, result.positive)} was {score(held.selected)} "
        f"({reach(held.selected_low, held.selected_high)}), against "
        f"{score(held.all_features)} with all columns and {score(held.no_features)} with none; "
        f"the difference from all columns was {score(held.gain, '+')} "
        f"({reach(held.gain_low, held.gain_high, '+')}).",
        *(
            f"On the same rows, a baseline of {_named(each.columns)} scored {score(each.score)}; "
            f"the selection's gain over it was {score(each.gain, '+')} "
            f"({reach(each.gain_low, each.gain_high, '+')})."
            for each in held.baselines
        ),
        "Each interval is from a jackknife of the held-out independent units.",
    ]
    if (other := held.other_splits) and held.differs_from(other):
        how = f"In {PLAIN}" if other.by == PLAIN else f"With the rows split by {other.by}"
        sentences.append(f"{how}, all columns scored {score(other.all_features)}.")
    return sentences


def _checks(result: Evolution) -> list[str]:
    sentences = []
    if test := result.permutation:
        sentences.append(
            f"A permutation test, from {len(test.search_scores):,} searches on labels shuffled "
            f"{test.shuffled}, gave p = {decimal(test.p_value, 3)}."
        )
    if found := result.stability:
        unit = " columns or joined sets" if result.provenance.settings.get("together") else ""
        names = f" ({_named(found.confirmed)})" if found.confirmed else ""
        sentences.append(
            f"In stability selection on {count(found.halves // 2, 'pair')} of complementary halves "
            f"(Shah and Samworth, 2013), {count(len(found.confirmed), 'column')}{names} "
            "reached the confirming "
            f"frequency of {found.threshold:.0%}, with at most {decimal(found.expected_false, 2)}"
            f"{unit} expected to be false; the stability index (Nogueira, Sechidis and Brown, "
            f"2018) was {found.index:.2f}."
        )
    return sentences


def _columns(result: Evolution) -> list[str]:
    sentences = []
    replaceable = [column.name for column in result.columns if column.stand_ins]
    if result.held_out:
        found = f"one for {_named(replaceable)}" if replaceable else "none"
        sentences.append(
            "A stand-in is an exact copy of a selected column, or a column that, put in its place, "
            "recovers nine tenths of the held-out loss from dropping it. We tried up to "
            f"{MOST_TRIED} for each, and found {found}."
        )
    if result.effects:
        sentences.append(
            "The columns' effects are accumulated local effects (Apley and Zhu, 2016) of the "
            "final model, fitted on all rows."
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
