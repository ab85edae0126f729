"""The neighbour graph: the user's, or ours under scanpy's keys."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from anndata import AnnData
from scipy import sparse

from .._core.geometry.links import connected_parts
from .._core.geometry.nearest import gaussian_connectivities, neighbor_distances
from .._results import first_stored
from .._utils import loaded, logger, warn
from .space import CellSpace

_N_NEIGHBORS = 30
_MOST_LOST = 0.1  # Of the neighbours. Dropping a few stray cells leaves a graph that still serves.
_SCANPY_KEYS = {"connectivities_key": "connectivities", "distances_key": "distances"}


def find_graph(adata: AnnData, neighbors_key: str | None) -> str | None:
    """Return the graph's name in `obsp`. Only the default graph may be absent."""
    key = neighbors_key or "neighbors"
    name = adata.uns.get(key, {}).get("connectivities_key", "connectivities" if key == "neighbors" else None)
    if name is not None and name in adata.obsp:
        return str(name)
    if key != "neighbors":
        raise KeyError(f"adata has no graph under neighbors_key={key!r}. Run sc.pp.neighbors, or leave it out.")
    return None


def weighted_graph(adata: AnnData, neighbors_key: str) -> sparse.csr_array:
    """Return a copy of a named graph, whose weights can be averaged over."""
    name = find_graph(adata, neighbors_key)
    if name is None:
        raise KeyError("adata has no graph of scanpy's. Run sc.pp.neighbors, or leave neighbors_key out.")
    return _stored_graph(adata, name).astype(np.float32)


def _stored_graph(adata: AnnData, name: str) -> sparse.csr_array:
    graph = sparse.csr_array(loaded(adata.obsp[name]))
    if not 0 <= graph.data.min(initial=0) <= graph.data.max(initial=0) < np.inf:
        raise ValueError(f"adata.obsp[{name!r}] has negative or missing weights. Run sc.pp.neighbors again.")
    return graph


def _has_our_graph(adata: AnnData) -> bool:
    """Tell whether we added the default graph. `sc.pp.neighbors` drops our mark; one set by hand does not fit it."""
    made = adata.uns.get("neighbors", {}).get("params", {})
    if made.get("added_by") != "scpotency" or "connectivities" not in adata.obsp:
        return False
    if made["n_cells"] != adata.n_obs:
        return True
    return made["n_links"] == np.count_nonzero(sparse.csr_array(loaded(adata.obsp["connectivities"])).data)


def neighbor_graph(space: CellSpace, neighbors_key: str | None, n_neighbors: int | None) -> sparse.csr_array:
    """Return the user's graph, or else ours, which is added if absent and renewed for other cells or options.

    In place of a user's graph that is left over from before subsetting, a new one is returned and not stored.
    """
    adata, key = space.adata, neighbors_key or "neighbors"
    name = find_graph(adata, neighbors_key)
    if name is None:
        return _add_graph(space, n_neighbors or _N_NEIGHBORS, add_distances="distances" not in adata.obsp)

    default = {"use_rep": first_stored(adata, "pca")}  # scanpy does not record its default.
    made = {**default, **loaded(adata.uns.get(key, {}).get("params", {}))}
    asked = {"use_rep": space.use_rep and space.key, "n_neighbors": n_neighbors}
    unmet = [option for option, value in asked.items() if value not in (None, made.get(option))]
    if key == "neighbors" and _has_our_graph(adata) and (unmet or made["n_cells"] != adata.n_obs):
        size = n_neighbors or int(made["n_neighbors"])
        return _add_graph(_as_made(space, made), size, add_distances=made["added_distances"])
    if lost := _lost_neighbors(adata, key):
        finding = f"The stored graph has lost {lost:.0%} of its neighbours to subsetting, so a new one is used."
        if "bbknn" in made:
            warn(f"{finding} Unlike BBKNN's, it is not corrected for batches. Run BBKNN again on these cells.")
        else:
            logger.info("%s", finding)
        size = _N_NEIGHBORS if made.get("is_guessed") else _neighborhood_size(made)
        return _new_graph(_as_made(space, made), n_neighbors or size)[0]
    if unmet:
        warn(
            f"Your neighbour graph is used unchanged, ignoring {' and '.join(unmet)}. "
            "Run sc.pp.neighbors again to change it."
        )
    graph = _stored_graph(adata, name)
    if key not in adata.uns:  # scanpy's tools look for the graph through this entry.
        guess = {"n_neighbors": max(2, graph.nnz // adata.n_obs // 2), "is_guessed": True, "n_cells": adata.n_obs}
        adata.uns[key] = {**_SCANPY_KEYS, "params": guess}
    return graph


def _neighborhood_size(made: Mapping[str, Any]) -> int:
    return int(np.ravel(made["n_neighbors"])[0])  # R writes a number as an array.


def _lost_neighbors(adata: AnnData, key: str) -> float:
    """Return the share of a stored graph's neighbours that subsetting has removed, or 0 if the graph still serves."""
    entry = loaded(adata.uns.get(key, {}))
    made = entry.get("params", {})
    # Each cell had that many distances, itself among them, and at least as many connections.
    names = [entry[field] for field in ("distances_key", "connectivities_key") if entry.get(field) in adata.obsp]
    if made.get("n_neighbors") is None or not names or made.get("n_cells") == adata.n_obs:
        return 0
    expected = min(_neighborhood_size(made), adata.n_obs) - 1
    kept = np.minimum(np.diff(sparse.csr_array(loaded(adata.obsp[names[0]])).indptr), expected)
    lost = 1 - kept.mean() / max(expected, 1)
    return float(lost) if lost > _MOST_LOST or not kept.all() else 0


def graph_parts(graph: sparse.csr_array, fewest_cells: int) -> list[np.ndarray]:
    """Return the cells of each connected part that is large enough, the largest first."""
    labels = connected_parts(graph)
    sizes = np.bincount(labels)
    parts = np.split(np.argsort(labels, kind="stable"), np.cumsum(sizes)[:-1])
    return sorted((cells for cells in parts if len(cells) >= fewest_cells), key=len, reverse=True)


def _as_made(space: CellSpace, made: Mapping[str, Any]) -> CellSpace:
    """Search where the earlier graph was searched, unless the user names another space."""
    is_repeatable = space.use_rep is None and made["use_rep"] in space.adata.obsm
    return replace(space, use_rep=made["use_rep"]) if is_repeatable else space


def _new_graph(space: CellSpace, n_neighbors: int) -> tuple[sparse.csr_array, sparse.csr_matrix]:
    """Return connectivities and distances."""
    # Neighbourhoods that span most of a small data set would blur its order.
    n_neighbors = min(n_neighbors, max(4, space.adata.n_obs // 4))
    distances = neighbor_distances(space.coordinates(), n_neighbors - 1, n_jobs=space.n_jobs)
    return sparse.csr_array(gaussian_connectivities(distances)), distances


def _add_graph(space: CellSpace, n_neighbors: int, *, add_distances: bool) -> sparse.csr_array:
    adata = space.adata
    graph, distances = _new_graph(space, n_neighbors)
    n_neighbors = int(distances.indptr[1]) + 1
    params = {
        "n_neighbors": n_neighbors,
        "method": "gauss",
        "metric": "euclidean",
        "use_rep": space.key,
        "added_by": "scpotency",
        "added_distances": bool(add_distances),
        "n_cells": adata.n_obs,
        "n_links": int(np.count_nonzero(graph.data)),
    }
    adata.obsp["connectivities"] = sparse.csr_matrix(graph)
    if add_distances:
        adata.obsp["distances"] = distances
    adata.uns["neighbors"] = {**_SCANPY_KEYS, "params": params}
    logger.info("Added a graph of %s neighbours in %r.", n_neighbors, space.key)
    return graph
