"""Several processes that run the same search in step, each training its share of the jobs."""

from collections.abc import Sequence
from dataclasses import dataclass

import jax
import numpy as np

from jaxga.errors import JaxgaError

HEARTBEAT_SECONDS = 20


@dataclass(frozen=True)
class Hosts:
    index: int = 0
    count: int = 1

    def share(self, work: list[int]) -> list[int]:
        return work[self.index :: self.count]

    def merge(self, vectors: Sequence[np.ndarray | None]) -> list[np.ndarray | None]:
        """Fill each gap with what another process has at that position."""
        merged = list(vectors)
        if self.count == 1:
            return merged
        lengths = np.array([0 if vector is None else len(vector) for vector in vectors], np.int32)
        all_lengths = self._gather(lengths, len(lengths))
        # Float64 travels as pairs of 32-bit words, which JAX does not narrow.
        words = np.concatenate([[], *(v for v in vectors if v is not None)]).view(np.uint32)
        all_words = self._gather(words, 2 * int(all_lengths.sum(axis=1).max()))
        for lengths, words in zip(all_lengths, all_words, strict=True):
            values, ends = words.view(np.float64), lengths.cumsum()
            for position in np.flatnonzero(lengths):
                merged[position] = values[ends[position] - lengths[position] : ends[position]]
        return merged

    def require_same(self, digest: str) -> None:
        """Refuse to go on unless every process has the same table and options."""
        if self.count > 1:
            words = np.frombuffer(bytes.fromhex(digest), np.uint32)
            if (self._gather(words, len(words)) != words).any():
                raise JaxgaError(
                    "The processes differ in table, options, library versions or kind of device."
                )

    def _gather(self, values: np.ndarray, longest: int) -> np.ndarray:
        from jax.experimental.multihost_utils import process_allgather

        # Every new length compiles, so lengths are powers of four.
        padded = np.pad(values, (0, 4 ** max(-(-longest.bit_length() // 2), 5) - len(values)))
        try:
            return np.array(process_allgather(padded)[:, :longest])
        except (RuntimeError, ValueError) as error:
            raise JaxgaError("Another process of this run has stopped answering.") from error


def join_hosts(coordinator: str, processes: int | None, process_id: int | None) -> Hosts:
    """Connect to the other processes. "auto" lets JAX find them under Slurm, MPI or Cloud TPU."""
    try:
        if coordinator == "auto":
            jax.distributed.initialize(heartbeat_timeout_seconds=HEARTBEAT_SECONDS)
        else:
            jax.distributed.initialize(
                coordinator,
                processes,
                process_id,
                coordinator_bind_address=coordinator,
                cluster_detection_method="deactivate",
                heartbeat_timeout_seconds=HEARTBEAT_SECONDS,
            )
    except (RuntimeError, ValueError) as error:
        raise JaxgaError(f"Cannot join the other processes: {error}") from error
    return Hosts(jax.process_index(), jax.process_count())
