"""Tables 7 and 8, and the same searches on shuffled labels and judged on unseen rows."""

from dataclasses import replace
from itertools import product

from jaxga.assessment.permutation import shuffle_target
from jaxga.core.evolve import evolve_on
from jaxga.core.results import Evolution
from jaxga.fitness.bench import Bench
from jaxga.options import AssessmentOptions
from jaxga.paper.fits import all_columns
from jaxga.paper.lab import Lab
from jaxga.paper.published import TABLES_7_AND_8, Setting
from jaxga.paper.results import Control, Controls, GeneticRun
from jaxga.search.settings import MOST_TO_ENUMERATE
from jaxga.tables.dataset import Dataset

CONTROL_EPOCHS = 250
HIGHEST_RATE = 0.02
OUTER_FOLDS = 5
SHUFFLES = 10
SHUFFLES_IF_WIDE = 3
"""Where there are too many subsets to enumerate, the settings share few scores."""


def tables_7_and_8(lab: Lab) -> list[GeneticRun]:
    benches, runs = {"ann": lab.ann, "svm": lab.bench(estimator="svm")}, []
    for model, bench in benches.items() if _narrow(lab) else ():
        with lab.experiment(f"Every subset, {model.upper()}"):
            _score_every_subset(lab, lab.part(bench), lab.dataset)
    for setting in TABLES_7_AND_8:
        with lab.experiment(f"GA, {setting.model.upper()}, {setting.label}"):
            runs.append(_run(lab, lab.part(benches[setting.model]), lab.dataset, setting))
    return runs


def controls(lab: Lab) -> Controls:
    """These repeat every search many times, so the network trains for fewer, larger steps."""
    network = lab.ann.trainer.settings
    assert network.epochs is not None
    epochs = min(network.epochs, CONTROL_EPOCHS)
    rate = min(network.learning_rate * (network.epochs / epochs), HIGHEST_RATE)
    benches = {
        "ann": lab.bench(epochs=epochs, learning_rate=rate),
        "svm": lab.bench(estimator="svm"),
    }
    count = SHUFFLES if _narrow(lab) else SHUFFLES_IF_WIDE
    shuffles = [shuffle_target(lab.dataset, lab.ann.rng("shuffle", n)) for n in range(count)]
    by_chance: dict[Setting, list[GeneticRun]] = {setting: [] for setting in TABLES_7_AND_8}
    with lab.experiment("GA on shuffled labels"):
        for index, ((shuffled, _), model) in enumerate(product(shuffles, benches)):
            settings = [setting for setting in TABLES_7_AND_8 if setting.model == model]
            if _narrow(lab):
                _score_every_subset(lab, lab.part(benches[model], index, 2 * count), shuffled)
            for step, setting in enumerate(settings, index * len(settings)):
                bench = lab.part(benches[model], step, 2 * count * len(settings))
                by_chance[setting].append(_run(lab, bench, shuffled, setting))
    runs = []
    with lab.experiment("GA judged on unseen rows"):
        for index, (setting, chance) in enumerate(by_chance.items()):
            bench = lab.part(benches[setting.model], index, len(by_chance))
            judged = _evolve(lab, bench, lab.dataset, setting, OUTER_FOLDS)
            assert judged.held_out is not None
            scores, baselines = [r.search_score for r in chance], [r.baseline for r in chance]
            runs.append(Control(setting, judged.search_score, scores, baselines, judged.held_out))
    return Controls(epochs, rate, shuffles[0][1], runs)


def _narrow(lab: Lab) -> bool:
    return 2**lab.dataset.gene_count - 1 <= MOST_TO_ENUMERATE


def _score_every_subset(lab: Lab, bench: Bench, dataset: Dataset) -> None:
    """Between them the settings try nearly all, in generations too thin to keep the cores busy.

    The scores only go into the store, so each search takes the same course either way.
    """
    evolve_on(bench, dataset, replace(lab.options, search="exhaustive"), AssessmentOptions())


def _run(lab: Lab, bench: Bench, dataset: Dataset, setting: Setting) -> GeneticRun:
    found = _evolve(lab, bench, dataset, setting, 0)
    return GeneticRun(
        paper=setting,
        selected=found.selected,
        search_score=found.search_score,
        baseline=float(bench.fitness.scores(bench.model, [all_columns(bench, dataset)])[0]),
        subsets_evaluated=found.subsets_evaluated,
        best_scores=[generation.best_score for generation in found.history],
    )


def _evolve(
    lab: Lab, bench: Bench, dataset: Dataset, setting: Setting, outer_folds: int
) -> Evolution:
    options = replace(
        lab.options,
        estimator=setting.model,
        selection=setting.selection,
        population=setting.population,
        generations=setting.generations,
    )
    return evolve_on(bench, dataset, options, AssessmentOptions(outer_folds=outer_folds))
