"""A result in plain lines. The page borrows its sentences from here."""

import textwrap
import unicodedata
from collections.abc import Sequence
from functools import singledispatch
from statistics import fmean

from jaxga.assessment.held_out import HeldOut
from jaxga.assessment.stability import Stability
from jaxga.core.results import Ablation, Evolution, Ranking
from jaxga.paper.results import Reproduction
from jaxga.report import comparison
from jaxga.report.sizes import curve_rows, few_points, size_line
from jaxga.report.words import amount, interval_text, metric_label, number, some_names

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


def held_out_heading(result: Evolution) -> str:
    assert result.held_out is not None
    judge = result.provenance.settings.get("judge")
    whose = f" of {' '.join(judge.split())[:60]}" if judge else ""
    metric = metric_label(result.metric, result.positive)
    return f"Held-out {metric}{whose} ({result.held_out.splits}):"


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
    cost = "" if result.cost is None else f", at a cost of {amount(result.cost)}"
    return f"{heading} {len(result.selected):,} of {len(result.features):,} columns{cost}"


def frequency_line(result: Evolution) -> str:
    """A fold that chose a stand-in counts as choosing the column."""
    often = [
        f"{column.name} {column.frequency:.0%}"
        + f" (or {some_names(column.stand_ins, 20)})" * (column.frequency > column.own_frequency)
        for column in sorted(result.columns, key=lambda column: -column.frequency)
    ]
    return f"Chosen in outer folds: {some_names(often, _WIDTH - 23)}"


def stability_lines(found: Stability) -> list[str]:
    names = [f"{name} {found.frequency[name]:.0%}" for name in found.confirmed]
    return [
        f"Confirmed: {some_names(names, 3 * _WIDTH) or 'no column'}",
        f"A column needs {found.threshold:.0%} of {found.halves:,} halves. Expected false: at most "
        f"{found.expected_false:.2g}. Stability index: {found.index:.2f}.",
    ]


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
    line = f"{share:.1%} of column pairs were tried together at least twice"
    return line + (
        "." if share > 0.95 else ", so a pair may have been missed: see --pair-coverage."
    )


def caveats(result: Evolution) -> list[str]:
    """What a reader must know besides the scores."""
    lines = []
    if result.pair_coverage is not None and result.pair_coverage < 0.95:
        lines.append(coverage_line(result.pair_coverage))
    if result.linear_model:
        lines.append("A linear model beat the network on these columns, and takes its place.")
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
    lines = [f"{selection_heading(result)}: {', '.join(result.selected)}"]
    lines += [*filter(None, [size_line(result)]), ""]
    if held := result.held_out:
        rows = [[name, number(score), ""] for name, score in held_out_scores(held).items()]
        rows[0][2] = f"({interval_text(held.selected_low, held.selected_high)})"
        lines += [
            held_out_heading(result),
            *columns(rows, "<><"),
            *filter(None, [folds_line(result)]),
            gain_line(held),
            verdict_line(held),
            "",
        ]
        if len(held.curve) > 1:
            lines += [*columns(curve_rows(few_points(result), 60), ">>><"), ""]
        if len(held.folds) > 1 and result.columns:
            lines.append(frequency_line(result))
    else:
        lines.append(UNASSESSED)
    if result.stability:
        lines += stability_lines(result.stability)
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
