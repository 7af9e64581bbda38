"""Many networks at once, for people who want the networks themselves."""

from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from jaxga.checks import check
from jaxga.engine.devices import find_devices
from jaxga.engine.engine import Engine
from jaxga.engine.jobs import Jobs
from jaxga.engine.readouts import TestOutputs
from jaxga.engine.runner import ChunkRunner
from jaxga.errors import JaxgaError
from jaxga.models.network.family import networks_on
from jaxga.models.network.fitted import Weights
from jaxga.models.network.module import layers_of
from jaxga.models.network.settings import NetworkSettings
from jaxga.options import NetworkOptions, as_options
from jaxga.resampling.folds import Fold
from jaxga.resampling.resampler import Resampler
from jaxga.resampling.splits import Split
from jaxga.selectors.scorer import checked_subsets
from jaxga.subsets import fitted, whole
from jaxga.tables.convert import to_dataset


@dataclass(frozen=True)
class Trained:
    """Every array but `columns` has the networks on its first axis."""

    kernels: list[Float[np.ndarray, "networks inputs outputs"]]
    """One for each layer. The first has a row for every input, of zeros where it was masked."""
    biases: list[Float[np.ndarray, "networks outputs"]]
    outputs: Float[np.ndarray, "networks test_rows outputs"]
    """A logit for each class in sorted order, or the regression value."""
    columns: Int[np.ndarray, " inputs"]
    """The column behind each input. A text column has an input for each level."""


@dataclass(frozen=True)
class PopulationTrainer:
    settings: NetworkSettings = NetworkSettings()
    n_jobs: int | None = None

    def train(
        self,
        X: Any,
        y: Any,
        *,
        masks: Any = None,
        seeds: Any = 0,
        test: Any = (),
        sample_weight: Any = None,
        task: str | None = None,
    ) -> Trained:
        """Train one network for each mask and seed, on the rows that are not in `test`.

        A single mask or seed serves every network. The default mask holds all columns.

        >>> X = np.random.default_rng(0).normal(size=(100, 3))
        >>> PopulationTrainer().train(X, X[:, 0] > 0, seeds=range(4), test=range(20)).outputs.shape
        (4, 20, 2)
        """
        check(as_options(NetworkOptions, self.settings, n_jobs=self.n_jobs, task=task))
        dataset = to_dataset(X, y, sample_weight=sample_weight, task=task)
        subsets = whole(dataset.feature_count)
        if masks is not None:
            subsets = checked_subsets(masks, dataset.feature_count)
        try:
            jobs = Jobs.of(subsets, 0, np.asarray(seeds, np.uint32))
            test = np.arange(dataset.rows)[np.asarray(test, None if len(test) else int)]
        except (ValueError, IndexError, OverflowError) as error:
            raise JaxgaError(f"masks, seeds or test do not fit each other or X: {error}") from None
        split = Split(np.setdiff1d(dataset.usable_rows, test), test)
        if not len(split.train) or not len(jobs):
            raise JaxgaError("There is nothing to train: no row outside test, or no mask or seed.")
        return self._train(Resampler().folds(dataset, [split])[0], jobs)

    def _train(self, fold: Fold, jobs: Jobs) -> Trained:
        devices, encoder = find_devices(self.n_jobs), fold.view.encoder
        settings = replace(self.settings, hidden=tuple(self.settings.hidden))
        networks = networks_on(devices, settings)
        later = (*settings.hidden, networks.schedule(fold).outputs)
        # Padding, input -1, lands on a last row of the first kernel, which is cut off.
        widths = zip((len(encoder.column) + 1, *later), later, strict=False)
        kernels = [np.zeros((len(jobs), *shape), np.float32) for shape in widths]
        biases = [np.zeros((len(jobs), width), np.float32) for width in later]
        outputs = np.zeros((len(jobs), len(fold.test.at), later[-1]))
        with closing(Engine(devices)) as engine:
            runner = ChunkRunner(engine, networks, Weights(), [fold], len(jobs))
            runner.prepare(jobs)
            for done, values in runner.run(jobs):
                sizes, parameters, rest = Weights.read(values, later)
                outputs[done] = TestOutputs.read(rest, fold).mT
                inputs = fitted(encoder.inputs_of(jobs.subsets[done]), sizes[0])
                for layer, (kernel, bias) in enumerate(layers_of(parameters, sizes)):
                    kernels[layer][done if layer else (done[:, None], inputs)] = kernel.mT
                    biases[layer][done] = bias[..., 0]
        return Trained([kernels[0][:, :-1], *kernels[1:]], biases, outputs, encoder.column)
