"""What the experiments share: one store of scores, one progress line and one clock."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from jaxga.core.setup import Surroundings, open_bench
from jaxga.fitness.bench import Bench, Progress
from jaxga.options import ModelOptions, ReproduceOptions, SearchOptions, as_options
from jaxga.paper.results import Timing
from jaxga.tables.dataset import Dataset


class Lab(ExitStack):
    """Benches under the paper's preset. Leaving the block saves their scores."""

    def __init__(
        self, dataset: Dataset, options: ReproduceOptions, surroundings: Surroundings
    ) -> None:
        super().__init__()
        self.dataset, self.surroundings = dataset, surroundings
        self.options = SearchOptions(preset="paper", **vars(options))
        self.timings: list[Timing] = []
        self._stage, self._share = "", 0.0
        self.ann = self.enter_context(open_bench(dataset, self.options, surroundings))

    def bench(self, **changes: Any) -> Bench:
        """A bench with other options, whose scores go to the same store."""
        options = as_options(ModelOptions, self.options, checkpoint=None, **changes)
        opened = self.enter_context(open_bench(self.dataset, options, self.surroundings))
        return replace(opened, fitness=self.ann.fitness)

    @contextmanager
    def experiment(self, name: str) -> Iterator[None]:
        """Name the block in the progress line, and record its time and its jobs."""
        fitness = self.ann.fitness
        began, trained, reused = time.perf_counter(), fitness.trained, fitness.reused
        self._stage, self._share = name, 0.0
        self.surroundings.on_progress(Progress(name, 0.0))
        yield
        seconds = time.perf_counter() - began
        self.timings.append(
            Timing(name, seconds, fitness.trained - trained, fitness.reused - reused)
        )

    def part(self, bench: Bench, index: int = 0, parts: int = 1) -> Bench:
        """`bench`, with its progress counted as one part of the running experiment."""

        def report(progress: Progress) -> None:
            self._share = max(self._share, (index + progress.share) / parts)
            self.surroundings.on_progress(Progress(self._stage, self._share, progress.note))

        return replace(bench, on_progress=report)
