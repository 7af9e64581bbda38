"""Jobs in, results out, with each job done once: by the store, by this host or by another."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Protocol

import numpy as np

from jaxga.fitness.metrics import Metric, Outputs
from jaxga.fitness.store import Store
from jaxga.resampling.folds import Fold, Job, fingerprint
from jaxga.stopwatch import timed
from jaxga.training.hosts import Hosts

ARITHMETIC_VERSION = 1
"""Raise this with any change that can alter a job's result, so that old scores are not reused."""

OnWork = Callable[[float], None]
"""Told what share of a request is done, as its jobs finish."""


def _ignore(share: float) -> None:
    pass


class Model(Protocol):
    @property
    def identity(self) -> tuple[object, ...]:
        """Everything besides the job that decides its result."""

    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[Sequence[int], Sequence[np.ndarray]]]:
        """Yield the positions of finished jobs, and a vector for each, in any order."""


class Fitted(Protocol):
    def outputs(self, x: np.ndarray, needs: str = "labels") -> Outputs:
        """Logits or values for (inputs, rows), good for a metric with these `needs`."""


class Learner(Model, Protocol):
    """A model whose results are scores."""

    metric: Metric
    failure: str
    """What to tell the user if no job succeeds."""

    def refit(self, job: Job) -> Fitted: ...


@dataclass
class Fitness:
    store: Store
    hosts: Hosts = field(default_factory=Hosts)
    trained: int = 0
    reused: int = 0

    def vectors(
        self, model: Model, jobs: Sequence[Job], on_work: OnWork = _ignore
    ) -> list[np.ndarray]:
        """Each job's result, in the order of the jobs."""
        identity = fingerprint(ARITHMETIC_VERSION, model.identity)

        @cache
        def context(fold: Fold, seed: int) -> bytes:
            return bytes.fromhex(fingerprint(identity, fold.fingerprint, seed))[:16]

        keys = [(context(fold, seed), subset) for subset, fold, seed in jobs]
        job_of_key = dict(zip(keys, jobs, strict=True))
        unique = list(job_of_key)
        if self.hosts.count > 1:
            self.hosts.require_same(fingerprint(unique))
        found = self.hosts.merge(self.store.get(unique))
        missing = [index for index, vector in enumerate(found) if vector is None]
        self.reused += len(unique) - len(missing)
        if missing:
            mine, done = self.hosts.share(missing), 0
            with timed("training"):
                for positions, vectors in model.run([job_of_key[unique[i]] for i in mine]):
                    for position, vector in zip(positions, vectors, strict=True):
                        found[mine[position]] = np.asarray(vector, np.float64)
                    self.store.put(zip((unique[mine[p]] for p in positions), vectors, strict=True))
                    done += len(positions)
                    on_work(done / len(mine))
                found = self.hosts.merge(found)
            theirs = set(missing).difference(mine)
            self.store.put((unique[i], np.asarray(found[i])) for i in theirs)
            self.trained += len(missing)
        vector_of_key = dict(zip(unique, found, strict=True))
        return [np.asarray(vector_of_key[key]) for key in keys]

    def scores(self, model: Model, jobs: Sequence[Job], on_work: OnWork = _ignore) -> np.ndarray:
        """One score for each job; NaN where the model failed."""
        return np.array([vector[0] for vector in self.vectors(model, jobs, on_work)])
