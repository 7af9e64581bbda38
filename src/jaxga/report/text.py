"""A result in plain lines. The page borrows its sentences from here."""

import textwrap
import unicodedata
from collections.abc import Sequence
from functools import singledispatch

from jaxga.assessment.stability import Stability
from jaxga.core.results import Ablation, Evolution, Ranking
from jaxga.paper.results import Reproduction
from jaxga.report import comparison
from jaxga.report.headline import answers, selection_heading, tested_line
from jaxga.report.sizes import curve_rows, few_points, size_line
from jaxga.report.words import metric_label, number, scale_for, scale_of, some_names
from jaxga.tables.names import decimal

_WIDTH = 100


def has_frequency(result: Evolution, column: str | None = None) -> bool:
    """Whether there were several outer folds, each free to leave this column out."""
    several = result.held_out is not None and len(result.held_out.folds) > 1
    return several and column not in (result.provenance.settings.get("keep") or ())


def judged_by_another(result: Evolution) -> bool:
    """If so, a search score cannot be compared with a held-out one."""
    return bool(result.held_out and result.provenance.settings.get("judge"))


def frequency_line(result: Evolution) -> str | None:
    """A fold that chose a stand-in counts as choosing the column."""
    often = [
        f"{column.name} {column.frequency:.0%}"
        + f" (or {some_names(column.stand_ins, 20)})" * (column.frequency > column.own_frequency)
        for column in sorted(result.columns, key=lambda column: -column.frequency)
        if has_frequency(result, column.name)
    ]
    return f"Chosen in outer folds: {some_names(often, _WIDTH - 23)}" if often else None


def stability_lines(found: Stability) -> list[str]:
    names = [f"{name} {found.frequency[name]:.0%}" for name in found.confirmed]
    return [
        f"Confirmed: {some_names(names, 3 * _WIDTH) or 'no column'}",
        f"A column needs {found.threshold:.0%} of {found.halves:,} halves. Expected false: at most "
        f"{decimal(found.expected_false, 2)}. Stability index: {found.index:.2f}.",
    ]


def search_line(result: Evolution) -> str:
    how = f"in {result.generations:,} generations" if result.generations else "by enumeration"
    tried = f"{result.subsets_evaluated:,} subsets {how}"
    if judged_by_another(result):
        return f"The search tried {tried}."
    score = number(result.search_score, scale=scale_of(result))
    metric = metric_label(result.metric, result.positive)
    return f"Search score: {score} ({metric}, optimistic), from {tried}."


def ablation_heading(ablation: Ablation) -> str:
    kind = "Held-out" if ablation.held_out else "Search score (optimistic):"
    metric = metric_label(ablation.metric, ablation.positive)
    return f"{kind} {metric} without the weakest ({ablation.splits})"


def ablation_rows(ablation: Ablation) -> list[list[str]]:
    """A header, then a row for each step."""
    scale = scale_for(ablation.metric, ablation.steps[0].score)
    return [["dropped", "score", "last to go"]] + [
        [str(len(step.dropped)), number(step.score, scale=scale), "".join(step.dropped[-1:])]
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
        f"Permutation test: p = {decimal(test.p_value, 3)}, from {len(test.search_scores)} "
        f"searches on labels shuffled {test.shuffled}."
    )
    return line + " It tests for signal within groups." * ("within groups" in test.shuffled)


def columns(rows: Sequence[Sequence[str]], align: str) -> list[str]:
    """Rows of cells as indented lines; `align` has a "<" or a ">" for each column."""
    widths = [max(map(display_width, cells)) for cells in zip(*rows, strict=True)]

    def padded(cell: str, side: str, width: int) -> str:
        return f"{cell:{side}{width - display_width(cell) + len(cell)}}"

    return [("  " + "  ".join(map(padded, row, align, widths))).rstrip() for row in rows]


def display_width(cell: str) -> int:
    """A Chinese character fills two places of a terminal."""
    wide = 0 if cell.isascii() else sum(unicodedata.east_asian_width(c) in "WF" for c in cell)
    return len(cell) + wide


@singledispatch
def summary(result: object) -> list[str]:
    raise TypeError(f"No summary for {type(result).__name__}.")


@summary.register
def _(result: Evolution) -> list[str]:
    lines = [f"{selection_heading(result)}: {', '.join(result.selected)}"]
    lines += [*answers(result), ""]
    if result.held_out and len(result.held_out.curve) > 1:
        lines += [*columns(curve_rows(result, few_points(result), 60), ">>><"), ""]
    lines += filter(None, [size_line(result)])
    if result.held_out:
        lines += filter(None, [tested_line(result), frequency_line(result)])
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
