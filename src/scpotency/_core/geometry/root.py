"""Choose a root among the most potent cells."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

_FEWEST_CANDIDATES = 5  # Enough to outvote one doublet.


def most_potent(scores: np.ndarray, fraction: float) -> np.ndarray:
    """Return the top `fraction` of cells that have a score, with all that tie with the last of them."""
    ranked = np.sort(scores[~np.isnan(scores)])[::-1]
    count = max(int(np.ceil(fraction * len(ranked))), min(_FEWEST_CANDIDATES, len(ranked) // 4), 1)
    return np.flatnonzero(scores >= ranked[count - 1])


def central_cell(graph: sparse.csr_array, scores: np.ndarray, candidates: np.ndarray) -> tuple[int, np.ndarray]:
    """Return the best connected cell of the candidates' largest connected group, and that group.

    The score breaks ties, between groups and between cells.
    """
    among = graph[candidates][:, candidates].astype(np.float64)
    among.eliminate_zeros()
    _, labels = connected_components(among, directed=False)
    largest = np.lexsort((-np.bincount(labels, scores[candidates]), -np.bincount(labels)))[0]
    members = np.flatnonzero(labels == largest)
    strength = (among + among.T).sum(axis=1)[members]
    group = candidates[members]
    return int(group[np.lexsort((-scores[group], -strength))[0]]), group
