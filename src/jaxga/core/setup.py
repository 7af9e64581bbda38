"""From options to the things that do the work."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import joblib
import numpy as np

from jaxga import limits
from jaxga.checks import check
from jaxga.core.constraints import Constraints
from jaxga.core.models import candidates_for, model_for, networks_for, resampler_for
from jaxga.core.preset import Preset, overridden
from jaxga.core.procedure import Procedure
from jaxga.engine.devices import find_devices
from jaxga.engine.engine import Engine
from jaxga.engine.hosts import Hosts
from jaxga.errors import JaxgaError
from jaxga.models.network.family import Networks
from jaxga.models.ridge import penalty_by_evidence, penalty_by_gcv
from jaxga.options import TREE_MODELS, ModelOptions
from jaxga.progress import OnProgress, ignore
from jaxga.ranking.by_networks import ByNetworks
from jaxga.ranking.by_ridge import ByRidge
from jaxga.ranking.elimination import Eliminator
from jaxga.ranking.ridge import piecewise_inputs, plain_inputs
from jaxga.ranking.scouting import Scouts
from jaxga.resampling.resampler import SEARCH_ROWS, Resampler
from jaxga.scoring.candidates import Candidate
from jaxga.scoring.evaluator import Evaluator, OwnEstimator, ScoringModel
from jaxga.scoring.lookup import find_metric
from jaxga.scoring.store import Store
from jaxga.search.strategy import MOST_TO_ENUMERATE
from jaxga.tables.dataset import Dataset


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
    candidates: list[Candidate]
    """What the model that is tested and saved may be made of."""
    resampler: Resampler
    on_progress: OnProgress

    @property
    def seed(self) -> int:
        return self.resampler.seed

    @property
    def calibrates(self) -> bool:
        """The user's own estimator stays as it is, and so does the paper's network."""
        model = self.model
        own = isinstance(model, OwnEstimator) and model.own
        probabilities = model.gives_probabilities and model.metric.needs != "values"
        return probabilities and not own and (self.preset.examines or model.metric.balanced)

    @property
    def is_tuned(self) -> bool:
        """Whether inner folds have anything to decide about the final model."""
        return len(self.candidates) > 1 or self.calibrates

    def scouts(self, dataset: Dataset, searches: int, coverage: float | None) -> Scouts:
        size = dataset.feature_count, min(len(dataset.usable_rows), SEARCH_ROWS)
        return Scouts(
            self.evaluator, self.engine, self.networks, self.seed, *size, searches, coverage
        )

    def judged_by(self, judge: Any, options: ModelOptions) -> "Run":
        """This run, with another model at its own defaults, or with trees in their full size."""
        judge = options.estimator if judge is None else judge
        if judge == options.estimator and judge not in TREE_MODELS:
            return self
        shared = ("scale", "cv", "n_jobs", "precision", "engine")
        options = ModelOptions(judge, **{name: getattr(options, name) for name in shared})
        metric = self.model.metric
        networks = networks_for(options, self.preset, metric, self.engine)
        model = model_for(options, metric, self.engine, networks, final=True)
        return replace(
            self,
            networks=networks,
            model=model,
            candidates=candidates_for(options, self.preset, model),
            resampler=resampler_for(options, self.preset, metric, self.seed),
        )


@contextmanager
def open_run(
    dataset: Dataset, options: ModelOptions, preset: Preset, connections: Connections | None = None
) -> Iterator[Run]:
    """Leaving the block saves the run's scores, however it ends."""
    check(options)
    connections = connections or Connections()
    default_metric = None if dataset.classes is None else preset.class_metric
    metric = find_metric(options.scoring or default_metric, dataset.classes, options.pos_label)
    hosts, seed = connections.hosts, _seed(options.random_state, preset.seed)
    resampler = resampler_for(options, preset, metric, seed)
    with closing(Engine(find_devices(options.n_jobs), connections.on_progress)) as engine:
        networks = networks_for(options, preset, metric, engine)
        model = model_for(options, metric, engine, networks)
        with closing(Store(options.checkpoint if hosts.index == 0 else None)) as store:
            yield Run(
                preset,
                engine,
                Evaluator(store, hosts),
                networks,
                model,
                candidates_for(options, preset, model),
                resampler,
                connections.on_progress,
            )


def make_procedure(
    run: Run, dataset: Dataset, constraints: Constraints, searches: int = 1
) -> Procedure:
    """`searches` is how often the run will follow it."""
    options, space = constraints.options, constraints.space(dataset)
    exhaustive = options.search == "exhaustive" or (
        options.search == "auto"
        and run.preset.enumerates
        and not options.genetic_options
        and space.count <= MOST_TO_ENUMERATE
    )
    own_model, strategy = options.estimator != "ann" or run.model.metric.custom, run.preset.search
    if strategy.eliminates and not own_model:
        # The elimination has done most of the network's work. It knows less of another model.
        strategy = replace(strategy, population=strategy.population // 2, patience=2)
    strategy = overridden(strategy, options, exhaustive=exhaustive)
    if exhaustive and space.count > limits.MAX_ENUMERATION:
        raise JaxgaError(
            f"There are over {limits.MAX_ENUMERATION:,} subsets, too many to enumerate. "
            "Use the genetic search, or a lower maximum of features."
        )
    if strategy.population * space.features > limits.MAX_FEATURES_IN_POPULATION:
        most = limits.MAX_FEATURES_IN_POPULATION // space.features
        raise JaxgaError(f"With {space.features:,} columns, the largest population is {most:,}.")
    balanced, threads = run.model.metric.balanced, joblib.effective_n_jobs(options.n_jobs or -1)
    eliminators: dict[str, Eliminator] = {
        "additive": ByRidge(piecewise_inputs, penalty_by_evidence, balanced, threads),
        "linear": ByRidge(plain_inputs, penalty_by_gcv, balanced, threads),
        "networks": ByNetworks(run.evaluator, run.engine, run.networks, run.seed),
    }
    return Procedure(
        run.evaluator,
        run.model,
        run.resampler,
        space,
        strategy,
        eliminators,
        None if exhaustive else run.scouts(dataset, searches, options.pair_coverage),
        model_validates=own_model,
        callback=options.callback,
    )


def _seed(random_state: Any, default: int) -> int:
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    return default if random_state is None else int(random_state)
