"""Work on each gene's values: count and gather them, and fit thresholds."""

import numpy as np
from scipy import sparse

from ..jit import kernel


@kernel
def count_by_group(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    thresholds: np.ndarray,
    groups: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Add each row's values above their genes' thresholds to the counts of the row's group."""
    for row in range(len(groups)):
        group = np.uint64(groups[row])
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            gene = np.uint32(indices[entry])
            counts[group, gene] += data[entry] > thresholds[gene]


@kernel
def scatter_rows(
    start: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    ends: np.ndarray,
    cells: np.ndarray,
    values: np.ndarray,
) -> None:
    """Append rows to compressed columns. `ends` is each gene's next free place, or -1 for a gene to leave out."""
    for row in range(len(indptr) - 1):
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            gene = np.uint32(indices[entry])
            if ends[gene] >= 0:
                cells[np.uint64(ends[gene])], values[np.uint64(ends[gene])] = start + row, data[entry]
                ends[gene] += 1


def best_thresholds(values: sparse.csc_array, on: sparse.csc_array) -> np.ndarray:
    """Return, for each gene, the smallest observed v for which "at least v" disagrees with `on` in fewest cells."""
    n_cells, n_genes = values.shape
    thresholds, is_on = np.zeros(n_genes), np.zeros(n_cells, bool)
    for gene in range(n_genes):
        entries = slice(values.indptr[gene], values.indptr[gene + 1])
        on_cells = on.indices[on.indptr[gene] : on.indptr[gene + 1]]
        order = np.argsort(values.data[entries])
        is_on[on_cells] = True
        ascending, states = values.data[entries][order], is_on[values.indices[entries][order]]
        is_on[on_cells] = False
        if len(ascending):
            # Against calling every cell on, each cell that falls below v adds an error if on and removes one if off.
            n_zeros, steps = n_cells - len(ascending), 2 * states - 1
            errors = 2 * (len(on_cells) - states.sum()) - n_zeros + steps.cumsum() - steps
            distinct = np.flatnonzero(np.diff(ascending, prepend=0))
            best = distinct[errors[distinct].argmin()]
            thresholds[gene] = ascending[best] if errors[best] < 0 or n_zeros == 0 else 0
    return thresholds
