"""Multiply a 0/1 adjacency matrix with a tile of cells, in few additions.

The proteins of a complex have nearly the same neighbours. So a row's sum is written as the sum of a similar
row, its parent, plus and minus the neighbours in which the two differ.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..jit import inner_kernel, lean_kernel
from ..simd.floats import load, splat, store

_UNROLL = 4
_PROBES = 16
_CANDIDATES = 4
_LEAST_SAVING = 4


class Plan(NamedTuple):
    """How to add up each row. Nodes are numbered in the order of evaluation; these numbers are called slots.

    A tile has a row for each slot, then a row of zeros, a row to discard into, and a row for each parent's sum.
    """

    terms: np.ndarray  # Rows of the tile: for each slot, those to add and then those to subtract.
    bounds: np.ndarray  # Slot i adds terms[bounds[2i]:bounds[2i+1]] and subtracts terms[bounds[2i+1]:bounds[2i+2]].
    kept_in: np.ndarray  # The row of the tile that takes each slot's sum.
    node_of_slot: np.ndarray
    tile_rows: int


def plan_product(adjacency: sparse.csr_array) -> Plan:
    """Plan the product with a symmetric 0/1 matrix."""
    n = adjacency.shape[0]
    parent, depth = _choose_parents(adjacency)
    has_parent = parent >= 0
    added, subtracted = _differences(adjacency, parent)
    lengths = np.column_stack([np.diff(added.indptr) + has_parent, np.diff(subtracted.indptr)])
    lengths = -(-lengths // _UNROLL) * _UNROLL
    # Rows of equal length run together, so that the processor can predict where each loop ends.
    node_of_slot = np.lexsort((lengths[:, 0], lengths[:, 1], depth))
    parents = np.unique(parent[has_parent])
    kept_in = np.full(n, n + 1)
    kept_in[parents] = n + 2 + np.arange(len(parents))
    bounds = np.concatenate([[0], np.cumsum(lengths[node_of_slot])]).astype(np.uint32)
    slot_of_node = np.argsort(node_of_slot)
    terms = np.full(bounds[-1], n)  # Padding points at the row of zeros.
    starts = bounds[:-1].reshape(n, 2)[slot_of_node].T
    for part, start in zip((added, subtracted), starts, strict=True):
        places = np.arange(part.nnz) + np.repeat(start - part.indptr[:-1], np.diff(part.indptr))
        terms[places] = slot_of_node[part.indices]
    after_added = starts[0] + np.diff(added.indptr)
    terms[after_added[has_parent]] = kept_in[parent[has_parent]]
    tile_rows = n + 2 + len(parents)
    index_type = np.uint16 if tile_rows <= 2**16 else np.uint32
    return Plan(terms.astype(index_type), bounds, kept_in[node_of_slot].astype(np.uint32), node_of_slot, tile_rows)


def _differences(adjacency: sparse.csr_array, parent: np.ndarray) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Return the neighbours that each node has and its parent lacks, and the reverse."""
    own = adjacency.astype(bool)
    padded = sparse.vstack([own, sparse.csr_array((1, own.shape[1]), dtype=bool)], format="csr")
    theirs = padded[parent]  # -1 takes the empty row.
    return own > theirs, theirs > own


def _choose_parents(adjacency: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Give each node the earlier node that saves most additions, or -1; and count its ancestors."""
    n = adjacency.shape[0]
    indptr, indices = adjacency.indptr.astype(np.int64), adjacency.indices.astype(np.int32)
    by_degree = np.argsort(np.diff(indptr), kind="stable")
    parent, depth = np.full(n, -1), np.zeros(n, np.int64)
    # Each node's neighbours that have had their turn, in the layout of `indices`.
    earlier, earlier_end = np.empty_like(indices), indptr[:-1].copy()
    votes, voted = np.zeros(n, np.int64), np.empty(n + 1, np.int32)
    neighbour_of = np.full(n, -1, np.int32)
    _vote(indptr, indices, by_degree, earlier, earlier_end, votes, voted, neighbour_of, parent, depth)
    return parent, depth


@lean_kernel
def _vote(
    indptr: np.ndarray,
    indices: np.ndarray,
    by_degree: np.ndarray,
    earlier: np.ndarray,
    earlier_end: np.ndarray,
    votes: np.ndarray,
    voted: np.ndarray,
    neighbour_of: np.ndarray,
    parent: np.ndarray,
    depth: np.ndarray,
) -> None:
    """Fill `parent` and `depth`. A node's candidates are those that share most of a few probed neighbours."""
    for node in by_degree:
        row = indices[indptr[node] : indptr[node + 1]]
        probes = min(_PROBES, len(row)) if len(row) > _LEAST_SAVING + 1 else 0
        n_voted = 0
        for probe in range(probes):
            neighbour = row[probe * len(row) // probes]
            for other in earlier[indptr[neighbour] : earlier_end[neighbour]]:
                voted[n_voted] = other
                n_voted += votes[other] == 0
                votes[other] += 1
        for neighbour in row:
            neighbour_of[neighbour] = node
            earlier[earlier_end[neighbour]] = node
            earlier_end[neighbour] += 1
        best_saving = _LEAST_SAVING
        for _ in range(_CANDIDATES):
            candidate, promise = -1, 0
            for other in voted[:n_voted]:
                estimate = 2 * votes[other] * len(row) - probes * (indptr[other + 1] - indptr[other])
                if estimate > promise:
                    candidate, promise = other, estimate
            if candidate < 0:
                break
            votes[candidate] = 0
            theirs = indices[indptr[candidate] : indptr[candidate + 1]]
            common = 0
            for neighbour in theirs:
                common += neighbour_of[neighbour] == node
            if 2 * common - len(theirs) > best_saving:
                best_saving = 2 * common - len(theirs)
                parent[node], depth[node] = candidate, depth[candidate] + 1
        for other in voted[:n_voted]:
            votes[other] = 0


@inner_kernel
def _sum_terms(tile: np.ndarray, terms: np.ndarray, start: np.uint32, stop: np.uint32) -> Any:
    total = splat(0)
    at = np.uint64(start)
    while at < stop:
        first = load(tile, terms[at]) + load(tile, terms[at + np.uint64(1)])
        second = load(tile, terms[at + np.uint64(2)]) + load(tile, terms[at + np.uint64(3)])
        total = total + (first + second)
        at += np.uint64(_UNROLL)
    return total


@inner_kernel
def neighbour_sum(tile: np.ndarray, terms: np.ndarray, bounds: np.ndarray, kept_in: np.ndarray, slot: int) -> Any:
    """Return the lanes of one row of the product. Call it for every slot in turn: later rows build on earlier."""
    start, middle, stop = bounds[np.uint64(2 * slot)], bounds[np.uint64(2 * slot + 1)], bounds[np.uint64(2 * slot + 2)]
    total = _sum_terms(tile, terms, start, middle) - _sum_terms(tile, terms, middle, stop)
    store(tile, kept_in[np.uint64(slot)], total)
    return total
