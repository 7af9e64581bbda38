"""A subset's score is that of an exact linear model, which the host fits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import ClassVar

import numpy as np

from jaxga.arrays import side_by_side, single_threaded
from jaxga.engine.devices import processor
from jaxga.engine.jobs import Finished, Jobs, Method
from jaxga.models.linear import FittedLinear, fit_linear
from jaxga.models.pieces import PIECES, Pieces, cut_into_pieces
from jaxga.resampling.folds import Fold, fingerprint
from jaxga.scoring.metrics import Metric, Outputs
from jaxga.subsets import sizes_of

MOST_CUT = 64
"""Of more features than this, even an additive model cuts none."""
_JOBS_AT_A_TIME = 64
"""Between which they are stored and shown."""
_CELLS_FOR_THREADS = 100_000


@dataclass(frozen=True)
class LinearModel:
    """A `ScoringModel`. It chooses its own penalty, unless it is given a `weight_decay`."""

    metric: Metric
    weight_decay: float | None = None
    scores: bool = True
    """Whether a job gives back its score, and not its outputs on the test rows."""
    counted: bool = True
    """Whether the result names it among the engines."""
    additive: bool = False
    """Whether each number gets a broken line, and not a straight one."""
    tunes_decay: ClassVar[bool] = False
    gives_probabilities: ClassVar[bool] = True
    in_place: ClassVar[bool] = False

    @property
    def balanced(self) -> bool:
        return self.metric.balanced

    @property
    def predicting(self) -> "LinearModel":
        return replace(self, scores=False)

    def runner(self, folds: Sequence[Fold], expected: int) -> "_LinearRunner":
        settings = self.metric.identity, self.weight_decay, self.scores, self.additive
        identity = fingerprint("linear", *settings, np.__version__, version("scipy"), processor())
        return _LinearRunner(self, folds, identity)

    def read(self, results: np.ndarray, fold: Fold) -> Outputs:
        shape = len(results), fold.outputs, len(fold.test.at)
        return results[:, : shape[1] * shape[2]].reshape(shape)

    def refit(self, fold: Fold, features: np.ndarray, seed: int, decay_level: int) -> FittedLinear:
        (inputs,) = fold.view.encoder.inputs_of(features[None])
        pieces = Pieces.uncut(np.arange(len(inputs)))
        if self.additive and len(features) <= MOST_CUT:
            pieces = cut_into_pieces(fold, inputs)
        return fit_linear(fold, inputs, pieces, self.balanced, self.weight_decay)

    def failure(self, fold: Fold, features: np.ndarray, seed: int) -> str | None:
        return self.metric.failure

    def result(self, fold: Fold, features: np.ndarray) -> np.ndarray:
        (inputs,) = fold.view.encoder.inputs_of(features[None])
        x = fold.view.x[inputs].take(fold.test.at, axis=1).T
        outputs = self.refit(fold, features, 0, 0).outputs(x)
        return self.metric.on_fold(outputs, fold, [x]) if self.scores else outputs.ravel()


@dataclass(frozen=True)
class _LinearRunner:
    model: LinearModel
    folds: Sequence[Fold]
    identity: str
    batch: int = 1

    def methods(self, jobs: Jobs) -> set[Method]:
        return {Method("numpy", "float64")} if self.model.counted else set()

    def expect(self, inputs: Sequence[int]) -> None:
        """Nothing compiles."""

    def prepare(self, jobs: Jobs) -> None:
        """Nothing compiles."""

    def run(self, jobs: Jobs) -> Iterator[Finished]:
        def result(at: int) -> np.ndarray:
            row = jobs.subsets[at]
            return self.model.result(self.folds[jobs.fold[at]], row[row >= 0])

        # The largest come together, so that they can share the cores.
        cells = sizes_of(jobs.subsets) * max(len(fold.train.at) for fold in self.folds)
        cells *= PIECES if self.model.additive else 1
        order = np.argsort(-cells, kind="stable")
        for some in np.split(order, range(_JOBS_AT_A_TIME, len(order), _JOBS_AT_A_TIME)):
            with single_threaded():
                most = int(cells[some].max(initial=0))
                results = side_by_side(result, some.tolist(), most, _CELLS_FOR_THREADS)
            for fold in np.unique(jobs.fold[some]):
                (own,) = np.nonzero(jobs.fold[some] == fold)
                yield Finished(some[own], np.array([results[at] for at in own]))
