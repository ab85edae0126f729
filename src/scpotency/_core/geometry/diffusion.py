"""Diffusion maps, and the space in which diffusion pseudotime is a distance (Haghverdi et al. 2016)."""

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.sparse.linalg import ArpackNoConvergence, LinearOperator, eigsh

from ..._utils.log import warn
from ..._utils.threads import one_blas_thread
from .links import connected_parts, symmetric

STATIONARY = 1 - 1e-6  # Eigenvalues are stored as float32, so they cannot be told from 1 above this.
_SLOW = 0.9994
_RESTARTS = 40
_FEW_CELLS = 100  # These are decomposed whole.


def diffusion_map(graph: sparse.csr_array, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the eigenvectors and eigenvalues that `sc.tl.diffmap` defines; a cell without neighbours gets zeros.

    scanpy's own solver fails on such cells, and runs for hours on graphs of many loosely joined clumps.
    """
    graph = symmetric(graph).astype(np.float64)
    per_degree = _reciprocal(graph.sum(axis=1))
    roots = np.sqrt(per_degree * (graph @ per_degree))
    if (roots > 0).sum() < 3:  # Too little to decompose: only tell the cells apart.
        return np.eye(len(roots), 2, dtype=np.float32), np.ones(2, dtype=np.float32)
    count = min(count, (roots > 0).sum() - 1)

    # Each connected part has a stationary vector that needs no solving, and that a solver would often miss.
    parts = connected_parts(graph)
    masses = np.bincount(parts, roots**2)
    largest = np.argsort(-masses, kind="stable")[: min(count, (masses > 0).sum())]
    vectors = (parts[:, None] == largest) * roots[:, None] / np.sqrt(masses[largest])
    values = np.ones(len(largest))
    if len(largest) < count:
        transitions = _scaled_both_ways(graph, per_degree * _reciprocal(roots))
        with one_blas_thread():  # NumPy's and SciPy's BLAS threads would spin against each other.
            more_values, more_vectors = _leading(transitions, vectors, count - len(largest))
        order = np.argsort(-more_values)
        values, vectors = np.append(values, more_values[order]), np.hstack([vectors, more_vectors[:, order]])
    return vectors.astype(np.float32), values.astype(np.float32)


def pseudotime_space(vectors: np.ndarray, eigenvalues: np.ndarray) -> np.ndarray:
    """Weigh the components of a connected graph by λ/(1 − λ).

    Distances equal scanpy's, except that it takes any eigenvalue from 0.9994 for stationary. Long trajectories and
    large data sets have their main axis there, and would lose their order.
    """
    values = np.append(0.5, eigenvalues[1:])  # Like scanpy, give the stationary component a weight of 1.
    space = vectors * (values / np.maximum(1 - values, 1 - STATIONARY))
    # The symmetric eigenvectors carry each cell's degree, which very large weights would turn into noise.
    degrees = np.maximum(np.abs(vectors[:, :1]), 1e-12)
    space[:, values >= _SLOW] *= degrees.mean() / degrees
    return space


def _reciprocal(values: np.ndarray) -> np.ndarray:
    return np.divide(1, values, out=np.zeros_like(values), where=values > 0)


def _scaled_both_ways(graph: sparse.csr_array, scales: np.ndarray) -> sparse.csr_array:
    """Scale in place. The products are at most 1, but an outlier's weights and scale are beyond single precision."""
    graph.data *= scales[graph.indices]
    graph.data *= np.repeat(scales, np.diff(graph.indptr))
    return graph


def _leading(transitions: sparse.csr_array, known: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the eigenvalues of largest magnitude and their eigenvectors, after the `known` ones."""
    size, n_known = known.shape
    span = np.eye(size) if size <= _FEW_CELLS else _span(transitions, known, count)
    # Among eigenvalues of 0, as a clique has, the span may hold the known vectors again. QR puts others in their place.
    basis = linalg.qr(np.hstack([known, span]), mode="economic")[0][:, n_known:]
    # Eigenvalues close to 1 need double precision to be told apart.
    values, rotation = linalg.eigh(basis.T @ (transitions @ basis))
    kept = np.argsort(-np.abs(values))[:count]
    return values[kept], basis @ rotation[:, kept]


def _span(transitions: sparse.csr_array, known: np.ndarray, count: int) -> np.ndarray:
    # The search is bound by memory, so it runs in single precision, with neighbours numbered close together.
    order = reverse_cuthill_mckee(transitions, symmetric_mode=True)
    compact = transitions.astype(np.float32)[order][:, order]
    return _search(compact, known[order].astype(np.float32), count)[np.argsort(order)]


def _search(transitions: sparse.csr_array, known: np.ndarray, count: int) -> np.ndarray:
    size = len(known)
    rest = LinearOperator((size, size), lambda x: transitions @ x - known @ (known.T @ x), dtype=np.float32)
    start = np.random.default_rng(0).standard_normal(size, dtype=np.float32)
    options = {"v0": start, "ncv": min(size, 2 * count + 20)}
    try:
        return eigsh(rest, count, tol=1e-6, maxiter=_RESTARTS, **options)[1]
    except ArpackNoConvergence:
        warn(
            "The neighbour graph is joined so loosely that its diffusion map is only approximate. "
            "A graph with more neighbours would mend that."
        )
        return eigsh(rest, count, tol=1e-3, **options)[1]
