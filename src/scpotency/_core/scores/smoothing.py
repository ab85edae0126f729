"""Let a cell borrow potency from similar cells, as far as its own noise warrants."""

from dataclasses import replace

import numpy as np
from scipy import sparse, special

from ..blocks.block import Block
from ..blocks.logged import log_columns
from ..blocks.rows import normalise
from ..geometry.nearest import neighbor_distances
from ..jit import lean_kernel
from .potency import Scores

# At the usual 10,000, the logarithm makes so much of a first count that shallow cells find each other.
_TARGET_SUM = 1000.0
_CANDIDATES = 4000  # Cells searched for each cell's neighbours. Similar cells serve as well as the very nearest.
_BULK_GENES = 11_000  # A row that detects as many has lost none to dropout.
_MAX_MOVE = 3  # Standard deviations. Noise explains no larger difference from a cell's neighbours.


def smooth(graph: sparse.csr_array, scores: Scores, n_steps: int) -> np.ndarray:
    """Return the potency of scored cells, each moved towards the cells within `n_steps` of it.

    A neighbourhood that varies more than noise would make it, as around a rare progenitor, lends little.
    """
    logits = scores.logits
    noise = _noise_variances(scores)
    own = graph.max(axis=1).toarray().reshape(-1, 1)  # A cell counts as much as its closest neighbour.
    own[own == 0] = 1
    moments = np.column_stack([np.ones_like(logits), logits, logits**2, noise])
    for _ in range(n_steps):
        moments = own * moments + graph @ moments.astype(np.float32)  # float64 would make SciPy copy the graph.
        moments /= moments[:, :1]
    _, means, mean_squares, mean_noise = moments.T
    true_variances = np.maximum(mean_squares - means**2 - mean_noise, 0)
    borrowed = noise / np.maximum(noise + true_variances, np.finfo(float).tiny)
    limits = _MAX_MOVE * np.sqrt(noise)
    return special.expit(logits + np.clip(borrowed * (means - logits), -limits, limits))


def log_shares(new_index: np.ndarray, block: Block) -> sparse.csr_array:
    """Return the values by which cells are compared, for the renumbered genes."""
    shares, _ = normalise(block.indptr, block.data, 0.0, _TARGET_SUM)
    return log_columns(new_index, new_index.max() + 1, replace(block, data=shares))


def tapered_graph(points: np.ndarray, count: int, *, n_jobs: int | None) -> sparse.csr_array:
    """Link each point to its nearest, by weights that fall to 0 at the first point left out.

    A group smaller than `count` then leans on its own members, and rounding that swaps two neighbours changes nothing.
    """
    n_searched = min(count + 1, len(points) - 1)
    graph = sparse.csr_array(neighbor_distances(points, n_searched, n_candidates=_CANDIDATES, n_jobs=n_jobs))
    # The biweight (1 - d²)², made in place.
    weights = graph.data.reshape(len(points), -1)
    weights /= weights.max(axis=1, keepdims=True)
    weights **= 2
    np.subtract(1, weights, out=weights)
    weights **= 2
    return graph


def _noise_variances(scores: Scores) -> np.ndarray:
    """Add bursts and amplification to counting: a single cell is about as noisy as with one molecule a gene."""
    dropout = 1 - scores.genes / _BULK_GENES
    return scores.variances * np.maximum(dropout * scores.molecules / scores.genes, 1)


def content_keys(indptr: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Hash each row's set of genes, to sample and sort cells by something other than their position."""
    keys = np.zeros(len(indptr) - 1, np.uint32)
    _hash_rows(indptr, indices, keys)
    return keys


@lean_kernel
def _hash_rows(indptr: np.ndarray, indices: np.ndarray, keys: np.ndarray) -> None:
    for row in range(len(keys)):
        genes = indices[indptr[row] : indptr[row + 1]]
        key = np.uint32(0)
        for i in range(len(genes)):
            mixed = np.uint32(np.uint32(genes[i] + 1) * np.uint32(0x9E3779B1))
            mixed = np.uint32((mixed ^ (mixed >> np.uint32(15))) * np.uint32(0x85EBCA6B))
            key = np.uint32(key + (mixed ^ (mixed >> np.uint32(13))))
        keys[row] = key
