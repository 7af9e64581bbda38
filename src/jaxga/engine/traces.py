"""Traced programs, kept on disk beside JAX's own cache.

JAX finds a compiled program by its trace, and tracing takes several times as long as loading. It
also holds the GIL, so more cores do not help. A trace is StableHLO, and holds no data.
"""

import os
import tempfile
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import jax
from jax import export

from jaxga.engine.source import source_fingerprint
from jaxga.resampling.folds import fingerprint

MOST_TRACES = 500
"""About 10 MB. The least recently used go first."""


def traced(
    function: Callable[..., Any], arguments: Sequence[Any], *key: object
) -> Callable[..., Any]:
    """`function`, or its stored trace. `key` holds all that shapes it, besides jaxga's source."""
    home = jax.config.values["jax_compilation_cache_dir"]
    if not (home and jax.config.values["jax_enable_compilation_cache"] and os.path.isdir(home)):
        return function
    path = Path(home, "traces", fingerprint(source_fingerprint(), jax.__version__, *key))
    # zlib's checksum catches a damaged file.
    with suppress(OSError, zlib.error):
        stored = zlib.decompress(path.read_bytes())
        path.touch()
        return export.deserialize(bytearray(stored)).call
    shapes = [jax.ShapeDtypeStruct(argument.shape, argument.dtype) for argument in arguments]
    trace = export.export(jax.jit(function))(*shapes).serialize()
    with suppress(OSError):
        _keep(path, zlib.compress(trace, 1))
    return export.deserialize(trace).call


def _keep(path: Path, content: bytes) -> None:
    path.parent.mkdir(exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
        draft.write(content)
    os.replace(draft.name, path)
    for old in sorted(path.parent.iterdir(), key=os.path.getmtime)[:-MOST_TRACES]:
        old.unlink()
