"""Tables 7 and 8, and the same searches on shuffled labels and judged on unseen rows."""

from dataclasses import replace
from itertools import product

from jaxga.assessment.permutation import shuffle_target
from jaxga.core.constraints import Constraints
from jaxga.core.evolve import evolve
from jaxga.core.results import Evolution
from jaxga.core.setup import Run, make_procedure
from jaxga.options import AssessmentOptions, SearchOptions
from jaxga.paper.published import TABLES_7_AND_8, Setting
from jaxga.paper.results import Control, Controls, GeneticRun
from jaxga.paper.study import Study
from jaxga.resampling.seeds import stream
from jaxga.search.strategy import MOST_TO_ENUMERATE
from jaxga.subsets import whole
from jaxga.tables.dataset import Dataset

CONTROL_EPOCHS = 250
HIGHEST_RATE = 0.02
OUTER_FOLDS = 5
SHUFFLES = 10
SHUFFLES_IF_WIDE = 3
"""Where there are too many subsets to enumerate, the settings share few scores."""


def tables_7_and_8(study: Study) -> list[GeneticRun]:
    by_model, runs = {"ann": study.ann, "svm": study.run(estimator="svm")}, []
    for model, run in by_model.items() if _narrow(study) else ():
        with study.experiment(f"Every subset, {model.upper()}"):
            _score_every_subset(study, study.part(run), study.dataset)
    for setting in TABLES_7_AND_8:
        with study.experiment(f"GA, {setting.model.upper()}, {setting.label}"):
            runs.append(_run(study, study.part(by_model[setting.model]), study.dataset, setting))
    return runs


def controls(study: Study) -> Controls:
    """These repeat every search many times, so the network trains for fewer, larger steps."""
    network = study.ann.networks.settings
    assert network.epochs is not None
    epochs = min(network.epochs, CONTROL_EPOCHS)
    rate = min(network.learning_rate * (network.epochs / epochs), HIGHEST_RATE)
    by_model = {
        "ann": study.run(epochs=epochs, learning_rate=rate),
        "svm": study.run(estimator="svm"),
    }
    count = SHUFFLES if _narrow(study) else SHUFFLES_IF_WIDE
    shuffles = [
        shuffle_target(study.dataset, stream(study.ann.seed, "shuffle", n)) for n in range(count)
    ]
    by_chance: dict[Setting, list[GeneticRun]] = {setting: [] for setting in TABLES_7_AND_8}
    with study.experiment("GA on shuffled labels"):
        for index, ((shuffled, _), model) in enumerate(product(shuffles, by_model)):
            settings = [setting for setting in TABLES_7_AND_8 if setting.model == model]
            if _narrow(study):
                _score_every_subset(study, study.part(by_model[model], index, 2 * count), shuffled)
            for step, setting in enumerate(settings, index * len(settings)):
                run = study.part(by_model[model], step, 2 * count * len(settings))
                by_chance[setting].append(_run(study, run, shuffled, setting))
    runs = []
    with study.experiment("GA judged on unseen rows"):
        for index, (setting, chance) in enumerate(by_chance.items()):
            run = study.part(by_model[setting.model], index, len(by_chance))
            judged = _evolve(study, run, study.dataset, setting, OUTER_FOLDS)
            assert judged.held_out is not None
            scores, baselines = [r.search_score for r in chance], [r.baseline for r in chance]
            runs.append(Control(setting, judged.search_score, scores, baselines, judged.held_out))
    return Controls(epochs, rate, shuffles[0][1], runs)


def _narrow(study: Study) -> bool:
    return 2**study.dataset.feature_count - 1 <= MOST_TO_ENUMERATE


def _score_every_subset(study: Study, run: Run, dataset: Dataset) -> None:
    """Between them the settings try nearly all, in generations too thin to keep the cores busy.

    The scores only go into the store, so each search takes the same course either way.
    """
    evolve(run, dataset, replace(study.options, search="exhaustive"), AssessmentOptions())


def _run(study: Study, run: Run, dataset: Dataset, setting: Setting) -> GeneticRun:
    found = _evolve(study, run, dataset, setting, 0)
    return GeneticRun(
        paper=setting,
        selected=found.selected,
        search_score=found.search_score,
        baseline=_baseline(run, dataset, replace(study.options, population=setting.population)),
        subsets_evaluated=found.subsets_evaluated,
        best_scores=[generation.best_score for generation in found.history],
    )


def _baseline(run: Run, dataset: Dataset, options: SearchOptions) -> float:
    """All columns, scored just as the searches score a subset."""
    procedure = make_procedure(run, dataset, Constraints(options))
    scores = procedure.scorer([procedure.inner_folds(dataset, dataset.usable_rows)])
    return float(scores.means(whole(dataset.feature_count), 0)[0])


def _evolve(
    study: Study, run: Run, dataset: Dataset, setting: Setting, outer_folds: int
) -> Evolution:
    options = replace(
        study.options,
        estimator=setting.model,
        selection=setting.selection,
        population=setting.population,
        generations=setting.generations,
    )
    return evolve(run, dataset, options, AssessmentOptions(outer_folds=outer_folds))
