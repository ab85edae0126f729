"""The root of a trajectory, chosen by potency."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from anndata import AnnData

from .._cells.graph import CellGraph
from .._core.geometry.root import central_cell, most_potent
from .._matrix.options import MatrixOptions
from .._matrix.scale import ScaleName
from .._obs.groups import read_groups
from .._results.old import record
from .._results.scores import score_values
from .._results.writing import writable
from .._utils.docs import shared_parameters
from .._utils.log import logger, warn
from .._utils.seeds import Seed

__all__ = ["potency_root"]


@shared_parameters
def potency_root(
    adata: AnnData,
    *,
    score: str = "signalling_entropy",
    method: Literal["central", "max"] = "central",
    top_fraction: float = 0.05,
    groupby: str | None = None,
    groups: str | Sequence[Any] | None = None,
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
        Cells with a score. Expression is read only if there is no neighbour graph and no `"X_pca"`.
    score
        Column of `adata.obs`, higher in more potent cells. Cells with NaN are passed over.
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

    Returns
    -------
    The copy if `copy=True`, otherwise `None`. Sets:

    `uns["iroot"]`
        The root's position, where scanpy looks for it.
    `uns[key_added]`
        Its `"cell"` name, `"index"` and `"score"`, the `"n_candidates"`, how many of them are in its group
        (`"n_connected"`), and `"params"`.
    `uns["neighbors"]`, `obsp["connectivities"]`, `obsp["distances"]`, `obsm["X_landscent_pca"]`
        Only if they had to be computed.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.signalling_entropy(adata)
    >>> scp.tl.potency_root(adata)
    >>> adata.obs["label"].iloc[adata.uns["iroot"]]
    'Crypt'
    """
    if method not in ("central", "max"):
        raise ValueError(f"method is {method!r}. Choose 'central' or 'max'.")
    if not 0 < top_fraction <= 1:
        raise ValueError(f"top_fraction is {top_fraction!r}. Give a share above 0 and up to 1, such as 0.05.")
    if (groupby is None) != (groups is None):
        raise ValueError("To limit the root to a group, give both the column, as groupby=, and its labels, as groups=.")
    scores = score_values(adata, score)
    only = None if groups is None else np.atleast_1d(np.array(groups, dtype=object)).tolist()
    allowed = read_groups(adata, groupby, only=only, among=~np.isnan(scores))
    scores[allowed.codes < 0] = np.nan
    candidates = (
        most_potent(scores, top_fraction) if method == "central" else np.flatnonzero(scores == np.nanmax(scores))
    )

    matrix_options = MatrixOptions(layer, use_raw, scale, pseudocount)
    graph = CellGraph(adata, matrix_options, use_rep, rng, n_jobs)
    root, group = central_cell(graph.connectivities(neighbors_key, n_neighbors), scores, candidates)
    name = adata.obs_names[root]
    result = record(
        {
            "score": score,
            "method": method,
            "top_fraction": top_fraction,
            "groupby": groupby,
            "groups": None if groupby is None else allowed.names,
            "neighbors_key": neighbors_key,
        },
        cell=str(name),
        index=root,
        score=scores[root],
        shares_name=bool((adata.obs_names == name).sum() > 1),
        n_candidates=len(candidates),
        n_connected=len(group),
    )
    if len(candidates) > 1 and np.nanmin(scores) == np.nanmax(scores):
        warn(f"All cells tie in {score!r}, so the root is merely the best connected cell.")
    if len(candidates) == 1:
        logger.info("The root is %r, the most potent cell.", name)
    else:
        part = "" if len(group) == len(candidates) else f"a group of {len(group):,} among "
        logger.info("The root is %r, the best connected of %sthe %s most potent cells.", name, part, len(candidates))

    adata = writable(adata, copy=copy)
    graph.write(adata)
    adata.uns["iroot"] = root
    adata.uns[key_added] = result
    return adata if copy else None
