"""The diffusion map, the user's or ours, and the branches in it."""

import warnings
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
import scanpy as sc
from anndata import AnnData
from scipy import sparse

from .._core.geometry.diffusion import STATIONARY, diffusion_map, pseudotime_space
from .._core.geometry.links import connected_parts
from .._core.geometry.nearest import spread_labels
from .._matrix import sample_cells
from .._results import first_stored
from .._utils import Seed, loaded, warn
from .embedding import diffusion_eigenvalues

_STORED_COMPONENTS = 15
_OUR_MARK = "potency_diffmap"
_BRANCHING_CELLS = 5000  # scanpy's search for a branching takes time in the square of the cells.


class Lineage(NamedTuple):
    """The cells that a root reaches, and their coordinates in which pseudotime is a distance."""

    cells: np.ndarray
    space: np.ndarray
    root: int  # Among `cells`.

    def pseudotime(self) -> np.ndarray:
        """Return each of these cells' distance from the root, scaled to at most 1."""
        distances = np.linalg.norm(self.space - self.space[self.root], axis=1)
        return distances / (distances.max() or 1)


def diffusion_lineages(
    adata: AnnData, graph: sparse.csr_array, neighbors_key: str | None, roots: list[int], n_dcs: int
) -> list[Lineage]:
    """Return a lineage for each part of the graph that has a root; of several in one part, the first counts."""
    whole = _whole_map(adata, graph, neighbors_key, n_dcs)
    parts = connected_parts(graph)
    lineages = []
    for root in pd.Series(roots).groupby(parts[roots], sort=False).first():
        cells = np.flatnonzero(parts == parts[root])
        if whole is None or len(cells) < adata.n_obs:  # In the whole graph's map, each further part uses a component.
            vectors, eigenvalues = diffusion_map(graph[cells][:, cells], n_dcs)
        else:
            vectors, eigenvalues = whole
        space = pseudotime_space(vectors[:, :n_dcs], eigenvalues[:n_dcs])
        lineages.append(Lineage(cells, space, int(np.searchsorted(cells, root))))
    return lineages


def _whole_map(
    adata: AnnData, graph: sparse.csr_array, neighbors_key: str | None, n_dcs: int
) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the stored map's vectors and eigenvalues, unless they may not be this graph's.

    A map is added if there is none, and one that we added is renewed, as its graph may have changed.
    """
    is_default_graph = neighbors_key in (None, "neighbors")
    key = first_stored(adata, "diffmap") or "X_diffmap"
    if key not in adata.obsm or (is_default_graph and key == "X_diffmap" and _has_our_map(adata)):
        vectors, eigenvalues = diffusion_map(graph, max(n_dcs, _STORED_COMPONENTS))
        adata.obsm["X_diffmap"], adata.uns["diffmap_evals"] = vectors, eigenvalues
        adata.uns[_OUR_MARK] = {"params": {"neighbors_key": neighbors_key or "neighbors"}, "eigenvalues": eigenvalues}
        return vectors, eigenvalues
    vectors, eigenvalues = np.asarray(adata.obsm[key]), diffusion_eigenvalues(adata, key)
    is_complete = len(eigenvalues) >= min(n_dcs, adata.n_obs - 1) and (eigenvalues > STATIONARY).sum() == 1
    has_all_cells = np.isclose(np.linalg.norm(vectors[:, 0].astype(np.float64)), 1, atol=1e-4)  # Eigenvectors do.
    # scanpy does not record which graph a map is of.
    return (vectors, eigenvalues) if is_default_graph and is_complete and has_all_cells else None


def _has_our_map(adata: AnnData) -> bool:
    """Tell by the eigenvalues, which a map that the user made since would have replaced."""
    mark = loaded(adata.uns.get(_OUR_MARK))
    return mark is not None and np.array_equal(mark["eigenvalues"], loaded(adata.uns.get("diffmap_evals", ())))


def ordered_branches(
    n_cells: int, lineages: list[Lineage], n_branchings: int, rng: Seed, n_jobs: int | None
) -> pd.Categorical:
    """Return each cell's branch, numbered by lineage and then by mean pseudotime."""
    codes = np.full(n_cells, -1)
    for lineage in lineages:
        branches = _find_branches(lineage.space, lineage.root, n_branchings, rng, n_jobs)
        order = np.argsort(np.bincount(branches, lineage.pseudotime()) / np.bincount(branches))
        codes[lineage.cells] = codes.max() + 1 + np.argsort(order)[branches]
    return pd.Categorical.from_codes(codes, pd.RangeIndex(codes.max() + 1).astype(str))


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
        warn(f"No branches were found with n_branchings={n_branchings}, so all cells are in one branch.")
        return np.zeros(len(space), dtype=int)
    branches, _ = pd.factorize(scratch.obs["dpt_groups"])
    return spread_labels(branches, space, cells, n_jobs=n_jobs)
