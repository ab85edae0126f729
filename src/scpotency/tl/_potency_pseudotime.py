"""Diffusion pseudotime and branches from the root."""

import warnings
from contextlib import suppress
from numbers import Integral

import numpy as np
import pandas as pd
import scanpy as sc
from anndata import AnnData
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .._cells.graph import CellGraph
from .._core.geometry.diffusion import STATIONARY, diffusion_map, pseudotime_space
from .._core.geometry.nearest import spread_labels
from .._matrix.chosen_genes import sample_cells
from .._matrix.options import MatrixOptions
from .._matrix.scale import ScaleName
from .._results.old import record
from .._results.root_cell import find_root
from .._results.undo import undone_on_error
from .._results.writing import writable
from .._utils.docs import shared_parameters
from .._utils.lazy import loaded
from .._utils.log import warn
from .._utils.seeds import Seed
from ._potency_root import potency_root

__all__ = ["potency_pseudotime"]

_DIFFUSION_COMPONENTS = 15
_OUR_MAP = "potency_diffmap"
_BRANCHING_CELLS = 5000  # scanpy's search for a branching takes time in the square of the cells.


@shared_parameters
def potency_pseudotime(
    adata: AnnData,
    *,
    score: str | None = None,
    n_branchings: int = 0,
    n_dcs: int = 10,
    root_key: str = "potency_root",
    neighbors_key: str | None = None,
    n_neighbors: int | None = None,
    use_rep: str | None = None,
    layer: str | None = None,
    use_raw: bool | None = None,
    scale: ScaleName = "auto",
    pseudocount: float = 1,
    rng: Seed = 0,
    n_jobs: int | None = None,
    key_added: str = "dpt",
    copy: bool = False,
) -> AnnData | None:
    """Order cells by diffusion pseudotime from the root that potency gives, and split them into branches.

    The root of :func:`~scpotency.tl.potency_root` is found by its name, so it survives subsetting, and is chosen if
    there is none. A `uns["iroot"]` that you set yourself is used, unless you name a `score`.

    Parameters
    ----------
    adata
        Cells with a root or a score.
    score
        Column of `adata.obs` to choose the root by. By default that of the stored root, or signalling entropy.
    n_branchings
        Number of branchings to look for. The cells are split whether or not their trajectory forks.
    n_dcs
        Number of diffusion components.
    root_key
        The `key_added` of the root.
    neighbors_key
        The graph to use. By default the one that the root was chosen on.
    n_neighbors, use_rep, layer, use_raw, scale, pseudocount
        For a new graph, as in :func:`~scpotency.tl.potency_root`.
    rng
        Seed of the samples. Branches are found on at most 5,000 cells, and the others join their nearest.
    {n_jobs}
    key_added
        Prefix of the results.
    {copy}

    Returns
    -------
    The copy if `copy=True`, otherwise `None`. Sets:

    `obs[f"{key_added}_pseudotime"]`
        0 at the root to 1; NaN for cells that the graph does not connect to the root.
    `obs[f"{key_added}_groups"]`
        With `n_branchings`: the branches `"0"`, `"1"`, ..., by rising mean pseudotime.
    `uns[f"{key_added}_pseudotime"]`
        The `"root"` cell's name, `"n_unreached"` and `"params"`.
    `obsm["X_diffmap"]`, `uns["diffmap_evals"]`, `uns["potency_diffmap"]`
        Only if you have no diffusion map. The last marks it as ours, so that a later call renews it.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.signalling_entropy(adata)
    >>> scp.tl.potency_pseudotime(adata)
    >>> adata.obs.groupby("label", observed=True)["dpt_pseudotime"].median().idxmax()
    'V6'
    """
    if not (isinstance(n_branchings, Integral) and n_branchings >= 0):
        raise ValueError(f"n_branchings is {n_branchings!r}. Give a whole number from 0.")
    if not (isinstance(n_dcs, Integral) and n_dcs >= 2):
        raise ValueError(f"n_dcs is {n_dcs!r}. Give a whole number from 2.")
    matrix_options = MatrixOptions(layer, use_raw, scale, pseudocount)
    earlier = dict(adata.uns.get(root_key, {}).get("params", {}))
    neighbors_key = neighbors_key or earlier.get("neighbors_key")

    adata = writable(adata, copy=copy)
    with undone_on_error(adata):
        root = _known_root(adata, root_key, score)
        score = score or earlier.get("score", "signalling_entropy")
        if root is None:
            choice = earlier | {"score": score, "neighbors_key": neighbors_key, "key_added": root_key}
            potency_root(
                adata,
                **choice,
                **matrix_options.arguments,
                n_neighbors=n_neighbors,
                use_rep=use_rep,
                rng=rng,
                n_jobs=n_jobs,
            )
            root = int(adata.uns["iroot"])
        cell_graph = CellGraph(adata, matrix_options, use_rep, rng, n_jobs)
        graph = cell_graph.connectivities(neighbors_key, n_neighbors)
        cell_graph.write(adata)

        _, parts = connected_components(graph, directed=False)
        reached = np.flatnonzero(parts == parts[root])
        is_new = "X_diffmap" not in adata.obsm or (neighbors_key in (None, "neighbors") and _has_our_map(adata))
        if is_new:
            adata.obsm["X_diffmap"], adata.uns["diffmap_evals"] = diffusion_map(
                graph, max(n_dcs, _DIFFUSION_COMPONENTS)
            )
            adata.uns[_OUR_MAP] = record(
                {"neighbors_key": neighbors_key or "neighbors"}, eigenvalues=adata.uns["diffmap_evals"]
            )
        vectors, eigenvalues = np.asarray(adata.obsm["X_diffmap"]), np.asarray(adata.uns.get("diffmap_evals", []))
        if len(reached) < adata.n_obs:
            warn(
                f"The neighbour graph does not connect {adata.n_obs - len(reached):,} of {adata.n_obs:,} cells to the "
                "root, so their pseudotime is NaN. They may be another lineage; a graph with more neighbours may join "
                "them."
            )
            # In the whole graph's map, each further part uses up a component.
            vectors, eigenvalues = diffusion_map(graph[reached][:, reached], n_dcs)
        elif not is_new and not _suits(eigenvalues, min(n_dcs, adata.n_obs - 1), neighbors_key):
            vectors, eigenvalues = diffusion_map(graph, n_dcs)
        space = pseudotime_space(vectors[:, :n_dcs], eigenvalues[:n_dcs])
        start = int(np.searchsorted(reached, root))
        distances = np.linalg.norm(space - space[start], axis=1)

        pseudotime = np.full(adata.n_obs, np.nan, dtype=np.float32)
        pseudotime[reached] = distances / (distances.max() or 1)
        adata.obs[f"{key_added}_pseudotime"] = pseudotime
        if n_branchings:
            branches = _branches(space, start, n_branchings, rng, n_jobs)
            order = np.argsort(np.bincount(branches, distances) / np.bincount(branches))
            codes = np.full(adata.n_obs, -1)
            codes[reached] = np.argsort(order)[branches]
            adata.obs[f"{key_added}_groups"] = pd.Categorical.from_codes(codes, list(map(str, range(len(order)))))
            adata.uns.pop(f"{key_added}_groups_colors", None)
        adata.uns["iroot"] = root
        adata.uns[f"{key_added}_pseudotime"] = record(
            {"score": score, "n_branchings": n_branchings, "n_dcs": space.shape[1], "neighbors_key": neighbors_key},
            root=str(adata.obs_names[root]),
            n_unreached=adata.n_obs - len(reached),
        )
    return adata if copy else None


def _known_root(adata: AnnData, root_key: str, score: str | None) -> int | None:
    """Return the user's root or the stored one, bringing its position up to date; `None` to have one chosen."""
    stored, position = adata.uns.get(root_key), adata.uns.get("iroot")
    ours = [entry["index"] for entry in adata.uns.values() if isinstance(entry, dict) and "n_connected" in entry]
    if score is None and position is not None and position not in ours and root_key == "potency_root":
        if not 0 <= position < adata.n_obs:
            raise ValueError(f"uns['iroot'] is {position}, past the {adata.n_obs} cells. Run scp.tl.potency_root.")
        return int(position)
    if stored is None or score not in (None, stored["params"]["score"]):
        return None
    root = find_root(adata, root_key)
    if root is None:
        warn(f"The root {stored['cell']!r} is no longer among the cells, so another is chosen.")
    else:
        adata.uns[root_key] = {**stored, "index": root}
    return root


def _has_our_map(adata: AnnData) -> bool:
    """Tell whether we stored the diffusion map, whose graph may have changed since. A user's has other eigenvalues."""
    ours = loaded(adata.uns.get(_OUR_MAP))
    return ours is not None and np.array_equal(ours["eigenvalues"], loaded(adata.uns.get("diffmap_evals", ())))


def _suits(eigenvalues: np.ndarray, n_dcs: int, neighbors_key: str | None) -> bool:
    """Tell whether a stored map can serve. scanpy does not record its graph, so take that to be the default one."""
    return neighbors_key in (None, "neighbors") and len(eigenvalues) >= n_dcs and (eigenvalues > STATIONARY).sum() == 1


def _branches(space: np.ndarray, root: int, n_branchings: int, rng: Seed, n_jobs: int | None) -> np.ndarray:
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
    return spread_labels(pd.factorize(scratch.obs["dpt_groups"])[0], space, cells, n_jobs=n_jobs)
