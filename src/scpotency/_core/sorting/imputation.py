"""Fill false zeros from the nearest cells."""

import numpy as np
from scipy import sparse

from ..._utils.seeds import Seed
from ..geometry.components import most_variable, principal_components
from ..jit import kernel

_N_COMPONENTS = 20
_FITTED_CELLS = _FITTED_GENES = 2000  # More take longer, and fill no better.


def state_components(on: sparse.csr_array, rng: Seed) -> np.ndarray:
    """Place cells by the principal components of their on/off states."""
    n_cells = on.shape[0]
    sample = on
    if n_cells > _FITTED_CELLS:
        sample = on[np.sort(np.random.default_rng(rng).choice(n_cells, _FITTED_CELLS, replace=False))]
    genes = most_variable(sample, _FITTED_GENES)
    return principal_components(sample[:, genes], _N_COMPONENTS).project(on[:, genes])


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
