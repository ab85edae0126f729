"""Read R's data files."""

import numpy as np
from pathlib import Path


def read_adjacency(path: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the labels of a dense square matrix, and the rows and columns of its non-zeros."""
    import rdata

    (matrix,) = rdata.read_rda(path).values()
    return np.asarray(matrix.coords[matrix.dims[0]]), *np.nonzero(matrix.values)
