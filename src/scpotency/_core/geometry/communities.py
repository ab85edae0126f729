"""Communities of a graph: the consensus of many runs of Louvain's method (Blondel et al. 2008)."""

import numpy as np
from scipy import sparse

from ..._utils.threads import thread_map
from ..jit import lean_kernel
from .links import between_groups, membership, strongest_links

_FEWEST_RUNS, _MOST_RUNS = 6, 50
_VISITS = 1_000_000  # Cells times runs, which bounds the time on large graphs.
_MOST_ROUNDS = 20
_LEAST_GAIN = 1e-9  # Of a node's degree. A move must gain more than rounding could.
# Two groups that are mixed at random have a normalised cut of 1, and two that do not touch of 0.
_LARGEST_CUT = 0.6


def communities(graph: sparse.csr_array, resolution: float, rng: np.random.Generator, n_jobs: int | None) -> np.ndarray:
    """Return each node's community in a symmetric graph, from 0 up, or -1 for a node without links."""
    is_linked = graph.sum(axis=1) > 0
    labels = np.full(len(is_linked), -1)
    if not is_linked.any():
        return labels
    if not is_linked.all():
        graph = graph[is_linked][:, is_linked]
    near = strongest_links(graph)
    n_runs = np.clip(_VISITS // graph.shape[0], _FEWEST_RUNS, _MOST_RUNS)
    strides = rng.uniform(10, 100, n_runs)
    runs = thread_map(lambda stride: louvain(near, resolution, stride), strides, n_jobs=n_jobs, description="Clusters")
    labels[is_linked] = _without_weak_splits(graph, consensus(list(runs)), _LARGEST_CUT * max(1, resolution))
    return labels


def louvain(graph: sparse.csr_array, resolution: float, stride: float) -> np.ndarray:
    """Raise the modularity by moving single nodes, then whole communities, then single nodes again.

    Each `stride` shuffles the nodes in another way. It does so by their degrees, so their order plays no part.
    """
    degrees = graph.sum(axis=1, dtype=np.float64)
    order = np.argsort(stride * np.log(degrees) % 1, kind="stable")
    rows = graph[order]  # Read in sequence, they come from memory several times quicker.
    parts = rows.indptr, rows.indices, rows.data
    per_degree = resolution / degrees.sum()
    most_links = np.diff(graph.indptr).max()
    outside = np.empty(most_links, np.uint32), np.empty(most_links, graph.dtype)

    def moved(start: np.ndarray) -> np.ndarray:
        totals = np.bincount(start, degrees, len(start))
        links, is_due = np.zeros(len(start)), np.ones(len(start), dtype=bool)
        while is_due.any():
            _move_nodes(*parts, degrees, per_degree, order, start, totals, links, is_due, *outside)
        return _renumbered(start)

    labels = moved(np.arange(len(order), dtype=np.int32))
    if labels.max() + 1 == len(labels):
        return labels
    merged = louvain(between_groups(graph, labels), resolution, stride)
    return moved(merged[labels])


def consensus(runs: list[np.ndarray]) -> np.ndarray:
    """Return a partition that disagrees with the runs on few pairs of nodes: their median, by local search."""
    # Nodes that no run separates are moved as one.
    block = runs[0]
    for run in runs[1:]:
        block = _renumbered(block.astype(np.int64) * (run.max() + 1) + run)
    _, first, sizes = np.unique(block, return_index=True, return_counts=True)
    in_runs = sparse.hstack([membership(run[first]) for run in runs], format="csr", dtype=np.float64)

    def agreement(labels: np.ndarray) -> sparse.csr_array:
        """For each block and community, the nodes that the mean run puts with the block, less half of all."""
        members = membership(labels) * sizes[:, None]
        together = sparse.csr_array(in_runs @ (in_runs.T @ members)) / len(runs)
        together.data -= members.sum(axis=0)[together.indices] / 2
        together.data += len(block)  # Above the zeros that are not stored.
        return together

    starts = [run[first] for run in runs]
    labels = max(starts, key=lambda start: sizes @ agreement(start)[np.arange(len(start)), start])
    for _ in range(_MOST_ROUNDS):
        before, labels = labels, _renumbered(agreement(labels).argmax(axis=1))
        if np.array_equal(before, labels):
            break
    return labels[block]


def _without_weak_splits(graph: sparse.csr_array, labels: np.ndarray, largest_cut: float) -> np.ndarray:
    """Merge the two communities with the largest normalised cut while it is large: modularity splits even noise."""
    graph = between_groups(graph, labels)
    while True:
        pairs = sparse.triu(graph, 1, format="coo")
        inside = graph.diagonal()
        cuts = pairs.data / (pairs.data + inside[pairs.row]) + pairs.data / (pairs.data + inside[pairs.col])
        if cuts.max(initial=0) <= largest_cut:
            return labels
        merged = np.arange(len(inside))
        merged[pairs.col[cuts.argmax()]] = pairs.row[cuts.argmax()]
        merged = _renumbered(merged)
        graph, labels = between_groups(graph, merged), merged[labels]


def _renumbered(labels: np.ndarray) -> np.ndarray:
    return np.unique(labels, return_inverse=True)[1].astype(np.int32)


@lean_kernel
def _move_nodes(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    degrees: np.ndarray,
    per_degree: float,
    order: np.ndarray,
    labels: np.ndarray,
    totals: np.ndarray,
    links: np.ndarray,
    is_due: np.ndarray,
    outside_labels: np.ndarray,
    outside_weights: np.ndarray,
) -> None:
    """Move each due node to the neighbouring community that gains most. The neighbours that it left become due."""
    for row in range(len(order)):
        node = np.uint32(order[row])
        if not is_due[node]:
            continue
        own = best = np.uint32(labels[node])
        start, stop = np.uint64(indptr[row]), np.uint64(indptr[row + 1])
        inside, n_outside = 0.0, np.uint64(0)
        for link in range(start, stop):  # Most links stay inside. Only the others are listed, without a branch.
            other = np.uint32(indices[link])
            label = np.uint32(labels[other])
            inside += weights[link] * ((label == own) & (other != node))
            outside_labels[n_outside], outside_weights[n_outside] = label, weights[link]
            n_outside += np.uint64(label != own)
        for i in range(n_outside):
            links[outside_labels[i]] += outside_weights[i]
        totals[own] -= degrees[node]
        expected = per_degree * degrees[node]
        best_gain = inside - expected * totals[own] + _LEAST_GAIN * degrees[node]
        for i in range(n_outside):
            label = outside_labels[i]
            gain = links[label] - expected * totals[label]
            links[label] = 0  # From here on its gain is lower, so it is chosen at its first neighbour or never.
            if gain > best_gain:
                best, best_gain = label, gain
        totals[best] += degrees[node]
        if best != own:
            for link in range(start, stop):
                other = np.uint32(indices[link])
                is_due[other] |= labels[other] != best
        labels[node] = best
        is_due[node] = False
