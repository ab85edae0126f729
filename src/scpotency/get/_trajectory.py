"""Tables of the root and of pseudotime."""

from contextlib import suppress

import pandas as pd
from anndata import AnnData

from .._results import ROOT_KEY, find_roots, params_if_kept, resolve_score
from .._utils import in_memory


def potency_root(adata: AnnData, *, key: str = "potency_root") -> pd.DataFrame:
    """Return the roots that :func:`scpotency.tl.potency_root` chose.

    Parameters
    ----------
    adata
        Cells with a root, which may have been subset or reordered since.
    {key}

    Returns
    -------
    A row for each lineage's root, the main one first: the `cell`, its present `index` and its `score`. Of the
    `n_candidates` most potent cells, `n_connected` form its group, and `support` is the share of 50 bootstrap samples
    of the cells whose root lies in that group.

    {examples_on_intestine}
    >>> scp.tl.landscent(adata)
    >>> int(scp.get.potency_root(adata).loc[0, "index"]) == adata.uns["iroot"]
    True
    """
    roots = find_roots(adata, key)
    if (roots["index"] < 0).all():
        cell = roots["cell"].iloc[0]
        raise ValueError(f"The root {cell!r} is no longer among the cells. Run scp.tl.potency_root again.")
    return roots[roots["index"] >= 0]


def potency_pseudotime(adata: AnnData, *, key: str = "dpt") -> pd.DataFrame:
    """Return the results of :func:`scpotency.tl.potency_pseudotime`.

    Parameters
    ----------
    adata
        Cells with pseudotime.
    {key}

    Returns
    -------
    A row per cell: `pseudotime`, the `score` if there is one, the `branch` if branches were looked for, and the
    `lineage` if there are several roots.

    {examples_on_intestine}
    >>> scp.tl.landscent(adata)
    >>> list(scp.get.potency_pseudotime(adata).columns)
    ['pseudotime', 'score']
    """
    params = params_if_kept(adata, f"{key}_pseudotime", "potency_pseudotime")
    names = {f"{key}_pseudotime": "pseudotime"}
    with suppress(KeyError, ValueError):  # A root that the user chose needs no score.
        score = resolve_score(adata, params.get("score"), state_key=ROOT_KEY)
        if score in adata.obs.columns:
            names[score] = "score"
    may_have_branches = params.get("n_branchings") or not params
    if may_have_branches and f"{key}_groups" in adata.obs.columns:
        names[f"{key}_groups"] = "branch"
    if params.get("n_lineages", 1) > 1 and f"{key}_lineage" in adata.obs.columns:
        names[f"{key}_lineage"] = "lineage"
    return in_memory(adata.obs[list(names)]).rename(columns=names)
