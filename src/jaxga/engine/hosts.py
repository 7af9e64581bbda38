"""Several processes that run the same search in step, each training its share of the jobs.

Only scores travel, and they go through the key-value store of `jax.distributed`. Collectives
would compile for each length, need a route between every two hosts, and differ by device; Gloo's
also print to standard output.
"""

import io
import itertools
import os
import signal
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np

from jaxga.arrays import Keys
from jaxga.errors import JaxgaError

HEARTBEAT_SECONDS = 10
"""JAX ends every process once one has been silent for this long."""
_PATIENCE_MS = 7 * 24 * 3600 * 1000
"""A process that is alive may take as long as its jobs do."""
_DIFFERENT = "The processes differ in table, options, library versions or kind of device."


@dataclass(frozen=True)
class Hosts:
    index: int = 0
    count: int = 1
    client: Any = None
    """The connection to the coordinator."""
    _rounds: Iterator[int] = field(default_factory=itertools.count, compare=False, repr=False)

    def share(self, work: np.ndarray) -> np.ndarray:
        return work[self.index :: self.count]

    def exchange(self, keys: Keys, values: np.ndarray) -> Iterator[tuple[Keys, np.ndarray]]:
        """Send these results, and yield those that each of the other processes sends."""
        message = io.BytesIO()
        np.savez(message, keys=keys, values=values)
        for sender, received in enumerate(self._gather(message.getvalue())):
            if sender != self.index:
                with np.load(io.BytesIO(received)) as arrays:
                    yield arrays["keys"], arrays["values"]

    def require_same(self, digest: str) -> None:
        """Refuse to go on unless every process is about to do the same work."""
        if self.count > 1 and len(set(self._gather(digest.encode()))) > 1:
            raise JaxgaError(_DIFFERENT)

    def _gather(self, message: bytes) -> list[bytes]:
        """Every process's message, in the order of the processes."""
        now = next(self._rounds)
        try:
            self.client.key_value_set_bytes(f"jaxga/{now}/{self.index}", message)
            messages = [
                message
                if sender == self.index
                else self.client.blocking_key_value_get_bytes(f"jaxga/{now}/{sender}", _PATIENCE_MS)
                for sender in range(self.count)
            ]
            if self.index == 0:
                # Every process has written in this round, so it has read the one before.
                self.client.key_value_delete(f"jaxga/{now - 1}/")
        except RuntimeError as error:
            raise JaxgaError("Another process of this run has stopped answering.") from error
        return messages


def join_hosts(coordinator: str, processes: int | None, process_id: int | None) -> Hosts:
    """Connect to the other processes. "auto" lets JAX find them under Slurm, MPI or Cloud TPU."""
    # JAX has no public name for its client.
    from jax._src.distributed import global_state

    where: dict[str, Any] = {}
    if coordinator != "auto":
        host, _, port = coordinator.rpartition(":")
        if not (host and port.isdecimal() and 0 < int(port) < 1 << 16):
            raise JaxgaError(f"--coordinator takes HOST:PORT or auto, not {coordinator!r}.")
        where = {
            "coordinator_address": coordinator,
            # Left to itself, JAX would listen on every interface.
            "coordinator_bind_address": os.environ.get("JAX_COORDINATOR_BIND_ADDRESS", coordinator),
            "num_processes": processes,
            "process_id": process_id,
            "cluster_detection_method": "deactivate",
        }
    jax.config.update("jax_cpu_collectives_implementation", None)
    on_terminate = signal.getsignal(signal.SIGTERM)
    try:
        jax.distributed.initialize(**where, heartbeat_timeout_seconds=HEARTBEAT_SECONDS)
    except (RuntimeError, ValueError) as error:
        raise JaxgaError(f"Cannot join the other processes: {error}") from error
    # JAX takes SIGTERM for a notice of preemption, and would carry on.
    signal.signal(signal.SIGTERM, on_terminate)
    hosts = Hosts(global_state.process_id, global_state.num_processes, global_state.client)
    # Process 0 may be through before the others have its answer. If it ended now, on an error
    # in the options say, they would wait five minutes for it, as for one that never started.
    hosts.require_same("joined")
    return hosts
