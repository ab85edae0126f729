"""The root of a trajectory, chosen by potency, and diffusion pseudotime from it."""

from typing import Any, Literal

import numpy as np
from anndata import AnnData

from .._cells import CellSpace, diffusion_space, neighbor_graph, ordered_branches, pseudotime
from .._core.geometry.root import central_cell, most_potent
from .._matrix import MatrixOptions, ScaleName
from .._obs import Labels, read_groups
from .._results import (
    ROOT_KEY,
    STATE_KEY,
    Record,
    all_or_nothing,
    find_root,
    is_stale,
    move_root,
    params_of,
    resolve_score,
    score_values,
    store,
    stored,
    users_root,
)
from .._utils import Seed, check_between, check_choice, check_counts, logger, warn


def potency_root(
    adata: AnnData,
    *,
    score: str | None = None,
    method: Literal["central", "max"] = "central",
    top_fraction: float = 0.05,
    groupby: str | None = None,
    groups: Labels | None = None,
    neighbors_key: str | None = None,
    n_neighbors: int | None = None,
    use_rep: str | None = None,
    layer: str | None = None,
    use_raw: bool | None = None,
    scale: ScaleName = "auto",
    pseudocount: float = 1,
    rng: Seed = 0,
    n_jobs: int | None = None,
    key_added: str = "potency_root",
    copy: bool = False,
) -> AnnData | None:
    """Choose the cell that a trajectory starts from, without marker genes. `sc.tl.dpt` works straight after it.

    Parameters
    ----------
    adata
        Cells with a score, higher in more potent cells; those with NaN are passed over. Expression is read only if
        there is no neighbour graph and no `"X_pca"`.
    {score}
    method
        `"central"` takes the most potent cells, finds their largest connected group in the neighbour graph, and
        chooses its best connected cell, so that one doublet cannot become the root. `"max"` is the paper's rule:
        the highest score, and among cells that tie for it the best connected.
    top_fraction
        Share of the cells that count as most potent; at least 5 cells, and all that tie with the last.
    groupby, groups
        Choose only among the cells with these labels in this column of `adata.obs`.
    neighbors_key
        The graph to use, as in scanpy. The default graph is added if absent. One that was added in this way is
        renewed after subsetting, and for other `n_neighbors` or `use_rep`; yours is never changed.
    n_neighbors, use_rep
        For a new graph: its size (30), and the entry of `adata.obsm` to search. By default that is `"X_pca"`, or
        else LandSCENT's own components.
    {matrix}
    rng
        Seed of the sample that those components are fitted on.
    {n_jobs}
    {key_added}
    {copy}

    {returns_and_sets}

    `uns["iroot"]`
        The root's position, where scanpy looks for it.
    `uns[key_added]`
        Its `"cell"` name, `"index"` and `"score"`, the `"n_candidates"`, how many of them are in its group
        (`"n_connected"`), and `"params"`.
    `uns["neighbors"]`, `obsp["connectivities"]`, `obsp["distances"]`, `obsm["X_landscent_pca"]`
        Only if they had to be computed.

    {examples_on_intestine}
    >>> scp.tl.signalling_entropy(adata)
    >>> scp.tl.potency_root(adata)
    >>> adata.obs["label"].iloc[adata.uns["iroot"]]
    'Crypt'
    """
    check_choice("method", method, ("central", "max"))
    check_between("top_fraction", top_fraction, 0, 1, allow_high=True)
    check_counts(2, n_neighbors=n_neighbors)
    if (groupby is None) != (groups is None):
        raise ValueError("To limit the root to a group, give both the column, as groupby=, and its labels, as groups=.")
    matrix_options = MatrixOptions(layer, use_raw, scale, pseudocount)
    score = resolve_score(adata, score)
    scores = score_values(adata, score)
    allowed = read_groups(adata, groupby, only=groups, among=~np.isnan(scores))
    scores[allowed.codes < 0] = np.nan
    top = np.nanmax(scores)
    candidates = most_potent(scores, top_fraction) if method == "central" else np.flatnonzero(scores == top)

    with all_or_nothing(adata, copy=copy) as adata:
        graph = neighbor_graph(CellSpace(adata, matrix_options, use_rep, rng, n_jobs), neighbors_key, n_neighbors)
        root, group = central_cell(graph, scores, candidates)
        name = adata.obs_names[root]
        if len(candidates) > 1 and np.nanmin(scores) == top:
            warn(f"All cells tie in {score!r}, so the root is merely the best connected cell.")
        part = "" if len(group) == len(candidates) else f"a group of {len(group):,} among "
        reason = f"the best connected of {part}the {len(candidates)} most potent cells"
        logger.info("The root is %r, %s.", name, reason if len(candidates) > 1 else "the most potent cell")
        params = {"score": score, "method": method, "top_fraction": top_fraction, "neighbors_key": neighbors_key}
        if groupby is not None:
            params |= {"groupby": groupby, "groups": allowed.names}
        results = {
            "cell": str(name),
            "index": root,
            "score": scores[root],
            "shares_name": bool((adata.obs_names == name).sum() > 1),
            "n_candidates": len(candidates),
            "n_connected": len(group),
        }
        store(adata, key_added, "potency_root", params, results, columns=[score, groupby], uns={"iroot": root})
    return adata if copy else None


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
    there is none or it is out of date. A `uns["iroot"]` that you set yourself is used, unless you name a `score`.

    Parameters
    ----------
    adata
        Cells with a root or a score.
    {score}
    n_branchings
        Number of branchings to look for. The cells are split whether or not their trajectory forks.
    n_dcs
        Number of diffusion components.
    root_key
        The `key_added` of the root, whose score is the default if it is stored.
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

    {returns_and_sets}

    `obs[f"{key_added}_pseudotime"]`
        0 at the root to 1; NaN for cells that the graph does not connect to the root.
    `obs[f"{key_added}_groups"]`
        With `n_branchings`: the branches `"0"`, `"1"`, ..., by rising mean pseudotime.
    `uns[f"{key_added}_pseudotime"]`
        The `"root"` cell's name, `"n_unreached"` and `"params"`.
    `obsm["X_diffmap"]`, `uns["diffmap_evals"]`, `uns["potency_diffmap"]`
        Only if you have no diffusion map. The last marks it as ours, so that a later call renews it.

    {examples_on_intestine}
    >>> scp.tl.signalling_entropy(adata)
    >>> scp.tl.potency_pseudotime(adata)
    >>> adata.obs.groupby("label", observed=True)["dpt_pseudotime"].median().idxmax()
    'V6'
    """
    check_counts(0, n_branchings=n_branchings)
    check_counts(2, n_dcs=n_dcs, n_neighbors=n_neighbors)
    matrix_options = MatrixOptions(layer, use_raw, scale, pseudocount)
    key, branch_key = f"{key_added}_pseudotime", f"{key_added}_groups"
    earlier = params_of(adata, root_key, "potency_root")
    neighbors_key = neighbors_key or earlier.get("neighbors_key")
    root = users_root(adata) if score is None and root_key == ROOT_KEY else None
    sources = [root_key] if root is None else []

    with all_or_nothing(adata, copy=copy) as adata:
        if root is None:
            score = score or _score_of_root(adata, root_key)
            root = _reusable_root(adata, root_key) if score == earlier.get("score") else None
        if root is None:
            choice: dict[str, Any] = _repeatable(adata, earlier) | {"score": score, "neighbors_key": neighbors_key}
            choice |= {"n_neighbors": n_neighbors, "use_rep": use_rep, "rng": rng, "n_jobs": n_jobs}
            potency_root(adata, **choice, **matrix_options.arguments, key_added=root_key)
            root = int(adata.uns["iroot"])
        graph = neighbor_graph(CellSpace(adata, matrix_options, use_rep, rng, n_jobs), neighbors_key, n_neighbors)
        reached, space = diffusion_space(adata, graph, neighbors_key, root, n_dcs)

        obs: dict[str, Any] = {key: pseudotime(adata.n_obs, reached, space, root)}
        uns: dict[str, Any] = {"iroot": root}
        if n_branchings or params_of(adata, key, "potency_pseudotime").get("n_branchings"):
            obs[branch_key] = uns[f"{branch_key}_colors"] = None  # Earlier branches belong to an earlier pseudotime.
        if n_branchings:
            obs[branch_key] = ordered_branches(obs[key], space, root, n_branchings, rng, n_jobs)
        params = {"score": score, "n_branchings": n_branchings, "n_dcs": space.shape[1], "neighbors_key": neighbors_key}
        results = {"root": str(adata.obs_names[root]), "n_unreached": adata.n_obs - len(reached)}
        store(adata, key, "potency_pseudotime", params, results, sources=sources, obs=obs, uns=uns)
    return adata if copy else None


def _score_of_root(adata: AnnData, root_key: str) -> str:
    of_root = params_of(adata, root_key, "potency_root").get("score")
    score = resolve_score(adata, None, state_key=root_key, default=of_root)
    of_states = params_of(adata, STATE_KEY, "potency_states").get("score", score)
    if score == of_root and score != of_states:
        warn(f"The root was chosen by {score!r}, but the states follow {of_states!r}. Name one with score=.")
    return score


def _reusable_root(adata: AnnData, root_key: str) -> int | None:
    """Return the stored root's present position, or `None` if it is out of date or gone."""
    if is_stale(adata, root_key):
        return None
    root = find_root(adata, root_key)
    if root is None:
        name = stored(adata, root_key, "potency_root")["cell"]
        warn(f"The root {name!r} is no longer among the cells, so another is chosen.")
    else:
        move_root(adata, root_key, root)
    return root


def _repeatable(adata: AnnData, root_params: Record) -> dict[str, Any]:
    """Return the options of an earlier root, less the groups that have no cells left."""
    options = dict(root_params)
    groupby, groups = options.pop("groupby", None), options.pop("groups", [])
    present = read_groups(adata, groupby).names if groupby in adata.obs.columns else []
    remaining = [name for name in groups if name in present]
    if remaining:
        options |= {"groupby": groupby, "groups": remaining}
    elif groupby is not None:
        warn(f"No cell is left of {', '.join(groups)} in {groupby!r}, so the root is chosen among all cells.")
    return options
