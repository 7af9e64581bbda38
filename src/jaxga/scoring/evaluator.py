"""Jobs in, results out, with each job done once: by the store, by this host or by another."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

import numpy as np
from jaxtyping import Float

from jaxga.arrays import Keys, firsts, mixed
from jaxga.engine.hosts import Hosts
from jaxga.engine.jobs import Jobs, Method, Runner
from jaxga.engine.source import source_fingerprint
from jaxga.models.ensemble import Fitted
from jaxga.progress import OnWork, ignore
from jaxga.resampling.folds import Fold, fingerprint
from jaxga.scoring.metrics import Metric, Outputs
from jaxga.scoring.store import Results, Store
from jaxga.stopwatch import timed
from jaxga.subsets import keys_of


class Model(Protocol):
    def runner(self, folds: Sequence[Fold], expected: int) -> Runner:
        """What does jobs on these folds, in requests of about `expected`."""


class Predicting(Model, Protocol):
    """A model whose results are its outputs on the test rows."""

    def read(self, results: Results, fold: Fold) -> Outputs: ...


class ScoringModel(Model, Protocol):
    """A model whose result is a score."""

    @property
    def metric(self) -> Metric: ...

    @property
    def balanced(self) -> bool:
        """Whether it is trained with the same weight for every class."""

    @property
    def tunes_decay(self) -> bool:
        """Whether it heeds a job's decay level."""

    @property
    def gives_probabilities(self) -> bool: ...

    @property
    def predicting(self) -> Predicting: ...

    @property
    def in_place(self) -> bool:
        """Whether it needs the columns that were not chosen too, to hold their places."""

    def refit(self, fold: Fold, features: np.ndarray, seed: int, decay_level: int) -> Fitted:
        """A model that takes the inputs of these features."""

    def failure(self, fold: Fold, features: np.ndarray, seed: int) -> str | None:
        """Why this job has no score. None if the model merely diverged."""


@runtime_checkable
class OwnEstimator(Protocol):
    """A model that may be the user's `own`, and may then take their columns as they are."""

    @property
    def own(self) -> bool: ...

    def wants_given_columns(self, given: Fold, encoded: Fold) -> bool: ...


@dataclass
class Evaluator:
    store: Store
    hosts: Hosts = field(default_factory=Hosts)
    trained: int = 0
    reused: int = 0
    methods: set[Method] = field(default_factory=set)

    def on(
        self, model: Model, folds: Sequence[Fold], expected: int, namespace: str = ""
    ) -> "Evaluation":
        """`expected` is how many jobs a request usually holds, by the settings alone.

        A `namespace` is stored apart, so that many short results are not padded to a few long ones.
        """
        return Evaluation(self, model.runner(folds, expected), namespace)


class Evaluation:
    """One model on some folds, which stay on the device for as long as this object lives."""

    def __init__(self, evaluator: Evaluator, runner: Runner, namespace: str) -> None:
        self.evaluator, self.runner, self.namespace = evaluator, runner, namespace
        self.counted = True
        """Whether what trains these jobs is among the run's `methods`."""
        self._fold_keys = np.array([int(f.fingerprint[:16], 16) for f in runner.folds], np.uint64)

    def scores(self, jobs: Jobs, on_work: OnWork = ignore) -> Float[np.ndarray, " jobs"]:
        """NaN where the model failed."""
        return self.results(jobs, on_work)[:, 0]

    def results(self, jobs: Jobs, on_work: OnWork = ignore) -> Results:
        evaluator, keys = self.evaluator, self._keys(jobs)
        while True:
            context = self._context
            results, missing = self._stored(context, keys)
            if len(missing):
                missing = missing[firsts(keys[missing])]
                self.runner.prepare(jobs[missing])
            if self._context == context:
                break
        if self.counted:
            evaluator.methods |= self.runner.methods(jobs)
        evaluator.reused += len(jobs) - len(missing)
        if not len(missing):
            return results
        self._train(context, jobs[missing], keys[missing], on_work)
        evaluator.trained += len(missing)
        return evaluator.store.get(context, keys)[0]

    @property
    def _context(self) -> str:
        return f"{source_fingerprint()} {self.runner.identity}{self.namespace}"

    def _keys(self, jobs: Jobs) -> Keys:
        variant = jobs.seed + (jobs.decay_level.astype(np.uint64) << np.uint64(32))
        return keys_of(jobs.subsets) + mixed(self._fold_keys[jobs.fold] + variant)

    def _stored(self, context: str, keys: Keys) -> tuple[Results, np.ndarray]:
        store, hosts = self.evaluator.store, self.evaluator.hosts
        if hosts.count > 1:
            hosts.require_same(fingerprint(context, keys))
            self._exchange(context, keys)
        return store.get(context, keys)

    def _train(self, context: str, jobs: Jobs, keys: Keys, on_work: OnWork) -> None:
        store, hosts = self.evaluator.store, self.evaluator.hosts
        mine, done = hosts.share(np.arange(len(jobs))), 0
        with timed("training"):
            for positions, values in self.runner.run(jobs[mine]):
                store.put(context, keys[mine[positions]], values)
                done += len(positions)
                on_work(done / len(mine))
            if hosts.count > 1:
                hosts.require_same(context)
                self._exchange(context, keys)

    def _exchange(self, context: str, keys: Keys) -> None:
        """Give every host what any of them has stored of these keys."""
        store = self.evaluator.store
        results, missing = store.get(context, keys)
        known = np.delete(keys, missing), np.delete(results, missing, axis=0)
        for theirs in self.evaluator.hosts.exchange(*known):
            store.put(context, *theirs)
