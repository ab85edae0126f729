"""The links of a neighbour graph: the strongest, and their sums between groups of cells."""

from math import isqrt

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..jit import lean_kernel

_FEWEST_LINKS = 5


def membership(labels: np.ndarray) -> sparse.csr_array:
    """Return cells × groups, with a 1 for each label from 0 up. A label of -1 leaves an empty row."""
    cells = np.flatnonzero(labels >= 0).astype(np.int32)
    places = cells, labels[cells].astype(np.int32)
    return sparse.csr_array((np.ones(len(cells), np.float32), places), shape=(len(labels), labels.max() + 1))


def symmetric(graph: sparse.csr_array) -> sparse.csr_array:
    """Give each link the larger of its two weights. A graph that has them already is returned, and not copied."""
    return graph if _is_symmetric(graph) else sparse.csr_array(graph.maximum(graph.T))


def _is_symmetric(graph: sparse.csr_array) -> bool:
    """Multiply from both sides, which is far quicker than transposing. Repeats and stored zeros count as faults."""
    probe = np.random.default_rng(0).random(graph.shape[0])
    return bool(graph.has_canonical_format and graph.data.all() and np.array_equal(graph @ probe, probe @ graph))


def connected_parts(graph: sparse.csr_array) -> np.ndarray:
    """Return the part of each cell, numbered by first appearance. A link in either direction connects."""
    _, labels = connected_components(symmetric(graph), connection="strong")  # "weak" would transpose the graph.
    _, first = np.unique(labels, return_index=True)
    return np.argsort(np.argsort(first))[labels]


def between_groups(graph: sparse.csr_array, labels: np.ndarray) -> sparse.csr_array:
    """Sum the weights from each group to each group."""
    members = membership(labels)
    return sparse.csr_array(members.T.tocsr() @ (graph @ members))


def neighbor_means(graph: sparse.csr_array, values: np.ndarray, default: np.ndarray | float) -> np.ndarray:
    """Return the weighted mean of each cell's neighbours that have a value, or `default` if none has."""
    weights = graph @ (~np.isnan(values)).astype(float)
    means = np.full(len(values), default, dtype=float)
    return np.divide(graph @ np.nan_to_num(values), weights, out=means, where=weights > 0)


def filled_from_neighbors(graph: sparse.csr_array, values: np.ndarray) -> np.ndarray:
    """Replace each NaN by the weighted mean of the cell's neighbours, or by the median if these have no value."""
    return np.where(np.isnan(values), neighbor_means(graph, values, float(np.nanmedian(values))), values)


def strongest_links(graph: sparse.csr_array) -> sparse.csr_array:
    """Keep each of n cells' √n strongest links: among few cells, the others reach beyond the cell's own type."""
    return _pruned(graph, isqrt(graph.shape[0]), mutual=False)


def mutual_links(graph: sparse.csr_array) -> sparse.csr_array:
    """Keep the links that are among the strongest of both their cells.

    A rare type's cells must find their neighbours elsewhere, however far that is. Those do not return the choice.
    """
    half_of_usual = int(np.median(np.diff(graph.indptr))) // 2
    return _pruned(graph, min(isqrt(graph.shape[0]), max(half_of_usual, _FEWEST_LINKS)), mutual=True)


def _pruned(graph: sparse.csr_array, count: int, *, mutual: bool) -> sparse.csr_array:
    kept = graph.copy()
    least = np.zeros(kept.shape[0], kept.dtype)
    strongest = np.empty(count + 1, kept.dtype)
    _zero_weak_links(kept.indptr, kept.indices, kept.data, count, mutual, strongest, least)
    kept.eliminate_zeros()
    return kept


@lean_kernel
def _zero_weak_links(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    count: int,
    mutual: bool,
    strongest: np.ndarray,
    least: np.ndarray,
) -> None:
    """Spare the links of a symmetric graph that are among the `count` strongest of both their cells, or of either."""
    for cell in range(len(least)):
        start, stop = indptr[cell], indptr[cell + 1]
        if stop - start <= count:
            continue
        for link in range(start, stop):  # An insertion sort, as `np.sort` takes a second to compile.
            place = link - start if link - start < count else count
            while place > 0 and strongest[place - 1] < weights[link]:
                strongest[place] = strongest[place - 1]
                place -= 1
            strongest[place] = weights[link]
        least[cell] = strongest[count - 1]
    for cell in range(len(least)):
        for link in range(indptr[cell], indptr[cell + 1]):
            weak_here, weak_there = weights[link] < least[cell], weights[link] < least[indices[link]]
            if (weak_here or weak_there) if mutual else (weak_here and weak_there):
                weights[link] = 0
