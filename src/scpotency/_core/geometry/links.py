"""The links of a neighbour graph: the strongest, and their sums between groups of cells."""

from math import isqrt

import numpy as np
from scipy import sparse

_FEW_CELLS = 1000  # From here on, the square root of the cells exceeds any usual number of neighbours.


def membership(labels: np.ndarray) -> sparse.csr_array:
    """Return cells × groups, with a 1 for each label from 0 up. A label of -1 leaves an empty row."""
    cells = np.flatnonzero(labels >= 0).astype(np.int32)
    places = cells, labels[cells].astype(np.int32)
    return sparse.csr_array((np.ones(len(cells), np.float32), places), shape=(len(labels), labels.max() + 1))


def between_groups(graph: sparse.csr_array, labels: np.ndarray) -> sparse.csr_array:
    """Sum the weights from each group to each group."""
    members = membership(labels)
    return sparse.csr_array(members.T.tocsr() @ (graph @ members))


def strongest_links(graph: sparse.csr_array) -> sparse.csr_array:
    """Keep each of n cells' √n strongest links: among few cells, the others reach beyond the cell's own type."""
    n_cells = graph.shape[0]
    if n_cells >= _FEW_CELLS:
        return graph
    kept = graph.copy()
    for row in np.split(kept.data, kept.indptr[1:-1]):
        strongest = np.sort(row)[-isqrt(n_cells) :]
        row[row < strongest.min(initial=np.inf)] = 0
    return sparse.csr_array(kept.maximum(kept.T))
