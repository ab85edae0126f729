"""Average a score over similar cells, and find how far batches differ where their cells are alike."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from ..blocks.block import Block
from ..blocks.logged import log2_plus, log_columns
from .components import Components, most_variable, principal_components
from .nearest import neighbor_distances

FITTED_CELLS = 3000
_GENES = 2000
_COMPONENTS = 30
_OFFSET_PENALTY = 0.1  # A batch moves half way when about this share of its neighbours lie in other batches.


def log_rows(wanted: np.ndarray, block: Block) -> sparse.csr_array:
    """Return log2(v + 1) of the block's share of the `wanted` cells."""
    shape = block.n_rows, block.n_columns
    rows = sparse.csr_array((block.data, block.indices, block.indptr.astype(np.int32)), shape)[wanted[block.rows]]
    rows.data = log2_plus(rows.data, 1.0)
    return rows


def fit_projection(logs: sparse.csr_array) -> Callable[[Block], np.ndarray]:
    """Return a function that places a block of cells in the components of the sample's most variable genes."""
    genes = most_variable(logs, _GENES)
    gene_of_column = np.full(logs.shape[1], -1, np.int32)
    gene_of_column[genes] = np.arange(len(genes))
    return partial(_project, principal_components(logs[:, genes], _COMPONENTS), gene_of_column)


def _project(components: Components, gene_of_column: np.ndarray, block: Block) -> np.ndarray:
    every_cell = np.broadcast_to(True, block.rows.stop)
    return components.project(log_columns(gene_of_column, len(components.loadings), every_cell, block))


def tapered_graph(points: np.ndarray, count: int, *, n_jobs: int | None) -> sparse.csr_array:
    """Link each point to its nearest, by weights that fall to 0 at the first point left out.

    A group smaller than `count` then leans on its own members, and rounding that swaps two neighbours changes nothing.
    """
    graph = sparse.csr_array(neighbor_distances(points, min(count + 1, len(points) - 1), n_jobs=n_jobs))
    distances = graph.data.reshape(len(points), -1)
    distances /= distances.max(axis=1, keepdims=True)
    np.subtract(1, np.square(distances, out=distances), out=distances)
    distances **= 2  # Now the biweight (1 - d²)², made in place.
    return graph


def average(graph: sparse.csr_array, scores: np.ndarray, steps: int) -> np.ndarray:
    """Average over neighbours `steps` times. A cell counts as much as its closest neighbour."""
    own = graph.max(axis=1).toarray().ravel().astype(np.float64)
    own[own == 0] = 1
    totals = own + graph @ np.ones(len(scores), np.float32)
    for _ in range(steps):  # A float64 vector would make SciPy copy the graph.
        scores = (own * scores + graph @ scores.astype(np.float32)) / totals
    return scores


def batch_offsets(
    graph: sparse.csr_array, scores: np.ndarray, batches: np.ndarray, n_batches: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the shifts that best explain differences between mutual neighbours, and each batch's share of such links.

    Batches with no cells in common, such as distant time points, have no links and so keep their scores.
    """
    if (batches < 0).any():  # Cells in no batch say nothing about any.
        known = batches >= 0
        graph, scores, batches = graph[known][:, known], scores[known], batches[known]
    links = graph.minimum(graph.T).astype(np.float64)
    member = sparse.csr_array((np.ones(len(batches)), (np.arange(len(batches)), batches)), (len(batches), n_batches))
    between = member.T @ links @ member
    totals = between.sum(axis=1)
    excess = member.T @ (links.sum(axis=1) * scores - links @ scores)
    system = sparse.diags_array((1 + _OFFSET_PENALTY) * totals + 1e-6) - between
    return np.atleast_1d(spsolve(system.tocsc(), excess)), (totals - between.diagonal()) / np.maximum(totals, 1e-12)
