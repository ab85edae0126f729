"""The space in which diffusion pseudotime is a distance (Haghverdi et al. 2016)."""

import numpy as np

STATIONARY = 1 - 1e-6  # Eigenvalues are stored as float32, so they cannot be told from 1 above this.
_SLOW = 0.9994


def pseudotime_space(vectors: np.ndarray, eigenvalues: np.ndarray) -> np.ndarray:
    """Weigh the components of a connected graph by λ/(1 − λ).

    Distances equal scanpy's, except that it takes any eigenvalue from 0.9994 for stationary. Long trajectories and
    large data sets have their main axis there, and would lose their order.
    """
    values = eigenvalues.astype(np.float64)
    space = vectors * np.where(values > STATIONARY, 1, values / np.maximum(1 - values, 1 - STATIONARY))
    slow = (values >= _SLOW) & (values <= STATIONARY)
    if slow.any():
        # The symmetric eigenvectors carry each cell's degree, which such large weights would turn into noise.
        degrees = np.maximum(np.abs(vectors[:, :1]), 1e-12)
        space[:, slow] *= degrees.mean() / degrees
    return space
