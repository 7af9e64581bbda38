"""Compiled programs on disk, for the command and for Python alike. They hold none of a table.

JAX's own cache finds a program by its trace, and tracing takes ten times as long as loading. It
also has to be turned on for the whole process, which is not a library's to do.
"""

import os
import pickle
import tempfile
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import jax
from jax.experimental import serialize_executable
from jaxlib import xla_client

from jaxga.engine.source import source_fingerprint
from jaxga.resampling.folds import fingerprint

MOST_BYTES = 1 << 28
"""The least recently used programs go first."""


def cached_program(
    function: Callable[..., Any], arguments: Sequence[Any], options: dict, device: Any, key: object
) -> jax.stages.Compiled:
    """The stored program, or else a new one. `key` is all that shapes it, besides jaxga's source.

    Whatever goes wrong with the disk only costs the time to compile.
    """

    def compile() -> jax.stages.Compiled:
        def program(*arguments: Any) -> Any:
            return function(*arguments)

        # One that came from JAX's own cache could not be stored again, so it gets a new name.
        program.__name__ = f"jaxga_{uuid4().hex}"
        return jax.jit(program).lower(*arguments).compile(options)

    if not jax.config.values["jax_enable_compilation_cache"]:
        return compile()
    path = None
    with suppress(Exception):
        # Machines may share a home folder, and code for one processor can crash another.
        hardware = xla_client.get_topology_for_devices([device]).fingerprint()
        path = _folder() / fingerprint(source_fingerprint(), hardware, device.id, key)
        return _load(path, device)
    program = compile()
    if path:
        with suppress(Exception):
            _save(path, program)
    return program


def _folder() -> Path:
    chosen = jax.config.values["jax_compilation_cache_dir"]
    if chosen and "://" not in str(chosen):
        return Path(chosen, "jaxga-programs")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "jaxga", "programs")


def _load(path: Path, device: Any) -> jax.stages.Compiled:
    with path.open("rb") as file:
        # To load a program is to run it, so another user's is not taken.
        if hasattr(os, "getuid") and os.fstat(file.fileno()).st_uid not in (os.getuid(), 0):
            raise PermissionError(path)
        # zlib's checksum catches any damage.
        code, takes, gives = pickle.loads(zlib.decompress(file.read()))
    with suppress(OSError):
        path.touch()
    return serialize_executable.deserialize_and_load(code, takes, gives, device.client, [device])


def _save(path: Path, program: jax.stages.Compiled) -> None:
    serialized = serialize_executable.serialize(program)
    # JAX binds LAPACK while it traces. A process that only loaded such a program would crash.
    if b"lapack_" in serialized[0]:
        return
    content = zlib.compress(pickle.dumps(serialized), 1)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        Path(scratch, "draft").write_bytes(content)
        Path(scratch, "draft").replace(path)
    total = 0
    for each in sorted(
        filter(Path.is_file, path.parent.iterdir()), key=os.path.getmtime, reverse=True
    ):
        if (total := total + each.stat().st_size) > MOST_BYTES:
            each.unlink()
