"""Choose a root among the most potent cells."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

_FEWEST_CANDIDATES = 5  # Enough to outvote one doublet.
_TYPICAL_DEPTH = 1.5  # Times the group's median, or that many times less. A doublet has about twice.
_RESAMPLES = 50
_RESAMPLED = 1 - np.exp(-1)  # The share of the cells that a bootstrap sample holds.


class Root(NamedTuple):
    """A root, among the cells that it was chosen from."""

    cell: int
    group: np.ndarray  # The candidates that are connected with it.
    n_candidates: int


def candidate_count(n_cells: int, fraction: float) -> int:
    """Return how many of the cells count as the most potent."""
    return max(int(np.ceil(fraction * n_cells)), min(_FEWEST_CANDIDATES, n_cells // 4), 1)


def most_potent(scores: np.ndarray, count: int) -> np.ndarray:
    """Return the top `count` of the cells that have a score, with all that tie with the last of them."""
    ranked = np.sort(scores[~np.isnan(scores)])[::-1]
    return np.flatnonzero(scores >= ranked[:count][-1])


def central_root(graph: sparse.csr_array, scores: np.ndarray, depths: np.ndarray, count: int) -> Root:
    """Find the largest connected group of the most potent cells, and the best connected in its more potent half.

    Cells of a depth that is typical of the group come first. The score breaks ties, between groups and between cells.
    """
    candidates = most_potent(scores, count)
    among = graph[candidates][:, candidates].astype(np.float64)
    among.eliminate_zeros()
    _, labels = connected_components(among, directed=False)
    largest = np.lexsort((-np.bincount(labels, scores[candidates]), -np.bincount(labels)))[0]
    members = np.flatnonzero(labels == largest)
    strength = (among.sum(axis=0) + among.sum(axis=1))[members]
    group = candidates[members]
    is_atypical = np.abs(np.log(depths[group] / np.median(depths[group]))) > np.log(_TYPICAL_DEPTH)
    is_lower = scores[group] < np.median(scores[group])
    best = np.lexsort((-scores[group], -strength, is_lower, is_atypical))[0]
    return Root(int(group[best]), group, len(candidates))


def support(
    graph: sparse.csr_array, scores: np.ndarray, depths: np.ndarray, count: int, root: Root, rng: np.random.Generator
) -> float:
    """Return the share of bootstrap samples of the cells whose own root lies in this root's group."""
    pool = most_potent(scores, 2 * count)
    pool = pool[np.argsort(scores[pool], kind="stable")]  # So that the samples do not depend on the order of rows.
    among = graph[pool][:, pool]
    cells = []
    for _ in range(_RESAMPLES):
        is_drawn = rng.random(len(pool)) < _RESAMPLED
        if is_drawn.any():
            drawn_scores = np.where(is_drawn, scores[pool], np.nan)
            cells.append(pool[central_root(among, drawn_scores, depths[pool], round(_RESAMPLED * count)).cell])
    return float(np.isin(cells, root.group).sum() / _RESAMPLES)


def autocorrelation(graph: sparse.csr_array, scores: np.ndarray) -> float:
    """Return Moran's I: 1 if neighbours have the same score, and about 0 if it is noise or constant."""
    centred = np.nan_to_num(scores - np.nanmean(scores))
    variance = np.nanvar(scores)
    return float(centred @ (graph @ centred) / (graph.sum() * variance)) if variance > 0 else 0
