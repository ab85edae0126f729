"""Seeds, for libraries that take no generator."""

import numpy as np

Seed = int | np.random.Generator | None


def integer_seed(rng: Seed) -> int:
    """Draw a `random_state`."""
    return int(np.random.default_rng(rng).integers(2**31))
