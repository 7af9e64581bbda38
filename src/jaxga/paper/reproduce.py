"""Every experiment of the paper, in the paper's order, and two that it lacks."""

import logging
from dataclasses import replace

import numpy as np

from jaxga.checks import check
from jaxga.core.rank import rank
from jaxga.core.results import provenance
from jaxga.core.setup import Connections
from jaxga.errors import JaxgaError
from jaxga.options import RankOptions, ReproduceOptions, SplitOptions
from jaxga.paper import published
from jaxga.paper.fits import table_3, table_4
from jaxga.paper.projection import project
from jaxga.paper.protocol import PAPER
from jaxga.paper.results import RankingExperiment, Reproduction
from jaxga.paper.searches import controls, tables_7_and_8
from jaxga.paper.study import Study
from jaxga.resampling.dependence.remedy import with_dependence
from jaxga.resampling.splits import require_units, thin
from jaxga.stopwatch import timed
from jaxga.tables.dataset import Dataset

MOST_ROWS = 2000
"""A taller table is sampled: the protocol fits thousands of SVMs and full-batch networks."""


def reproduce(
    dataset: Dataset, options: ReproduceOptions, connections: Connections | None = None
) -> Reproduction:
    check(options)
    if dataset.classes is None:
        raise JaxgaError("The paper's experiments need classes, and this target is continuous.")
    dataset = replace(with_dependence(dataset), independent=True)  # once, for every experiment
    for finding in dataset.findings:
        logging.getLogger("jaxga").warning("%s", finding)
    rows, dataset = len(dataset.usable_rows), _sampled(dataset)
    require_units(dataset, dataset.usable_rows, 3)  # The last experiment would refuse, much later.
    with (
        timed("preparing") as seconds,
        Study(dataset, options, connections or Connections()) as study,
    ):
        with study.experiment("PCA and t-SNE"):
            projection = project(dataset, study.ann.seed)
        with study.experiment("Two topologies"):
            topologies = table_3(study)
        with study.experiment("Baselines"):
            baselines = table_4(study)
        correlation = _ranking(study, "correlation", published.TABLE_5, ("ann", "svm"))
        magnitude = _ranking(study, "magnitude", published.TABLE_6, ("ann",))
        genetic, checks = tables_7_and_8(study), controls(study)
    return Reproduction(
        features=list(dataset.names),
        rows=rows,
        rows_used=len(dataset.usable_rows),
        papers_table=published.is_papers_table(rows, [e.score for e in correlation.ranking]),
        epochs=options.epochs or PAPER.network.epochs or 0,
        projection=projection,
        topologies=topologies,
        baselines=baselines,
        correlation=correlation,
        magnitude=magnitude,
        genetic=genetic,
        controls=checks,
        timings=study.timings,
        provenance=provenance(study.ann, seconds, options),
    )


def _sampled(dataset: Dataset) -> Dataset:
    """Rows outside the sample get no weight; those inside, weights that keep the class shares."""
    if len(dataset.usable_rows) <= MOST_ROWS:
        return dataset
    rows, weights = thin(dataset, dataset.usable_rows, MOST_ROWS, np.random.default_rng(0))
    return replace(dataset, weights=weights * np.isin(np.arange(dataset.rows), rows))


def _ranking(
    study: Study, method: str, printed: dict[str, float], models: tuple[str, ...]
) -> RankingExperiment:
    """The ranking is timed apart from the models that score it."""
    dataset, splits = study.dataset, SplitOptions()
    options = RankOptions(method=method, networks=published.REPEATS)
    with study.experiment(f"Ranking by {method}"):
        ranking = rank(study.part(study.ann), dataset, study.options, options, splits).ranking
    options = replace(options, ablate=min(published.DROPPED[method], len(ranking) - 1))
    ablations = {}
    with study.experiment(f"Dropping by {method}"):
        for index, model in enumerate(models):
            run = study.part(study.run(estimator=model), index, len(models))
            if ablation := rank(run, dataset, study.options, options, splits).ablation:
                ablations[model] = ablation.steps
    return RankingExperiment(ranking[::-1], dict(printed), ablations)
