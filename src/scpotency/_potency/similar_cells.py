"""Smooth potency over the user's graph, or over one built from the model's genes."""

from functools import partial

import numpy as np
from scipy import sparse

from .._core.blocks.block import Block
from .._core.geometry.components import Components, most_variable, principal_components
from .._core.scores.potency import Scores
from .._core.scores.smoothing import log_shares, smooth, tapered_graph
from .on_model import OnModel

_FEWEST_CELLS = 20  # With fewer, a neighbourhood is too small to tell noise from differences.
_N_NEIGHBORS = 30
_FITTED_CELLS = 3000
_FITTED_GENES = 2000
_N_COMPONENTS = 30


def smoothed_potency(
    data: OnModel,
    scores: Scores,
    keys: np.ndarray,
    graph: sparse.csr_array | None,
    n_neighbors: int | None,
    n_steps: int,
) -> np.ndarray:
    """Return every cell's smoothed potency. Cells without a score neither borrow nor lend."""
    potency = scores.potency
    cells = np.flatnonzero(~np.isnan(potency))
    if n_steps == 0 or len(cells) < _FEWEST_CELLS:
        return potency
    if graph is None:
        # In the order of their content, neither the fitted sample nor the search depends on the order of rows.
        cells = cells[np.lexsort((potency[cells], keys[cells]))]
        is_copy = np.diff(potency[cells], prepend=-1) == 0
        points = _components(data, cells[~is_copy][:_FITTED_CELLS])[cells]
        graph = tapered_graph(points, n_neighbors or min(_N_NEIGHBORS, len(cells) // 4), n_jobs=data.n_jobs)
    elif len(cells) < len(potency):
        graph = graph[cells][:, cells]
    potency[cells] = smooth(graph, scores.of(cells), n_steps)
    return potency


def _components(data: OnModel, fitted: np.ndarray) -> np.ndarray:
    """Place all cells in the principal components of the `fitted` ones."""
    is_fitted = np.zeros(data.expression.n_cells, dtype=bool)
    is_fitted[fitted] = True
    every_gene = np.arange(data.genes.n_nodes, dtype=np.int32)
    parts = data.map(partial(log_shares, every_gene), "Sampling cells", only=is_fitted)
    sample = sparse.vstack(list(parts), format="csr")
    sample = sample[np.searchsorted(np.flatnonzero(is_fitted), fitted)]
    genes = most_variable(sample, _FITTED_GENES)
    components = principal_components(sample[:, genes].sorted_indices(), _N_COMPONENTS)
    new_index = np.full(sample.shape[1], -1, dtype=np.int32)
    new_index[genes] = np.arange(len(genes))
    return np.vstack(list(data.map(partial(_project, components, new_index), "Placing cells")))


def _project(components: Components, new_index: np.ndarray, block: Block) -> np.ndarray:
    return components.project(log_shares(new_index, block))
