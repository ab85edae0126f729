"""The leading eigenvectors of a covariance, by Lanczos's method on a block of vectors at once."""

from collections.abc import Callable

import numpy as np
from scipy import linalg

_TOLERANCE = 1e-4  # Of a residual, relative to its eigenvalue.
_ROUNDING = 1e-7  # Of a product in float32, relative to the largest eigenvalue.
_STEPS_PER_TEST = 4
_MOST_TESTS = 16  # Cells need about six. Eigenvalues that are only rounding never settle.


def leading_eigenvectors(
    multiply: Callable[[np.ndarray], np.ndarray], size: int, count: int, *, width: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the largest eigenvalues, falling, and their vectors: `count` of them, unless the rest are 0.

    `multiply` applies the matrix to at most `width` columns.
    """
    basis, projected = np.empty((size, 0)), np.empty((0, 0))
    rng = np.random.default_rng(0)
    block = linalg.orth(rng.standard_normal((size, width)))
    for _ in range(_MOST_TESTS):
        for _ in range(_STEPS_PER_TEST):
            n_new = block.shape[1]
            basis = np.hstack([basis, block])
            image = multiply(block)
            projected = np.pad(projected, (0, n_new))
            projected[:, -n_new:] = basis.T @ image
            rest = image - basis @ projected[:, -n_new:]
            least = _ROUNDING * projected.diagonal().max()
            block = _new_directions(rest, basis, least)
            if not block.size:  # One block finds an eigenvalue at most `width` times, so look elsewhere.
                probe = multiply(linalg.orth(rng.standard_normal((size, width))))
                block = _new_directions(probe - basis @ (basis.T @ probe), basis, least)
            if not block.size:
                break
        top = max(0, len(projected) - count), len(projected) - 1
        values, vectors = linalg.eigh(projected, lower=False, subset_by_index=top)
        residuals = np.linalg.norm(rest @ vectors[-n_new:], axis=0)
        if not block.size or (len(values) == count and (residuals <= _TOLERANCE * values).all()):
            break
    return values[::-1], basis @ vectors[:, ::-1]


def _new_directions(rest: np.ndarray, basis: np.ndarray, least: float) -> np.ndarray:
    """Return orthonormal columns that span `rest`, less what is only rounding."""
    squares, axes = linalg.eigh(rest.T @ rest)
    is_kept = squares > least**2
    directions = rest @ (axes[:, is_kept] / np.sqrt(squares[is_kept]))
    return linalg.qr(directions - basis @ (basis.T @ directions), mode="economic")[0]
