"""Multiply a 0/1 adjacency matrix with a tile of cells, in few additions.

The proteins of a complex have nearly the same neighbours. So a row's sum is written as the sum of a similar
row, its parent, plus and minus the neighbours in which the two differ.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..jit import kernel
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
    indptr, indices = adjacency.indptr.astype(np.int64), adjacency.indices.astype(np.int32)
    degree = np.diff(indptr)
    parent, depth, overlap = _choose_parents(indptr, indices, np.argsort(degree, kind="stable"))
    has_parent = parent >= 0
    lengths = np.stack([degree - overlap + has_parent, np.where(has_parent, degree[parent] - overlap, 0)], axis=1)
    lengths = -(-lengths // _UNROLL) * _UNROLL
    # Rows of equal length run together, so that the processor can predict where each loop ends.
    node_of_slot = np.lexsort((lengths[:, 0], lengths[:, 1], depth))
    parents = np.unique(parent[has_parent])
    kept_in = np.full(n, n + 1)
    kept_in[parents] = n + 2 + np.arange(len(parents))
    bounds = np.concatenate([[0], np.cumsum(lengths[node_of_slot])]).astype(np.uint32)
    terms = _list_terms(indptr, indices, parent, node_of_slot, np.argsort(node_of_slot), kept_in, bounds)
    tile_rows = n + 2 + len(parents)
    index_type = np.uint16 if tile_rows <= 2**16 else np.uint32
    return Plan(terms.astype(index_type), bounds, kept_in[node_of_slot].astype(np.uint32), node_of_slot, tile_rows)


@kernel
def _choose_parents(indptr: np.ndarray, indices: np.ndarray, by_degree: np.ndarray) -> tuple:
    """Give each node the earlier node that saves most additions. Candidates share a few probed neighbours."""
    n = len(by_degree)
    parent, depth, overlap = np.full(n, -1), np.zeros(n, np.int64), np.zeros(n, np.int64)
    # Each node's neighbours that have had their turn, in the layout of `indices`.
    earlier, earlier_end = np.empty_like(indices), indptr[:-1].copy()
    votes, voted = np.zeros(n, np.int64), np.empty(n + 1, np.int32)
    neighbour_of = np.full(n, -1, np.int32)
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
                parent[node], depth[node], overlap[node] = candidate, depth[candidate] + 1, common
        for other in voted[:n_voted]:
            votes[other] = 0
    return parent, depth, overlap


@kernel
def _list_terms(
    indptr: np.ndarray,
    indices: np.ndarray,
    parent: np.ndarray,
    node_of_slot: np.ndarray,
    slot_of_node: np.ndarray,
    kept_in: np.ndarray,
    bounds: np.ndarray,
) -> np.ndarray:
    n = len(parent)
    terms = np.full(bounds[-1], n, np.int32)  # Padding points at the row of zeros.
    weight = np.zeros(n, np.int8)
    for slot, node in enumerate(node_of_slot):
        added, subtracted = np.int64(bounds[2 * slot]), np.int64(bounds[2 * slot + 1])
        own = indices[indptr[node] : indptr[node + 1]]
        theirs = own[:0] if parent[node] < 0 else indices[indptr[parent[node]] : indptr[parent[node] + 1]]
        for neighbour in own:
            weight[neighbour] = 1
        for neighbour in theirs:
            if weight[neighbour] == 0:
                terms[subtracted] = slot_of_node[neighbour]
                subtracted += 1
            weight[neighbour] = 0
        for neighbour in own:
            if weight[neighbour]:
                terms[added] = slot_of_node[neighbour]
                added += 1
            weight[neighbour] = 0
        if parent[node] >= 0:
            terms[added] = kept_in[parent[node]]
    return terms


@kernel(inline="always")
def _sum_terms(tile: np.ndarray, terms: np.ndarray, start: np.uint32, stop: np.uint32) -> Any:
    total = splat(0)
    at = np.uint64(start)
    while at < stop:
        first = load(tile, terms[at]) + load(tile, terms[at + np.uint64(1)])
        second = load(tile, terms[at + np.uint64(2)]) + load(tile, terms[at + np.uint64(3)])
        total = total + (first + second)
        at += np.uint64(_UNROLL)
    return total


@kernel(inline="always")
def neighbour_sum(tile: np.ndarray, terms: np.ndarray, bounds: np.ndarray, kept_in: np.ndarray, slot: int) -> Any:
    """Return the lanes of one row of the product. Call it for every slot in turn: later rows build on earlier."""
    start, middle, stop = bounds[np.uint64(2 * slot)], bounds[np.uint64(2 * slot + 1)], bounds[np.uint64(2 * slot + 2)]
    total = _sum_terms(tile, terms, start, middle) - _sum_terms(tile, terms, middle, stop)
    store(tile, kept_in[np.uint64(slot)], total)
    return total
