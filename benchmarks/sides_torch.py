"""PyTorch one network after another, and batched at the best of its settings."""

from concurrent.futures import ThreadPoolExecutor
from itertools import product
from typing import NamedTuple

import joblib
import numpy as np
import torch
from torch.nn.functional import cross_entropy
from workload import SEEDS, Run, Side, Workload, flatten, seconds_of

from jaxga.models.network.module import layers_of

GPU = torch.cuda.is_available()
DEVICE = "cuda" if GPU else "cpu"
CORES = joblib.cpu_count()
BATCH_SIZES = (256, 1024, 16_384) if GPU else (4, 16, 64, 256)


def _tensor(array: np.ndarray) -> torch.Tensor:
    return torch.tensor(np.ascontiguousarray(array), device=DEVICE)


def _adam(workload: Workload, parameters: list[torch.Tensor], **how: bool) -> torch.optim.Adam:
    settings = workload.settings()
    decay = settings.weight_decay or 0.0
    return torch.optim.Adam(parameters, settings.learning_rate, weight_decay=decay, **how)


def _configure(workload: Workload, threads: int) -> None:
    torch.set_num_threads(threads)
    torch.set_float32_matmul_precision("highest" if workload.precision == "float32" else "high")


def sequential_sides(workload: Workload, networks: int) -> list[Side]:
    """The usual script. Its cost for a network is the same however many follow, so few are run."""
    x, y = _tensor(workload.x.T), _tensor(workload.y)
    starts = workload.initial(min(networks, SEEDS))

    def train(start: np.ndarray, epochs: int) -> np.ndarray:
        modules: list[torch.nn.Module] = []
        for kernel, _ in layers_of(start, workload.sizes):
            modules += [torch.nn.Linear(*kernel.shape[::-1], device=DEVICE), torch.nn.ReLU()]
        model = torch.nn.Sequential(*modules[:-1])
        torch.nn.utils.vector_to_parameters(_tensor(start), model.parameters())
        adam = _adam(workload, list(model.parameters()))
        for _ in range(epochs):
            adam.zero_grad()
            cross_entropy(model(x), y).backward()
            adam.step()
        return torch.nn.utils.parameters_to_vector(model.parameters()).numpy(force=True)

    def side(threads: int) -> Side:
        def prepare(epochs: int) -> Run:
            _configure(workload, threads)
            return lambda: np.stack([train(start, epochs) for start in starts])

        return Side(prepare, f"threads: {threads}; timed on {len(starts)}", 30)

    return [side(threads) for threads in sorted({1, 1 if GPU else CORES})]


class Batching(NamedTuple):
    size: int
    rows_first: bool
    threads: int
    """Inside each operation."""
    workers: int
    """Python threads, each with batches of its own."""

    def __str__(self) -> str:
        layout = "(rows, features)" if self.rows_first else "(features, rows)"
        how = "CUDA graph" if GPU else f"{self.workers} x {self.threads} threads"
        return f"batches of {self.size}, {layout}, {how}"


class _Stack:
    """Some networks that train as one, through `baddbmm` and fused Adam."""

    def __init__(self, workload: Workload, starts: np.ndarray, rows_first: bool) -> None:
        self.rows_first = rows_first
        parts = [part for layer in layers_of(starts, workload.sizes) for part in layer]
        self.starts = [_tensor(part.mT if rows_first else part) for part in parts]
        self.parameters = [start.clone().requires_grad_() for start in self.starts]
        self.x = _tensor(workload.x.T if rows_first else workload.x)
        self.y = _tensor(workload.y).expand(len(starts), -1).contiguous()
        self.adam = _adam(workload, self.parameters, fused=True, capturable=GPU)
        self.graph = self._capture() if GPU else None

    def _step(self) -> None:
        self.adam.zero_grad()
        (kernel, bias), *later = zip(self.parameters[::2], self.parameters[1::2], strict=True)
        if self.rows_first:
            x = torch.baddbmm(bias, self.x.expand(len(bias), -1, -1), kernel)
        else:
            # The networks share their inputs, so the first layers are one product.
            x = torch.addmm(bias.flatten(0, 1), kernel.flatten(0, 1), self.x)
            x = x.unflatten(0, kernel.shape[:2])
        for kernel, bias in later:
            x = torch.baddbmm(
                bias, *((x.relu(), kernel) if self.rows_first else (kernel, x.relu()))
            )
        loss = cross_entropy(x.mT if self.rows_first else x, self.y, reduction="sum")
        (loss / self.y.shape[1]).backward()
        self.adam.step()

    def _capture(self) -> "torch.cuda.CUDAGraph":
        stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(3):
                self._step()
        torch.cuda.current_stream().wait_stream(stream)
        self.adam.zero_grad()
        with torch.cuda.graph(graph):
            self._step()
        return graph

    def train(self, epochs: int) -> np.ndarray:
        """Start afresh in the same tensors, whose addresses a CUDA graph holds."""
        for parameter, start in zip(self.parameters, self.starts, strict=True):
            parameter.detach().copy_(start)
            for moment in self.adam.state[parameter].values():
                moment.zero_()
        step = self.graph.replay if self.graph else self._step
        for _ in range(epochs):
            step()
        parts = [(p.mT if self.rows_first else p).numpy(force=True) for p in self.parameters]
        return flatten(list(zip(parts[::2], parts[1::2], strict=True)))


def _batched_side(workload: Workload, networks: int, batching: Batching) -> Side:
    def prepare(epochs: int) -> Run:
        _configure(workload, batching.threads)
        batches = np.array_split(workload.initial(networks), -(-networks // batching.size))
        stacks = [_Stack(workload, starts, batching.rows_first) for starts in batches]

        def run() -> np.ndarray:
            with ThreadPoolExecutor(batching.workers) as pool:
                each = pool.map if batching.workers > 1 else map
                return np.concatenate(list(each(lambda stack: stack.train(epochs), stacks)))

        return run

    return Side(prepare, str(batching), 10)


def batched_sides(workload: Workload, networks: int, budget: float) -> list[Side]:
    """After a short trial of every setting: the best two, and the best of each threading."""
    threading = {(1, 1)} if GPU else {(1, 1), (CORES, 1), (1, CORES)}
    candidates = {
        Batching(min(size, -(-networks // workers)), rows_first, threads, workers)
        for size, rows_first, (threads, workers) in product(BATCH_SIZES, (True, False), threading)
    }

    def pace(batching: Batching) -> float:
        count = min(batching.size * batching.workers, networks)
        run = _batched_side(workload, count, batching).prepare(100 if GPU else 4)
        return seconds_of(run, budget / 10) / count

    # The first use of PyTorch loads its kernels, which must not count against one candidate.
    _batched_side(workload, 1, min(candidates)).prepare(1)()
    ranked = sorted(candidates, key=pace)
    by_threading = {(batching.threads, batching.workers): batching for batching in ranked[::-1]}
    finalists = {*ranked[:2], *by_threading.values()}
    return [_batched_side(workload, networks, batching) for batching in finalists]


def product_rate(size: int, budget: float) -> float:
    """Float32 operations a second in one large matrix product."""
    torch.set_float32_matmul_precision("highest")
    matrix = torch.randn(size, size, device=DEVICE)
    return 2 * size**3 / seconds_of(lambda: (matrix @ matrix)[0, 0].item(), budget)
