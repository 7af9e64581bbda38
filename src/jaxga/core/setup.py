"""From options to the things that do the work."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, fields, replace
from numbers import Integral
from typing import Any, TypeVar

import numpy as np

from jaxga import limits
from jaxga.core.preset import preset_named
from jaxga.errors import JaxgaError
from jaxga.fitness.bench import Bench, Progress
from jaxga.fitness.fitness import Fitness, Learner
from jaxga.fitness.metrics import Metric, find_metric
from jaxga.fitness.networks import NetworkModel
from jaxga.fitness.store import Store
from jaxga.options import ModelOptions, SearchOptions, check
from jaxga.search.driver import Searcher
from jaxga.search.settings import MOST_TO_ENUMERATE
from jaxga.search.space import Space
from jaxga.tables.dataset import Dataset
from jaxga.tables.names import find_column
from jaxga.training.devices import find_devices
from jaxga.training.hosts import Hosts
from jaxga.training.trainer import PopulationTrainer

Settings = TypeVar("Settings", bound=Any)


@dataclass(frozen=True)
class Surroundings:
    """What a run is connected to. None of it changes the result."""

    on_progress: Callable[[Progress], None] = lambda progress: None
    hosts: Hosts = field(default_factory=Hosts)


@contextmanager
def open_bench(
    dataset: Dataset, options: ModelOptions, surroundings: Surroundings | None = None
) -> Iterator[Bench]:
    """The bench that the options describe. Leaving the block saves its scores, however it ends."""
    check(options)
    surroundings, preset = surroundings or Surroundings(), preset_named(options.preset)
    default_metric = None if dataset.classes is None else preset.class_metric
    metric = find_metric(options.scoring or default_metric, dataset.classes)
    network = overridden(preset.network, options, balanced=metric.balanced)
    network = replace(network, hidden=tuple(map(int, network.hidden)))
    trainer = PopulationTrainer(network, find_devices(options.n_jobs))
    model, hosts = _model(options, metric, trainer, dataset), surroundings.hosts
    cv = preset.cv if options.cv is None else _splitter(options.cv)
    with closing(Store(options.checkpoint if hosts.index == 0 else None)) as store:
        yield Bench(
            model,
            trainer,
            Fitness(store, hosts),
            seed=_seed(options.random_state, preset.seed),
            scale=options.scale,
            dtype=np.float32 if options.estimator == "ann" else np.float64,
            cv=cv,
            # A sample needs weights, which the user's own estimator or scorer may not take.
            may_thin=isinstance(cv, int)
            and isinstance(options.estimator, str)
            and not metric.custom,
            on_progress=surroundings.on_progress,
        )


def overridden(settings: Settings, options: object, **more: object) -> Settings:
    """`settings` with every option of the same name that was given."""
    given = {f.name: getattr(options, f.name, None) for f in fields(settings)}
    return replace(settings, **{k: v for k, v in given.items() if v is not None}, **more)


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


def make_searcher(bench: Bench, dataset: Dataset, options: SearchOptions) -> Searcher:
    kept = _columns(dataset, () if options.keep is None else options.keep, "--keep")
    forced = tuple(np.unique(dataset.gene_of_column[kept]).tolist())
    space = Space.of(dataset.gene_count, options.min_features, options.max_features, forced)
    base = preset_named(options.preset).search
    exhaustive = options.search == "exhaustive" or (
        options.search == "auto"
        and not (options.genetic_options or base.plain)
        and space.count <= MOST_TO_ENUMERATE
    )
    settings = overridden(base, options, exhaustive=exhaustive)
    if exhaustive and space.count > limits.MAX_ENUMERATION:
        raise JaxgaError(
            f"There are over {limits.MAX_ENUMERATION:,} subsets, too many to enumerate. "
            "Use the genetic search, or a lower maximum of features."
        )
    if settings.population * space.genes > limits.MAX_GENES_IN_POPULATION:
        most = limits.MAX_GENES_IN_POPULATION // space.genes
        raise JaxgaError(f"With {space.genes:,} columns, the largest population is {most:,}.")
    return Searcher(bench, space, settings, options.callback)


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


def _model(
    options: ModelOptions, metric: Metric, trainer: PopulationTrainer, dataset: Dataset
) -> Learner:
    if options.estimator == "ann":
        return NetworkModel(trainer, metric)
    # scikit-learn takes longer to import than a small network search takes to run.
    from jaxga.fitness.estimators import EstimatorModel, Recipe
    from jaxga.fitness.svm import svm_model

    if options.estimator == "svm":
        return svm_model(metric, dataset.classes is None, options.n_jobs)
    return EstimatorModel(Recipe(options.estimator, metric), options.n_jobs)


def _splitter(cv: Any) -> Any:
    if isinstance(cv, Integral):
        return int(cv)
    return cv if hasattr(cv, "split") else list(cv)


def _seed(random_state: Any, default: int) -> int:
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    return default if random_state is None else int(random_state)
