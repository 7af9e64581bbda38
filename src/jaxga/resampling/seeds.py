"""Random streams, each derived from the run's seed, a purpose and an index.

No purpose disturbs another, and runs with neighbouring seeds share nothing.
"""

import numpy as np
from jaxtyping import UInt32


def stream(seed: int, purpose: str, *index: int) -> np.random.Generator:
    words = [int.from_bytes(str(word).encode(), "little") for word in (purpose, *index)]
    return np.random.default_rng([seed, *words])


def model_seeds(seed: int, purpose: str, count: int) -> UInt32[np.ndarray, " count"]:
    """Seeds for initial weights. A larger count only adds to them."""
    return stream(seed, f"{purpose} weights").integers(2**32, size=count, dtype=np.uint32)
