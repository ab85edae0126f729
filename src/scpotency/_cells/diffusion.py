"""The diffusion map, the user's or ours, and the branches in it."""

import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import scanpy as sc
from anndata import AnnData
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .._core.geometry.diffusion import STATIONARY, diffusion_map, pseudotime_space
from .._core.geometry.nearest import spread_labels
from .._matrix import sample_cells
from .._results import first_stored
from .._utils import Seed, loaded, warn
from .embedding import diffusion_eigenvalues

_STORED_COMPONENTS = 15
_OUR_MARK = "potency_diffmap"
_BRANCHING_CELLS = 5000  # scanpy's search for a branching takes time in the square of the cells.


def diffusion_space(
    adata: AnnData, graph: sparse.csr_array, neighbors_key: str | None, root: int, n_dcs: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the cells that the root reaches, and their coordinates in which pseudotime is a distance.

    A map is added if there is none, and one that we added is renewed, as its graph may have changed.
    """
    is_default_graph = neighbors_key in (None, "neighbors")
    key = first_stored(adata, "diffmap") or "X_diffmap"
    is_new = key not in adata.obsm or (is_default_graph and key == "X_diffmap" and _has_our_map(adata))
    if is_new:
        vectors, eigenvalues = diffusion_map(graph, max(n_dcs, _STORED_COMPONENTS))
        adata.obsm["X_diffmap"], adata.uns["diffmap_evals"] = vectors, eigenvalues
        adata.uns[_OUR_MARK] = {"params": {"neighbors_key": neighbors_key or "neighbors"}, "eigenvalues": eigenvalues}
    vectors, eigenvalues = np.asarray(adata.obsm[key]), diffusion_eigenvalues(adata, key)
    is_complete = len(eigenvalues) >= min(n_dcs, adata.n_obs - 1) and (eigenvalues > STATIONARY).sum() == 1

    _, parts = connected_components(graph, directed=False)
    reached = np.flatnonzero(parts == parts[root])
    if len(reached) < adata.n_obs:
        warn(
            f"The neighbour graph does not connect {adata.n_obs - len(reached):,} of {adata.n_obs:,} cells to the "
            "root, so their pseudotime is NaN. They may be another lineage; a graph with more neighbours may join them."
        )
        # In the whole graph's map, each further part uses up a component.
        vectors, eigenvalues = diffusion_map(graph[reached][:, reached], n_dcs)
    elif not is_new and not (is_default_graph and is_complete):  # scanpy does not record which graph a map is of.
        vectors, eigenvalues = diffusion_map(graph, n_dcs)
    return reached, pseudotime_space(vectors[:, :n_dcs], eigenvalues[:n_dcs])


def _has_our_map(adata: AnnData) -> bool:
    """Tell by the eigenvalues, which a map that the user made since would have replaced."""
    mark = loaded(adata.uns.get(_OUR_MARK))
    return mark is not None and np.array_equal(mark["eigenvalues"], loaded(adata.uns.get("diffmap_evals", ())))


def pseudotime(n_cells: int, reached: np.ndarray, space: np.ndarray, root: int) -> np.ndarray:
    """Return each cell's distance from the root, scaled to at most 1; NaN where the root does not reach."""
    distances = np.linalg.norm(space - space[np.searchsorted(reached, root)], axis=1)
    times = np.full(n_cells, np.nan, dtype=np.float32)
    times[reached] = distances / (distances.max() or 1)
    return times


def ordered_branches(
    times: np.ndarray, space: np.ndarray, root: int, n_branchings: int, rng: Seed, n_jobs: int | None
) -> pd.Categorical:
    """Return each cell's branch, numbered by mean pseudotime."""
    reached = np.flatnonzero(~np.isnan(times))
    branches = _find_branches(space, int(np.searchsorted(reached, root)), n_branchings, rng, n_jobs)
    order = np.argsort(np.bincount(branches, times[reached]) / np.bincount(branches))
    codes = np.full(len(times), -1)
    codes[reached] = np.argsort(order)[branches]
    return pd.Categorical.from_codes(codes, pd.RangeIndex(len(order)).astype(str))


def _find_branches(space: np.ndarray, root: int, n_branchings: int, rng: Seed, n_jobs: int | None) -> np.ndarray:
    """Return each cell's branch, as scanpy splits a sample of them."""
    cells = np.union1d(sample_cells(len(space), _BRANCHING_CELLS, rng), [root])
    # Given a map, scanpy needs the graph only to see that it is connected; eigenvalues of a half weigh it by 1.
    scratch = AnnData(shape=(len(cells), 0), obsm={"X_diffmap": space[cells]})
    scratch.obsp["connectivities"] = sparse.eye(len(cells), k=1, format="csr")
    scratch.uns["neighbors"] = {"params": {"n_neighbors": 2}}
    scratch.uns.update(diffmap_evals=np.full(space.shape[1], 0.5), iroot=int(np.searchsorted(cells, root)))
    # scanpy fails on a branch that comes out empty, and divides by zero on one of a few cells.
    with suppress(ValueError, IndexError), warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        sc.tl.dpt(scratch, n_dcs=space.shape[1], n_branchings=n_branchings)
    if "dpt_groups" not in scratch.obs:
        warn(f"The cells cannot be split at {n_branchings} branchings, so they are one group.")
        return np.zeros(len(space), dtype=int)
    branches, _ = pd.factorize(scratch.obs["dpt_groups"])
    return spread_labels(branches, space, cells, n_jobs=n_jobs)
