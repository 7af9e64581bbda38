"""What the saved model is made of, and how it turns probabilities into a class."""

from jaxga.core.results import FinalModel
from jaxga.tables.names import decimal, quote

_KINDS = {"model": "networks", "linear": "a linear model", "additive": "an additive model"}
_MOST_CLASSES = 12


def model_lines(model: FinalModel) -> list[str]:
    lines = []
    if len(model.weights) > 1:
        used = sorted(((w, kind) for kind, w in model.weights.items() if w), reverse=True)
        parts = ", ".join(f"{_KINDS[kind]} {weight:.0%}" for weight, kind in used)
        lines.append(f"It is an ensemble, with weights from the inner folds: {parts}.")
    if model.cutoffs:
        lines.append(f"Its probabilities are calibrated. {decision_rule(model.cutoffs)}")
    return lines


def decision_rule(cutoffs: dict[str, float]) -> str:
    if len({*cutoffs.values()}) == 1:
        return "It predicts the likeliest class."
    why = "so that every class counts alike"
    if len(cutoffs) == 2:
        rarer = min(cutoffs, key=cutoffs.__getitem__)
        least = decimal(cutoffs[rarer], 2)
        return f"It predicts {quote(rarer)} where that has a probability over {least}, {why}."
    each = ", ".join(f"{quote(name)} {decimal(cutoff, 2)}" for name, cutoff in cutoffs.items())
    each = each if len(cutoffs) <= _MOST_CLASSES else "see result.json"
    return f"It predicts the class with the greatest ratio of probability to cutoff, {why}: {each}."
