"""Seeds, for libraries that take no generator, and samples that need none."""

import numpy as np

Seed = int | np.random.Generator | None


def integer_seed(rng: Seed) -> int:
    """Draw a `random_state`."""
    return int(np.random.default_rng(rng).integers(2**31))


def some_positions(length: int, most: int) -> np.ndarray:
    """Return the same random positions each time, in order. A fixed stride would miss one of two alternating kinds."""
    if length <= most:
        return np.arange(length)
    return np.sort(np.random.default_rng(0).choice(length, most, replace=False))
