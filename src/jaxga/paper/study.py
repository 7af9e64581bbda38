"""What the experiments share: one store of scores, one progress line and one clock."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from jaxga.core.setup import Connections, Run, open_run
from jaxga.options import ModelOptions, ReproduceOptions, SearchOptions, as_options
from jaxga.paper.protocol import PAPER
from jaxga.paper.results import Timing
from jaxga.progress import Progress
from jaxga.tables.dataset import Dataset


class Study(ExitStack):
    """Runs under the paper's preset. Leaving the block saves their scores."""

    def __init__(
        self, dataset: Dataset, options: ReproduceOptions, connections: Connections
    ) -> None:
        super().__init__()
        self.dataset, self.connections = dataset, connections
        self.options = SearchOptions(preset="paper", **vars(options))
        self.timings: list[Timing] = []
        self._stage, self._share = "", 0.0
        self.ann = self.enter_context(open_run(dataset, self.options, PAPER, connections))

    def run(self, **changes: Any) -> Run:
        """A run with other options, whose scores go to the same store."""
        options = as_options(ModelOptions, self.options, checkpoint=None, **changes)
        opened = self.enter_context(open_run(self.dataset, options, PAPER, self.connections))
        return replace(opened, evaluator=self.ann.evaluator)

    @contextmanager
    def experiment(self, name: str) -> Iterator[None]:
        """Name the block in the progress line, and record its time and its jobs."""
        evaluator = self.ann.evaluator
        began, trained, reused = time.perf_counter(), evaluator.trained, evaluator.reused
        self._stage, self._share = name, 0.0
        self.connections.on_progress(Progress(name, 0.0))
        yield
        seconds = time.perf_counter() - began
        self.timings.append(
            Timing(name, seconds, evaluator.trained - trained, evaluator.reused - reused)
        )

    def part(self, run: Run, index: int = 0, parts: int = 1) -> Run:
        """`run`, with its progress counted as one part of the running experiment."""

        def report(progress: Progress) -> None:
            self._share = max(self._share, (index + progress.share) / parts)
            self.connections.on_progress(Progress(self._stage, self._share, progress.note))

        return replace(run, on_progress=report)
