"""The three answers that a result begins with: which columns, what signal, and at what cost."""

import math
from statistics import fmean

from jaxga.assessment.held_out import Baseline, HeldOut
from jaxga.assessment.plan import WHOLE_GROUPS
from jaxga.core.results import Evolution
from jaxga.report.words import amount, interval_text, metric_label, number, scale_of, some_names
from jaxga.tables.dataset import CLUSTERS, PLAIN, STRETCHES_OF
from jaxga.tables.names import count, quote

UNASSESSED = "No held-out score, so nothing shows that this subset is any good on new rows."
_TITLES = {
    "no signal": "No signal: these columns are not to be used",
    "too few rows": "No signal shown, but too few {units} to rule one out",
    "better": "A clear signal, and the subset beats all columns",
    "as good": "A clear signal, and the subset is as good as all columns",
    "worse": "A clear signal, but all columns beat the subset",
    "inconclusive": "A clear signal",
}


def title(held: HeldOut) -> str:
    if held.has_signal and not held.subset_has_signal:
        return "All columns show a signal, but the subset does not"
    return _TITLES[held.verdict].format(units=_units(held))


def _units(held: HeldOut) -> str:
    return "groups" if WHOLE_GROUPS in held.splits else "rows"


def selection_heading(result: Evolution) -> str:
    heading = "Interrupted. Best so far," if result.interrupted else "Selected"
    cost = "" if result.cost is None else f", at a cost of {amount(result.cost)}"
    return f"{heading} {len(result.selected):,} of {len(result.features):,} columns{cost}"


def answers(result: Evolution) -> list[str]:
    """The lines that follow the selected columns."""
    if (held := result.held_out) is None:
        return [UNASSESSED]
    lines = [_signal(result, held), _cost(result, held)]
    lines += [_against(result, baseline) for baseline in held.baselines]
    lines += [_second_score(result, held), _fold_sizes(result, held)]
    return [line for line in lines if line]


def _signal(result: Evolution, held: HeldOut) -> str:
    scale, judge = scale_of(result), result.provenance.settings.get("judge")
    whose = f" of {' '.join(judge.split())[:60]}" if judge else ""
    if held.verdict == "no signal":
        finding = ", so there is no signal. Do not use these columns"
    elif held.verdict == "too few rows":
        finding = f". No signal shows, but there are too few {_units(held)} to rule one out"
    elif not held.subset_has_signal:
        finding = ". The subset shows no signal, but predictions from all columns follow the target"
    elif held.selected_low > held.no_features:
        finding = ", so the signal is clear"
    else:
        finding = ". The score is unsure, but the predictions clearly follow the target"
    return (
        f"Held-out {metric_label(result.metric, result.positive)}{whose} "
        f"{number(held.selected, scale=scale)} "
        f"({interval_text(held.selected_low, held.selected_high, scale=scale)}). "
        f"Chance is {number(held.no_features, scale=scale)}{finding}."
    )


def _cost(result: Evolution, held: HeldOut) -> str | None:
    if all(len(fold.columns) == len(result.features) for fold in held.folds):
        return None
    scale = scale_of(result)
    line = f"All {len(result.features):,} columns score {number(held.all_features, scale=scale)}."
    if not held.has_signal or not math.isfinite(held.gain_high - held.gain_low):
        return line
    if len(result.selected) == len(result.features):
        return f"{line} Every column was kept, so expect that score."
    return f"{line} {_difference(held.gain_low, held.gain_high, scale)}"


def _against(result: Evolution, baseline: Baseline) -> str:
    scale, names = scale_of(result), some_names(baseline.columns, 40)
    line = f"Baseline ({names}): {number(baseline.score, scale=scale)}."
    if {*baseline.columns} == {*(result.provenance.settings.get("keep") or ())}:
        line = f"The kept columns alone ({names}) score {number(baseline.score, scale=scale)}."
        if baseline.columns == result.selected:
            return f"{line} No other column clearly adds to them."
    if not math.isfinite(baseline.gain_high - baseline.gain_low):
        return line
    return f"{line} {_difference(baseline.gain_low, baseline.gain_high, scale)}"


def _difference(gain_low: float, gain_high: float, scale: float) -> str:
    low, high = (number(abs(end), scale=scale) for end in (gain_low, gain_high))
    if gain_low == gain_high == 0:
        return "The subset scores the same."
    if gain_low > 0:
        return f"The subset is between {low} and {high} better."
    if gain_high < 0:
        return f"The subset is between {high} and {low} worse."
    return f"The subset is between {low} worse and {high} better."


def _second_score(result: Evolution, held: HeldOut) -> str | None:
    if (other := held.other_splits) is None or not held.differs_from(other):
        return None
    if other.by == PLAIN:
        where, when = "In plain folds", "only if new rows will be repeats or neighbours of these"
    elif other.by == CLUSTERS or other.by.startswith(STRETCHES_OF):
        where, when = (
            f"On whole {other.by}",
            "if new rows will be of other places, times or batches",
        )
    else:
        where, when = f"On rows with a new {quote(other.by)}", "if the model will meet new ones"
    score = number(other.all_features, scale=scale_of(result))
    return f"{where}, all columns score {score}. Quote that {when}."


def _fold_sizes(result: Evolution, held: HeldOut) -> str | None:
    """Where the folds chose other sizes, their score is easily taken for that of the selection."""
    sizes, own = [len(fold.columns) for fold in held.folds], len(result.selected)
    start = "The held-out score is of each outer fold's own selection"
    if max(sizes) >= 2 * min(sizes) + 2:
        reach = f"from {min(sizes):,} to {max(sizes):,} columns"
        return f"{start}. Those kept {reach}, so the size is unsure."
    if abs(fmean(sizes) - own) >= max(1, own / 5):
        return f"{start}, which kept {count(round(fmean(sizes)), 'column')} on average."
    return None


def tested_line(result: Evolution) -> str:
    """The splits, and whether any columns would have done."""
    held = result.held_out
    assert held is not None
    line = f"Tested on {held.splits}."
    if all(len(fold.columns) == len(result.features) for fold in held.folds):
        return line
    score = number(held.random_subsets, scale=scale_of(result))
    return f"{line} Random subsets of the same size score {score}."
