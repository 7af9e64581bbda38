"""A result in plain lines. The page borrows its sentences from here."""

import math
import textwrap
import unicodedata
from collections.abc import Sequence
from functools import singledispatch
from statistics import fmean

from jaxga.assessment.held_out import HeldOut
from jaxga.core.results import Ablation, Evolution, Ranking
from jaxga.paper.results import Reproduction
from jaxga.report import comparison
from jaxga.tables.names import quote

UNASSESSED = "No held-out score, so nothing shows that this subset is any good on new rows."
_WIDTH = 100
_MEANINGS = {
    "no signal": "neither the subset nor all columns clearly beats a model with no columns",
    "too few rows": "no signal was shown, but there is too little data to rule one out",
    "better": "the subset beats all columns",
    "as good": "the subset scores as well as all columns, to within {margin:.2g}",
    "worse": "all columns beat the subset, so keep them all",
    "inconclusive": "there are too few rows to tell the subset from all columns",
}


def metric_label(metric: str, positive: str | None = None) -> str:
    words = metric.replace("neg_", "negative_").replace("_", " ")
    words = words.replace("roc auc", "ROC AUC").replace("f1", "F1").replace("r2", "R2")
    return words if positive is None else f"{words} of {quote(positive)}"


def number(value: float, sign: str = "") -> str:
    if math.isnan(value):
        return "n/a"
    return f"{value:{sign}.3f}" if value == 0 or 5e-4 <= abs(value) < 1e6 else f"{value:{sign}.3g}"


def meaning(held_out: HeldOut) -> str:
    words = _MEANINGS[held_out.verdict].format(margin=held_out.margin)
    few = held_out.verdict in ("too few rows", "inconclusive") and 1 < len(held_out.folds) < 5
    return words + f"; {len(held_out.folds)} folds can show little" * few


def verdict_line(held_out: HeldOut) -> str:
    return f"Verdict: {held_out.verdict} ({meaning(held_out)})."


def held_out_scores(held_out: HeldOut) -> dict[str, float]:
    return {
        "selected": held_out.selected,
        "all columns": held_out.all_features,
        "random subsets of that size": held_out.random_subsets,
        "no columns": held_out.no_features,
    }


def interval_text(low: float, high: float, sign: str = "") -> str:
    if not math.isfinite(high - low):
        return "too little held-out data for an interval"
    return f"95% interval {number(low, sign)} to {number(high, sign)}"


def folds_line(result: Evolution) -> str | None:
    """Where the folds chose other sizes, their score is easily taken for that of the selection."""
    assert result.held_out is not None
    size = fmean(len(fold.columns) for fold in result.held_out.folds)
    line = f"'selected' scores the outer folds' own searches, which kept {size:.1f} on average."
    if len(result.selected) == len(result.features) > size:
        return f"Every column was kept, so expect the score of all columns. {line}"
    return line if abs(size - len(result.selected)) >= 1 else None


def gain_line(held_out: HeldOut) -> str:
    reach = interval_text(held_out.gain_low, held_out.gain_high, "+")
    return f"Gain over all columns: {number(held_out.gain, '+')} ({reach})"


def selection_heading(result: Evolution) -> str:
    heading = "Interrupted. Best so far," if result.interrupted else "Selected"
    return f"{heading} {len(result.selected):,} of {len(result.features):,} columns"


def search_line(result: Evolution) -> str:
    how = f"in {result.generations:,} generations" if result.generations else "by enumeration"
    metric = metric_label(result.metric, result.positive)
    return (
        f"Search score: {number(result.search_score)} ({metric}, optimistic), "
        f"from {result.subsets_evaluated:,} subsets {how}."
    )


def ablation_heading(ablation: Ablation) -> str:
    kind = "Held-out" if ablation.held_out else "Search score (optimistic):"
    metric = metric_label(ablation.metric, ablation.positive)
    return f"{kind} {metric} without the weakest ({ablation.splits})"


def ablation_rows(ablation: Ablation) -> list[list[str]]:
    """A header, then a row for each step."""
    return [["dropped", "score", "last to go"]] + [
        [str(len(step.dropped)), number(step.score), "".join(step.dropped[-1:])]
        for step in ablation.steps
    ]


def coverage_line(share: float) -> str:
    line = f"The scouts covered {share:.1%} of column pairs"
    return line + (
        "." if share > 0.95 else ": columns that only matter together may have been missed."
    )


def caveats(result: Evolution) -> list[str]:
    """What a reader must know besides the scores."""
    lines = []
    if result.pair_coverage is not None:
        lines.append(coverage_line(result.pair_coverage))
    if result.search_rows < result.rows:
        lines.append(f"The search used a sample of {result.search_rows:,} rows.")
    if result.subsets_failed:
        lines.append(f"The model failed on {result.subsets_failed:,} subsets, which ranked last.")
    if result.folds_skipped:
        lines.append(f"{result.folds_skipped} inner folds could not be scored, and were left out.")
    if result.held_out and result.held_out.failed_fits:
        lines.append(
            f"{result.held_out.failed_fits} held-out fits failed, and scored as no columns."
        )
    return lines


def permutation_line(result: Evolution) -> str:
    assert result.permutation is not None
    test = result.permutation
    line = (
        f"Permutation test: p = {test.p_value:.3g}, from {len(test.search_scores)} searches on "
        f"labels shuffled {test.shuffled}."
    )
    return line + " It tests for signal within groups." * ("within groups" in test.shuffled)


def columns(rows: Sequence[Sequence[str]], align: str) -> list[str]:
    """Rows of cells as indented lines; `align` has a "<" or a ">" for each column."""
    widths = [max(map(_width, cells)) for cells in zip(*rows, strict=True)]

    def padded(cell: str, side: str, width: int) -> str:
        return f"{cell:{side}{width - _width(cell) + len(cell)}}"

    return [("  " + "  ".join(map(padded, row, align, widths))).rstrip() for row in rows]


def _width(cell: str) -> int:
    """A Chinese character fills two places of a terminal."""
    wide = 0 if cell.isascii() else sum(unicodedata.east_asian_width(c) in "WF" for c in cell)
    return len(cell) + wide


@singledispatch
def summary(result: object) -> list[str]:
    raise TypeError(f"No summary for {type(result).__name__}.")


@summary.register
def _(result: Evolution) -> list[str]:
    lines = [f"{selection_heading(result)}: {', '.join(result.selected)}", ""]
    if held := result.held_out:
        rows = [[name, number(score), ""] for name, score in held_out_scores(held).items()]
        rows[0][2] = f"({interval_text(held.selected_low, held.selected_high)})"
        lines += [
            f"Held-out {metric_label(result.metric, result.positive)} ({held.splits}):",
            *columns(rows, "<><"),
            *filter(None, [folds_line(result)]),
            gain_line(held),
            verdict_line(held),
        ]
        if len(held.folds) > 1:
            often = [f"{name} {share:.0%}" for name, share in list(held.frequency.items())[:8]]
            lines += [
                "",
                f"Chosen in outer folds: {', '.join(often + ['...'] * (len(held.frequency) > 8))}",
            ]
    else:
        lines.append(UNASSESSED)
    if result.permutation:
        lines.append(permutation_line(result))
    return [*lines, search_line(result), *caveats(result)]


@summary.register
def _(result: Ranking) -> list[str]:
    rows = [
        [
            str(place),
            entry.feature,
            f"{entry.score:.4f}",
            "" if entry.spread is None else f"+/- {entry.spread:.4f}",
            "" if entry.redundant_with is None else f"dropped: repeats {entry.redundant_with}",
        ]
        for place, entry in enumerate(result.ranking, 1)
    ]
    lines = [f"Columns by {result.method}, strongest first:", *columns(rows, "><><<")]
    if result.pair_coverage is not None:
        lines.append(coverage_line(result.pair_coverage))
    if ablation := result.ablation:
        lines += ["", f"{ablation_heading(ablation)}:", *columns(ablation_rows(ablation), ">><")]
    return lines


@summary.register
def _(result: Reproduction) -> list[str]:
    notices = comparison.notices(result)
    lines = [*notices, ""]
    for title, note, header, rows, align in comparison.sections(result).values():
        if rows:
            lines += [title, *textwrap.wrap(note, _WIDTH), *columns([header, *rows], align), ""]
    closing = [*comparison.findings(result), notices[0]]
    return lines + [line for paragraph in closing for line in textwrap.wrap(paragraph, _WIDTH)]
