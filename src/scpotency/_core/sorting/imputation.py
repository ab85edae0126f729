"""Fill false zeros from the nearest cells."""

import numpy as np
from scipy import sparse

from ..._utils.seeds import Seed
from ..geometry.components import most_variable, principal_components
from ..geometry.nearest import neighbor_distances
from ..jit import inner_kernel, kernel

_N_COMPONENTS = 20
_FITTED_CELLS = _FITTED_GENES = 2000  # More take longer, and fill no better.
_CANDIDATES = 4000  # Neighbours are sought among so many cells around each, which keeps the time linear.
_CELLS_AT_ONCE = 1000


def state_components(on: sparse.csr_array, genes: np.ndarray, rng: Seed) -> np.ndarray:
    """Place cells by the principal components of the on/off states of some genes."""
    n_cells = on.shape[0]
    sample = on
    if n_cells > _FITTED_CELLS:
        sample = on[np.sort(np.random.default_rng(rng).choice(n_cells, _FITTED_CELLS, replace=False))]
    genes = genes[most_variable(sample[:, genes], _FITTED_GENES)]
    components = principal_components(sample[:, genes], _N_COMPONENTS)
    blocks = (on[first : first + _CELLS_AT_ONCE] for first in range(0, n_cells, _CELLS_AT_ONCE))
    return np.vstack([components.project(block[:, genes]) for block in blocks])


def fill_values(
    values: sparse.csc_array, on: np.ndarray, gaps: sparse.csc_array, points: np.ndarray, count: int, n_jobs: int | None
) -> np.ndarray:
    """Return a value for each entry of `gaps`: the mean over the cell's `count` neighbours that are donors of the gene.

    A donor has a value, is set in the bits `on`, and is no gap. The mean of all the gene's donors counts as one more
    neighbour. A gene without donors gives NaN.
    """
    graph = neighbor_distances(points, count, n_candidates=_CANDIDATES, n_jobs=n_jobs)
    neighbors = graph.indices.reshape(len(points), count)
    return _fill(values.indptr, values.indices, values.data, on, gaps.indptr, gaps.indices, neighbors)


@kernel
def _fill(
    indptr: np.ndarray,
    cells: np.ndarray,
    values: np.ndarray,
    on: np.ndarray,
    gap_indptr: np.ndarray,
    gaps: np.ndarray,
    neighbors: np.ndarray,
) -> np.ndarray:
    filled, column = np.empty(len(gaps)), np.zeros(len(neighbors))
    for gene in range(len(indptr) - 1):
        entries, own_gaps = range(indptr[gene], indptr[gene + 1]), range(gap_indptr[gene], gap_indptr[gene + 1])
        for entry in entries:
            cell = cells[entry]
            column[cell] = values[entry] * (on[gene, cell >> 6] >> np.uint64(cell & 63) & np.uint64(1))
        for gap in own_gaps:
            column[gaps[gap]] = 0
        total, count = _sum_and_count(column, cells[indptr[gene] : indptr[gene + 1]])
        mean = total / count
        for gap in own_gaps:
            total, count = _sum_and_count(column, neighbors[gaps[gap]])
            filled[gap] = (total + mean) / (count + 1)
        for entry in entries:
            column[cells[entry]] = 0
    return filled


@inner_kernel
def _sum_and_count(column: np.ndarray, cells: np.ndarray) -> tuple[float, int]:
    total, count = 0.0, 0
    for cell in cells:
        total += column[np.uint32(cell)]
        count += column[np.uint32(cell)] > 0
    return total, count
