"""Many networks at once, for people who want the networks themselves."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from jaxga.checks import check
from jaxga.docstrings import documented
from jaxga.engine.devices import find_devices
from jaxga.engine.engine import Engine
from jaxga.engine.jobs import Finished, Jobs
from jaxga.engine.readouts import TestOutputs
from jaxga.engine.runner import ChunkRunner
from jaxga.errors import JaxgaError
from jaxga.models.adapters import Variables, adapted
from jaxga.models.modules import Loss, Modules, Parameters
from jaxga.models.network.family import networks_on
from jaxga.models.network.fitted import Weights
from jaxga.models.network.module import layers_of
from jaxga.models.network.settings import NetworkSettings
from jaxga.models.population import Perceptron
from jaxga.options import ModelOptions, NetworkOptions, as_options, is_module
from jaxga.resampling.folds import Fold
from jaxga.resampling.resampler import Resampler
from jaxga.resampling.splits import Split
from jaxga.selectors.scorer import checked_subsets
from jaxga.selectors.trained import Trained
from jaxga.subsets import fitted, to_masks, whole
from jaxga.tables.convert import to_dataset
from jaxga.tables.schema import columns_of


@documented(ModelOptions)
class PopulationTrainer:
    """Train many networks at once, each with its own columns or its own seed.

    Use it when you want the networks themselves. `subset_scorer` gives only their scores.

    Parameters
    ----------
    module : flax module or NetworkSettings, default=None
        A linen or NNX module from (rows, inputs) to (rows, outputs). Without one, the built-in
        network is trained, and its `settings` may stand in this place.
    {n_jobs}
    settings : NetworkSettings, default=None
        The built-in network and its training. For a module, it still gives the steps, the batches
        and the default optimiser. Default: `NetworkSettings()`.
    {optimizer, loss}

    Examples
    --------
    Train four networks that each see one column, and test them on the first 50 rows.

    >>> import numpy as np
    >>> from jaxga import PopulationTrainer
    >>> X = np.random.default_rng(0).normal(size=(200, 4))
    >>> y = X[:, 2] > 0
    >>> trained = PopulationTrainer().train(X, y, masks=np.eye(4, dtype=bool), test=range(50))
    >>> accuracy = (trained.predict(X[:50]) == y[:50]).mean(axis=1)
    >>> (accuracy > 0.85).tolist()
    [False, False, True, False]
    """

    def __init__(
        self,
        module: Any = None,
        n_jobs: int | None = None,
        *,
        settings: NetworkSettings | None = None,
        optimizer: Any = None,
        loss: Loss | None = None,
    ) -> None:
        if isinstance(module, NetworkSettings) and settings is None:
            module, settings = None, module
        if module is not None and not is_module(module):
            raise JaxgaError(
                f"PopulationTrainer takes settings or a flax module's instance, not {module!r}."
            )
        if module is None and (optimizer or loss):
            raise JaxgaError("optimizer and loss are for a flax module, and there is none.")
        self.module, self.settings, self.n_jobs = module, settings or NetworkSettings(), n_jobs
        self.optimizer, self.loss = optimizer, loss

    @documented(NetworkOptions)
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
        """Train one network for each pair of a mask and a seed.

        The first mask goes with the first seed, and so on. A single mask or seed serves every
        network.

        Parameters
        ----------
        {X, y}
        masks : array-like of bool, of shape (networks, columns) or (columns,), default=None
            The columns that each network sees. Default: all of them.
        seeds : int or sequence of int, default=0
            The seed of each network's initial weights. An NNX module has weights already: seed 0
            starts from them, and any other seed from a shuffle of each array.
        test : sequence of int or bool, default=()
            The rows to leave out of training, as positions or a mask. The result's `outputs` are
            for these rows.
        {sample_weight, task}

        Returns
        -------
        Trained
            The networks, with their weights and a `predict` method. `help` on it lists the rest.
        """
        check(as_options(NetworkOptions, self.settings, n_jobs=self.n_jobs, task=task))
        dataset = to_dataset(X, y, sample_weight=sample_weight, task=task)
        subsets = whole(dataset.feature_count)
        if masks is not None:
            subsets = checked_subsets(masks, dataset.feature_count)
        try:
            jobs = Jobs.of(subsets, 0, np.asarray(seeds, np.uint32))
            test = np.arange(dataset.rows)[np.asarray(test, None if len(test) else int)]
        except (ValueError, TypeError, IndexError, OverflowError) as error:
            raise JaxgaError(f"masks, seeds or test do not fit each other or X: {error}") from None
        split = Split(np.setdiff1d(dataset.usable_rows, test), test)
        if not len(split.train) or not len(jobs):
            raise JaxgaError("There is nothing to train: no row outside test, or no mask or seed.")
        own = self.module is not None
        (fold,) = Resampler(gaps=not own, every_level=own).folds(dataset, [split])
        train, encoder = self._own if own else self._built_in, fold.view.encoder
        module, variables, outputs = train(fold, jobs)
        chosen = to_masks(encoder.inputs_of(jobs.subsets), len(encoder.column))
        known = columns_of(dataset), dataset.classes
        return Trained(variables, chosen, outputs, module, *known, encoder, fold.target_scale)

    def _own(self, fold: Fold, jobs: Jobs) -> tuple[Any, Variables, np.ndarray]:
        module = adapted(self.module, brief=self.settings.epochs is None, reshuffle=True)
        family = Modules(module, self.optimizer, self.loss, self.settings)
        positions, values = zip(*self._run(family, Parameters(), fold, jobs), strict=True)
        flat, learner = np.vstack(values)[np.argsort(np.hstack(positions))], family.learner(fold)
        outputs = TestOutputs.read(flat[:, learner.size :], fold).mT
        return module, learner.variables(flat), outputs

    def _built_in(self, fold: Fold, jobs: Jobs) -> tuple[Any, Variables, np.ndarray]:
        settings, encoder = (
            replace(self.settings, hidden=tuple(self.settings.hidden)),
            fold.view.encoder,
        )
        networks = networks_on(find_devices(self.n_jobs), settings)
        later = (*settings.hidden, networks.schedule(fold).outputs)
        # Padding, input -1, lands on a last row of the first kernel, which is cut off.
        widths = zip((len(encoder.column) + 1, *later), later, strict=False)
        kernels = [np.zeros((len(jobs), *shape), np.float32) for shape in widths]
        biases = [np.zeros((len(jobs), width), np.float32) for width in later]
        outputs = np.zeros((len(jobs), len(fold.test.at), later[-1]))
        for done, values in self._run(networks, Weights(), fold, jobs):
            sizes, parameters, rest = Weights.read(values, later)
            outputs[done] = TestOutputs.read(rest, fold).mT
            inputs = fitted(encoder.inputs_of(jobs.subsets[done]), sizes[0])
            for layer, (kernel, bias) in enumerate(layers_of(parameters, sizes)):
                kernels[layer][done if layer else (done[:, None], inputs)] = kernel.mT
                biases[layer][done] = bias[..., 0]
        layers = enumerate(zip([kernels[0][:, :-1], *kernels[1:]], biases, strict=True))
        params = {f"Dense_{depth}": {"kernel": k, "bias": b} for depth, (k, b) in layers}
        return adapted(Perceptron(later)), {"params": params}, outputs

    def _run(self, family: Any, readout: Any, fold: Fold, jobs: Jobs) -> Iterator[Finished]:
        with closing(Engine(find_devices(self.n_jobs))) as engine:
            runner = ChunkRunner(engine, family, readout, [fold], len(jobs))
            runner.prepare(jobs)
            yield from runner.run(jobs)
