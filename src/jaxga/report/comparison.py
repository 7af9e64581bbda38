"""A reproduction as tables of text, ours beside the paper's, for the terminal and the page."""

import math
from itertools import zip_longest
from statistics import fmean
from typing import NamedTuple

from jaxga.paper import published
from jaxga.paper.protocol import PAPER
from jaxga.paper.results import Fit, RankingExperiment, Reproduction


class Section(NamedTuple):
    title: str
    note: str
    header: list[str]
    rows: list[list[str]]
    align: str
    """A "<" or a ">" for each column."""


def notices(result: Reproduction) -> list[str]:
    """Every way in which this run is not the paper's. The first is about the table."""
    lines = [
        "This table has the shape and the correlations of the paper's."
        if result.papers_table
        else "This is not the paper's table, so our figures are not expected to match the paper's."
    ]
    if result.epochs != PAPER.network.epochs:
        lines.append(
            f"Networks trained for {result.epochs:,} epochs, "
            f"not the paper's {PAPER.network.epochs:,}."
        )
    if result.rows_used < result.rows:
        lines.append(f"The run used a sample of {result.rows_used:,} of {result.rows:,} rows.")
    return lines


def findings(result: Reproduction) -> list[str]:
    """For each model, the GA's mean gain over all columns, measured in three ways."""
    lines = []
    for model in ("ann", "svm"):
        runs = [run for run in result.genetic if run.paper.model == model]
        checks = [run for run in result.controls.runs if run.paper.model == model]
        ours = fmean(run.search_score - run.baseline for run in runs)
        paper = fmean(run.paper.search_score - run.paper.baseline for run in runs)
        chance = fmean(run.shuffled_gain for run in checks)
        lines.append(
            f"{model.upper()}: over all columns, the GA gains "
            f"{_gain(fmean(run.held_out.gain for run in checks))} on rows that it never saw. "
            f"Its search score gains {_gain(ours)} (paper: {paper:+.2f}), "
            f"and {_gain(chance)} on shuffled labels."
        )
    return lines


def shorter(result: Reproduction) -> str:
    """A sentence to append wherever the two added experiments trained for less."""
    epochs, rate = result.controls.epochs, result.controls.learning_rate
    return (epochs < result.epochs) * (
        f" For shuffled labels and unseen rows the ANN trains for {epochs:,} epochs at rate "
        f"{rate:g}, not for {result.epochs:,}."
    )


def sections(result: Reproduction) -> dict[str, Section]:
    repeats = f"Means of {published.REPEATS} repeats, split by row."
    unscaled = "One run on the GA's split. The paper does not say whether it scaled its inputs."
    networks = f"First layer, mean of {published.REPEATS} networks."
    return {
        "topologies": _fits("Table 3: two topologies", repeats, result.topologies),
        "baselines": _fits("Table 4: all columns", unscaled, result.baselines),
        "correlation": _ranking("Table 5: correlation with the label", "", result.correlation),
        "figure 4": _ablation("Figure 4: dropping the least correlated", result.correlation),
        "magnitude": _ranking("Table 6: the magnitude measure", networks, result.magnitude),
        "figure 5": _ablation("Figure 5: dropping the smallest magnitudes", result.magnitude),
        "ann": _genetic("Table 7: the GA with the ANN", result, "ann"),
        "svm": _genetic("Table 8: the GA with the SVM", result, "svm"),
        "shuffled": _shuffled(result),
        "unseen": _unseen(result),
        "timings": _timings(result),
    }


def _score(value: float, form: str = ".3f") -> str:
    return "n/a" if math.isnan(value) else format(value, form)


def _gain(value: float) -> str:
    return _score(value, "+z.3f")


def _fits(title: str, note: str, fits: list[Fit]) -> Section:
    header = ["model", "validation", "training", "paper", "test", "paper"]
    scores = [(f.ours.training, f.paper.training, f.ours.test, f.paper.test) for f in fits]
    rows = [[f.model, f.validation, *map(_score, s)] for f, s in zip(fits, scores, strict=True)]
    return Section(title, f"Accuracy. {note}", header, rows, "<<>>>>")


def _ranking(title: str, note: str, experiment: RankingExperiment) -> Section:
    ours = [[e.feature, _score(e.score, ".4f")] for e in experiment.ranking]
    note, half = f"Weakest first. {note}".strip(), len(experiment.paper) // 2
    if len(ours) > 2 * half:
        note += f" Ours are the {half} weakest and the {half} strongest of {len(ours):,}."
        ours = ours[:half] + ours[-half:]
    theirs = [
        [name, f"{score:.{4 if abs(score) < 0.01 else 3}f}"]
        for name, score in experiment.paper.items()
    ]
    rows = [a + b for a, b in zip_longest(ours, theirs, fillvalue=["", ""])]
    return Section(title, note, ["column", "ours", "paper's column", "paper"], rows, "<><>")


def _ablation(title: str, experiment: RankingExperiment) -> Section:
    models = experiment.ablations
    rows = [
        [str(count), "".join(steps[0].dropped[-1:]), *(_score(step.score) for step in steps)]
        for count, steps in enumerate(zip(*models.values(), strict=True))
    ]
    note = "Search scores: the ranking saw the rows that score it. The paper only plots its own."
    header = ["dropped", "last to go", *map(str.upper, models)]
    return Section(title, note, header, rows, "><" + ">" * len(models))


def _setting(setting: published.Setting) -> str:
    return f"{published.TABLES_7_AND_8.index(setting) + 1}. {setting.model.upper()} {setting.label}"


def _genetic(title: str, result: Reproduction, model: str) -> Section:
    runs, rows = [run for run in result.genetic if run.paper.model == model], []
    for run in runs:
        paper, dna = run.paper, f"{len(run.selected):,} columns"
        if len(result.features) <= 2 * len(paper.dna):
            dna = "".join("01"[name in run.selected] for name in result.features)
        ours = [dna, _score(run.search_score), _gain(run.search_score - run.baseline)]
        theirs = [f"{paper.search_score:.2f}", f"{paper.search_score - paper.baseline:+.2f}"]
        rows.append([_setting(paper), *ours, paper.dna, *theirs])
    note = (
        "Settings are population x generations, and DNA has a bit for each column, in the table's "
        "order. The paper calls the search score test accuracy. Gains are over all columns, which "
        f"score {_score(runs[0].baseline)} (paper: {runs[0].paper.baseline})."
    )
    header = ["setting", "DNA", "search score", "gain", "paper's DNA", "score", "gain"]
    return Section(title, note, header, rows, "<<>><>>")


def _shuffled(result: Reproduction) -> Section:
    runs, rows = result.controls.runs, []
    for run in runs:
        chance = run.shuffled_search_scores
        scores = (run.search_score, fmean(chance), max(chance))
        rows.append([_setting(run.paper), *map(_score, scores), _gain(run.shuffled_gain)])
    note = (
        f"Search scores of the same protocol on {len(runs[0].shuffled_search_scores)} shuffles of "
        f"the labels {result.controls.shuffled}. Any gain over all columns there comes from "
        "selection alone." + shorter(result)
    )
    header = ["setting", "true labels", "shuffled, mean", "highest", "mean gain"]
    return Section("Not in the paper: shuffled labels", note, header, rows, "<>>>>")


def _unseen(result: Reproduction) -> Section:
    rows = []
    for run in result.controls.runs:
        held = run.held_out
        scores = (run.fold_search_score, held.selected, held.all_features)
        gain = f"{_gain(held.gain)} ({_gain(held.gain_low)}, {_gain(held.gain_high)})"
        rows.append([_setting(run.paper), *map(_score, scores), gain, held.verdict])
    note = (
        f"Each search is repeated inside {held.splits}, and its winner is tested on the rows left "
        "out." + shorter(result)
    )
    header = ["setting", "search", "held-out", "all columns", "gain (95% interval)", "verdict"]
    return Section("Not in the paper: rows that the search never saw", note, header, rows, "<>>>><")


def _timings(result: Reproduction) -> Section:
    rows = [
        [t.method, f"{t.seconds:,.1f}", f"{t.jobs_trained:,}", f"{t.jobs_reused:,}"]
        for t in result.timings
    ]
    rows.append(["Total", f"{sum(t.seconds for t in result.timings):,.1f}", "", ""])
    note = (
        "No model is trained twice, so a time is small where scores were shared with an earlier "
        "experiment or run. The paper reports 10 seconds for one network, and ten days for 1,000 "
        "generations of 100."
    )
    return Section("Time", note, ["experiment", "seconds", "trained", "shared"], rows, "<>>>")
