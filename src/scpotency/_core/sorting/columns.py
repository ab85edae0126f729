"""Work on each gene's values: count and gather them, fit thresholds, and fill false zeros."""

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
        entries, on_cells = slice(*values.indptr[gene : gene + 2]), on.indices[slice(*on.indptr[gene : gene + 2])]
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


def fill_values(
    values: sparse.csc_array, donors: sparse.csc_array, gaps: sparse.csc_array, graph: sparse.csr_array
) -> np.ndarray:
    """Return a value for each entry of `gaps`: the mean over the cell's neighbours that are donors of the gene.

    The mean of all the gene's donors counts as one more neighbour. A gene without donors gives NaN.
    """
    given = values.multiply(donors).tocsc()
    return _fill(given.indptr, given.indices, given.data, gaps.indptr, gaps.indices, graph.indptr, graph.indices)


@kernel
def _fill(
    indptr: np.ndarray,
    donors: np.ndarray,
    values: np.ndarray,
    gap_indptr: np.ndarray,
    gaps: np.ndarray,
    graph_indptr: np.ndarray,
    neighbors: np.ndarray,
) -> np.ndarray:
    filled, column = np.empty(len(gaps)), np.zeros(len(graph_indptr) - 1)
    for gene in range(len(indptr) - 1):
        total = 0.0
        for entry in range(indptr[gene], indptr[gene + 1]):
            column[donors[entry]] = values[entry]
            total += values[entry]
        mean = total / (indptr[gene + 1] - indptr[gene])
        for gap in range(gap_indptr[gene], gap_indptr[gene + 1]):
            total, count = mean, 1
            for link in range(graph_indptr[gaps[gap]], graph_indptr[gaps[gap] + 1]):
                total += column[neighbors[link]]
                count += column[neighbors[link]] > 0
            filled[gap] = total / count
        for entry in range(indptr[gene], indptr[gene + 1]):
            column[donors[entry]] = 0
    return filled
