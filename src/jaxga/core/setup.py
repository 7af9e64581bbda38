"""From options to the things that do the work."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any

import numpy as np

from jaxga import limits
from jaxga.core.preset import Preset, overridden
from jaxga.core.selection import Procedure
from jaxga.engine.devices import find_devices
from jaxga.engine.engine import Engine
from jaxga.engine.hosts import Hosts
from jaxga.errors import JaxgaError
from jaxga.models.network.family import Networks, networks_on
from jaxga.options import ModelOptions, SearchOptions, check
from jaxga.progress import OnProgress, ignore
from jaxga.ranking.scouting import Scouts
from jaxga.resampling.resampler import Resampler, splitter_of
from jaxga.scoring.evaluator import Evaluator, ScoringModel
from jaxga.scoring.lookup import find_metric
from jaxga.scoring.metrics import Metric
from jaxga.scoring.networks import NetworkModel
from jaxga.scoring.store import Store
from jaxga.search.space import Space
from jaxga.search.strategy import MOST_TO_ENUMERATE
from jaxga.tables.dataset import Dataset
from jaxga.tables.names import find_column


@dataclass(frozen=True)
class Connections:
    """What a run is connected to. None of it changes the result."""

    on_progress: OnProgress = ignore
    hosts: Hosts = field(default_factory=Hosts)


@dataclass(frozen=True)
class Run:
    """The parts that the options describe. The procedures hand each to whatever uses it."""

    preset: Preset
    engine: Engine
    evaluator: Evaluator
    networks: Networks
    """The user's network. It ranks the columns, whatever the model is."""
    model: ScoringModel
    resampler: Resampler
    on_progress: OnProgress

    @property
    def seed(self) -> int:
        return self.resampler.seed

    @property
    def scouts(self) -> Scouts:
        return Scouts(self.evaluator, self.engine, self.networks, self.seed)


@contextmanager
def open_run(
    dataset: Dataset, options: ModelOptions, preset: Preset, connections: Connections | None = None
) -> Iterator[Run]:
    """Leaving the block saves the run's scores, however it ends."""
    check(options)
    connections = connections or Connections()
    default_metric = None if dataset.classes is None else preset.class_metric
    metric = find_metric(options.scoring or default_metric, dataset.classes, options.pos_label)
    network = overridden(preset.network, options, balanced=metric.balanced)
    network = replace(network, hidden=tuple(map(int, network.hidden)))
    devices, hosts = find_devices(options.n_jobs), connections.hosts
    networks, cv = (
        networks_on(devices, network),
        preset.cv if options.cv is None else splitter_of(options.cv),
    )
    resampler = Resampler(
        seed=_seed(options.random_state, preset.seed),
        scale=options.scale,
        dtype=np.float32 if options.estimator == "ann" else np.float64,
        cv=cv,
        gaps=options.estimator == "ann" and preset.examines,
        # A sample needs weights, which the user's own estimator or scorer may not take.
        may_thin=isinstance(cv, int) and isinstance(options.estimator, str) and not metric.custom,
    )
    with closing(Engine(devices, connections.on_progress)) as engine:
        model = _model(options, metric, dataset) or NetworkModel(engine, networks, metric)
        with closing(Store(options.checkpoint if hosts.index == 0 else None)) as store:
            evaluator = Evaluator(store, hosts)
            yield Run(
                preset, engine, evaluator, networks, model, resampler, connections.on_progress
            )


def with_genes(dataset: Dataset, options: SearchOptions) -> Dataset:
    """Join the columns that are to be chosen together."""
    if options.together is None:
        return dataset
    gene = np.arange(len(dataset.names))
    for members in options.together:
        if np.ndim(members) != 1:
            raise JaxgaError("together takes lists of columns, as in [['a', 'b'], ['c', 'd']].")
        joined = np.isin(gene, gene[_columns(dataset, members, "together")])
        gene[joined] = gene[joined].min(initial=len(gene))
    return replace(dataset, genes=np.unique(gene, return_inverse=True)[1])


def kept_names(dataset: Dataset, options: SearchOptions) -> list[str]:
    kept = _columns(dataset, () if options.keep is None else options.keep, "--keep")
    return [dataset.names[column] for column in kept]


def make_procedure(
    run: Run, dataset: Dataset, options: SearchOptions, keep: Sequence[str] = ()
) -> Procedure:
    kept = _columns(dataset, list(keep), "--keep")
    forced = tuple(np.unique(dataset.gene_of_column[kept]).tolist())
    space = Space.of(dataset.gene_count, options.min_features, options.max_features, forced)
    exhaustive = options.search == "exhaustive" or (
        options.search == "auto"
        and run.preset.enumerates
        and not options.genetic_options
        and space.count <= MOST_TO_ENUMERATE
    )
    strategy = overridden(run.preset.search, options, exhaustive=exhaustive)
    if exhaustive and space.count > limits.MAX_ENUMERATION:
        raise JaxgaError(
            f"There are over {limits.MAX_ENUMERATION:,} subsets, too many to enumerate. "
            "Use the genetic search, or a lower maximum of features."
        )
    if strategy.population * space.genes > limits.MAX_GENES_IN_POPULATION:
        most = limits.MAX_GENES_IN_POPULATION // space.genes
        raise JaxgaError(f"With {space.genes:,} columns, the largest population is {most:,}.")
    return Procedure(
        run.evaluator, run.model, run.resampler, run.scouts, space, strategy, options.callback
    )


def _columns(dataset: Dataset, wanted: Sequence[str | int], option: str) -> list[int]:
    def position(column: str | int) -> int:
        if isinstance(column, str):
            return find_column(dataset.names, column, option)
        if (
            isinstance(column, bool)
            or not isinstance(column, Integral)
            or not 0 <= column < len(dataset.names)
        ):
            raise JaxgaError(f"{option}: there is no column at position {column!r}.")
        return int(column)

    if np.asarray(wanted).dtype == bool and np.shape(wanted) == (len(dataset.names),):
        return np.flatnonzero(wanted).tolist()
    return [position(column) for column in ([wanted] if isinstance(wanted, str | int) else wanted)]


def _model(options: ModelOptions, metric: Metric, dataset: Dataset) -> ScoringModel | None:
    """The model, if it is one of scikit-learn's."""
    if options.estimator == "ann":
        return None
    # scikit-learn takes longer to import than a small network search takes to run.
    from sklearn import get_config

    from jaxga.models.estimators import Recipe
    from jaxga.models.svm import svm_recipe
    from jaxga.scoring.estimators import EstimatorModel

    if options.estimator == "svm":
        recipe: Recipe = svm_recipe(dataset.classes is None, metric.balanced)
    else:
        recipe = Recipe(options.estimator, routing=get_config()["enable_metadata_routing"])
    return EstimatorModel(recipe, metric, options.n_jobs or -1)


def _seed(random_state: Any, default: int) -> int:
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    return default if random_state is None else int(random_state)
