"""The root of a trajectory, chosen by potency, and diffusion pseudotime from it."""

from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from .._cells import CellSpace, Libraries, Lineage, diffusion_lineages, neighbor_graph, ordered_branches
from .._core.geometry.root import Root, central_root
from .._genes import GeneOptions
from .._matrix import MatrixOptions, ScaleName
from .._obs import Labels, read_groups
from .._potency import NoProgenitorsError, RootSearch, absolute_key, judge_hierarchy
from .._results import (
    ROOT_KEY,
    STATE_KEY,
    Record,
    all_or_nothing,
    find_roots,
    is_stale,
    move_root,
    params_of,
    resolve_score,
    score_kind,
    score_values,
    store,
    users_root,
)
from .._utils import InPython, Message, Seed, check_between, check_choice, check_counts, logger, warn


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

    Each lineage that the neighbour graph does not connect to the others gets a root of its own. Cells that have
    :doc:`no progenitors </verdict>` have no root, and raise a `ValueError`, unless `groups` or `method="max"` is given.

    Parameters
    ----------
    adata
        Cells with a score, higher in more potent cells; those with NaN are passed over. Expression, if it is there,
        is used to check for progenitors, and to pass over doublets, empty droplets and dying cells.
    {score}
    method
        `"central"` takes the most potent cells, finds their largest connected group in the neighbour graph, and
        chooses a well connected cell of typical depth in it. `"max"` is the paper's rule: the highest score, and among
        cells that tie for it the best connected.
    top_fraction
        The share of the cells, from the top of the score, that are candidates for the root. At least 5 cells are.
    groupby, groups
        Choose only among the cells with these labels in this column of `adata.obs`.
    neighbors_key
        The neighbour graph to use, as in scanpy. If there is none, one is added, and built again after subsetting or
        for other `n_neighbors` or `use_rep`. Your own graph is never changed; if it lost many links in subsetting, a
        temporary one is used.
    n_neighbors, use_rep
        For a new graph: the number of neighbours (30), and the entry of `adata.obsm` to search. By default that is
        `"X_pca"`, or else LandSCENT's own components.
    {matrix}
    rng
        Random seed, for new components and for the resampling.
    {n_jobs}
    {key_added}
    {copy}

    {returns_and_sets}

    `uns["iroot"]`
        The main root's position, where scanpy looks for it.
    `uns[key_added]`
        Its `"cell"` name, `"index"` and `"score"`, the `"n_candidates"`, how many of them are in its group
        (`"n_connected"`), that group's `"support"`, all `"roots"` (see :func:`scpotency.get.potency_root`) and
        `"params"`.
    `uns["neighbors"]`, `obsp["connectivities"]`, `obsp["distances"]`, `obsm["X_landscent_pca"]`, `uns["landscent_pca"]`
        Only if they had to be computed.

    {examples_on_intestine}
    >>> scp.tl.potency(adata)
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
    is_judged = method == "central" and groups is None
    hierarchy = judge_hierarchy(adata, score, matrix_options, n_jobs=n_jobs) if is_judged else None
    if hierarchy and hierarchy.verdict == "no progenitors":
        by_hand = InPython("To set one by hand, name its group: scp.tl.potency_root(adata, groupby=..., groups=...).")
        raise NoProgenitorsError(Message(f"There are no progenitors, and so no root. {hierarchy.reason}", by_hand))

    with all_or_nothing(adata, copy=copy) as adata:
        graph = neighbor_graph(CellSpace(adata, matrix_options, use_rep, rng, n_jobs), neighbors_key, n_neighbors)
        if method == "max":
            found = [(central_root(graph, scores, np.ones(adata.n_obs), 1), np.nan)]
        else:
            is_potency = absolute_key(adata, score) is not None
            # A column of the user's own is followed wherever it leads.
            potency = hierarchy.potency if hierarchy and (is_potency or score_kind(adata, score)) else None
            libraries = Libraries.of(adata, matrix_options, GeneOptions.of(adata, "auto", None, None), n_jobs)
            search = RootSearch(graph, scores, libraries, top_fraction, potency, is_potency)
            found = search.roots(np.random.default_rng(rng))
        roots = _root_table(adata, found, scores)
        if found[0][0].n_candidates > 1 and np.nanmin(scores) == np.nanmax(scores):
            warn(f"All cells have the same value of {score!r}, so the root is merely the best connected cell.")
        elif hierarchy and hierarchy.potency and hierarchy.verdict == "uncertain":
            warn(f"The root is uncertain. {hierarchy.reason}")
        elif hierarchy and hierarchy.potency is None:
            logger.info("%s", hierarchy.reason)
        for root, support in found:
            logger.info("%s", _describe_root(str(adata.obs_names[root.cell]), len(root.group), support))
        params = {"score": score, "method": method, "top_fraction": top_fraction, "neighbors_key": neighbors_key}
        if groupby is not None:
            params |= {"groupby": groupby, "groups": allowed.names}
        results: dict[Any, Any] = roots.to_dict("records")[0] | {"roots": roots}
        uns = {"iroot": results["index"]}
        store(adata, key_added, "potency_root", params, results, columns=[score, groupby], uns=uns)
    return adata if copy else None


def _describe_root(cell: str, n_similar: int, support: float) -> str:
    if np.isnan(support):
        return f"The root is the cell {cell!r}."
    among = f", one of {n_similar:,} similar potent cells" if n_similar > 1 else ""
    return f"The root is the cell {cell!r}{among}. Resampling the cells puts it there {support:.0%} of the time."


def _root_table(adata: AnnData, found: list[tuple[Root, float]], scores: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "cell": str(adata.obs_names[root.cell]),
            "index": root.cell,
            "score": scores[root.cell],
            "n_candidates": root.n_candidates,
            "n_connected": len(root.group),
            "support": support,
            "shares_name": bool((adata.obs_names == adata.obs_names[root.cell]).sum() > 1),
        }
        for root, support in found
    )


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

    It uses the root of :func:`~scpotency.tl.potency_root`, and chooses one if there is none or it is out of date. The
    root is stored by name, so it survives subsetting. A `uns["iroot"]` that you set yourself is used, unless you name
    a `score`.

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
        The `key_added` that you gave :func:`~scpotency.tl.potency_root`. That root's score is the default.
    neighbors_key
        The graph to use. By default the one that the root was chosen on.
    n_neighbors, use_rep, layer, use_raw, scale, pseudocount
        For a new graph, as in :func:`~scpotency.tl.potency_root`.
    rng
        Random seed. Branches are found on a sample of 5,000 cells, and other cells take the branch of the nearest.
    {n_jobs}
    key_added
        Prefix of the results.
    {copy}

    {returns_and_sets}

    `obs[f"{key_added}_pseudotime"]`
        0 at the root to 1, in each lineage; NaN for cells that the graph connects to no root.
    `obs[f"{key_added}_lineage"]`
        With several roots: the lineages `"0"`, `"1"`, ..., in the order of their roots.
    `obs[f"{key_added}_groups"]`
        With `n_branchings`: the branches `"0"`, `"1"`, ..., by rising mean pseudotime.
    `uns[f"{key_added}_pseudotime"]`
        The `"root"` cell's name, `"n_unreached"` and `"params"`.
    `obsm["X_diffmap"]`, `uns["diffmap_evals"]`, `uns["potency_diffmap"]`
        Only if you have no diffusion map. The last marks it as ours, so that a later call renews it.

    {examples_on_intestine}
    >>> scp.tl.potency(adata)
    >>> scp.tl.potency_pseudotime(adata)
    >>> adata.obs.groupby("label", observed=True)["dpt_pseudotime"].median().idxmax()
    'V6'
    """
    check_counts(0, n_branchings=n_branchings)
    check_counts(2, n_dcs=n_dcs, n_neighbors=n_neighbors)
    matrix_options = MatrixOptions(layer, use_raw, scale, pseudocount)
    key, branch_key, lineage_key = (f"{key_added}_{name}" for name in ("pseudotime", "groups", "lineage"))
    earlier = params_of(adata, root_key, "potency_root")
    neighbors_key = neighbors_key or earlier.get("neighbors_key")
    own_root = users_root(adata) if score is None and root_key == ROOT_KEY else None
    roots = [] if own_root is None else [own_root]
    sources = [] if roots else [root_key]

    with all_or_nothing(adata, copy=copy) as adata:
        changes: list[str] = []
        if not roots:
            score = score or _score_of_root(adata, root_key)
            roots = _reusable_roots(adata, root_key, changes) if score == earlier.get("score") else []
        if not roots:
            choice: dict[str, Any] = _repeatable(adata, earlier, changes)
            choice |= {"score": score, "neighbors_key": neighbors_key}
            choice |= {"n_neighbors": n_neighbors, "use_rep": use_rep, "rng": rng, "n_jobs": n_jobs}
            potency_root(adata, **choice, **matrix_options.arguments, key_added=root_key)
            for change in changes:  # Only now, as there may be no other root to choose.
                warn(change)
            roots = find_roots(adata, root_key)["index"].tolist()
        graph = neighbor_graph(CellSpace(adata, matrix_options, use_rep, rng, n_jobs), neighbors_key, n_neighbors)
        lineages = diffusion_lineages(adata, graph, neighbors_key, roots, n_dcs)
        times, lineage_labels = _per_cell(adata.n_obs, lineages)
        n_unreached = int(np.isnan(times).sum())
        if n_unreached:
            warn(
                f"The neighbour graph does not connect {n_unreached:,} of {adata.n_obs:,} cells to a root, so their "
                "pseudotime is NaN. Their progenitors may not be in the sample; more neighbours may join them."
            )

        obs: dict[str, Any] = {key: times}
        uns: dict[str, Any] = {"iroot": roots[0]}
        before = params_of(adata, key, "potency_pseudotime")  # Its branches and lineages go with it.
        if n_branchings or before.get("n_branchings"):
            uns[f"{branch_key}_colors"] = None
            obs[branch_key] = (
                ordered_branches(adata.n_obs, lineages, n_branchings, rng, n_jobs) if n_branchings else None
            )
        if len(lineages) > 1 or before.get("n_lineages", 1) > 1:
            uns[f"{lineage_key}_colors"] = None
            obs[lineage_key] = lineage_labels if len(lineages) > 1 else None
        params = {"score": score, "n_branchings": n_branchings, "n_dcs": lineages[0].space.shape[1]}
        params |= {"neighbors_key": neighbors_key, "n_lineages": len(lineages)}
        results = {"root": str(adata.obs_names[roots[0]]), "n_unreached": n_unreached}
        store(adata, key, "potency_pseudotime", params, results, sources=sources, obs=obs, uns=uns)
    return adata if copy else None


def _per_cell(n_cells: int, lineages: list[Lineage]) -> tuple[np.ndarray, pd.Categorical]:
    """Return each cell's pseudotime and lineage."""
    times, codes = np.full(n_cells, np.nan, dtype=np.float32), np.full(n_cells, -1)
    for code, lineage in enumerate(lineages):
        times[lineage.cells], codes[lineage.cells] = lineage.pseudotime(), code
    return times, pd.Categorical.from_codes(codes, pd.RangeIndex(len(lineages)).astype(str))


def _score_of_root(adata: AnnData, root_key: str) -> str:
    of_root = params_of(adata, root_key, "potency_root").get("score")
    score = resolve_score(adata, None, state_key=root_key, default=of_root)
    of_states = params_of(adata, STATE_KEY, "potency_states").get("score", score)
    if score == of_root and score != of_states:
        warn(f"The root was chosen by {score!r}, but the states follow {of_states!r}. Name one with score=.")
    return score


def _reusable_roots(adata: AnnData, root_key: str, changes: list[str]) -> list[int]:
    """Return the stored roots' present positions; none if they are out of date, or one is gone, which is a change."""
    if is_stale(adata, root_key):
        return []
    roots = find_roots(adata, root_key)
    gone = roots["cell"][roots["index"] < 0]
    if len(gone):
        changes.append(f"The root {gone.iloc[0]!r} is no longer among the cells, so another is chosen.")
        return []
    move_root(adata, root_key, int(roots["index"].iloc[0]))
    return roots["index"].tolist()


def _repeatable(adata: AnnData, root_params: Record, changes: list[str]) -> dict[str, Any]:
    """Return the options of an earlier root, less the groups that have no cells left. To lose all is a change."""
    options = dict(root_params)
    groupby, groups = options.pop("groupby", None), options.pop("groups", [])
    present = read_groups(adata, groupby).names if groupby in adata.obs.columns else []
    remaining = [name for name in groups if name in present]
    if remaining:
        options |= {"groupby": groupby, "groups": remaining}
    elif groupby is not None:
        changes.append(f"No cell is left of {', '.join(groups)} in {groupby!r}, so the root is chosen among all cells.")
    return options
