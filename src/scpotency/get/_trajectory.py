"""Tables of the root and of pseudotime."""

from contextlib import suppress

import pandas as pd
from anndata import AnnData

from .._results import ROOT_KEY, find_root, params_if_kept, resolve_score, stored
from .._utils import in_memory


def potency_root(adata: AnnData, *, key: str = "potency_root") -> pd.DataFrame:
    """Return the root that :func:`scpotency.tl.potency_root` chose.

    Parameters
    ----------
    adata
        Cells with a root, which may have been subset or reordered since.
    {key}

    Returns
    -------
    One row: the `cell`, its present `index`, its `score`, `n_candidates` and `n_connected`.

    {examples_on_intestine}
    >>> scp.tl.landscent(adata)
    >>> int(scp.get.potency_root(adata).loc[0, "index"]) == adata.uns["iroot"]
    True
    """
    result = stored(adata, key, "potency_root")
    index = find_root(adata, key)
    if index is None:
        raise ValueError(f"The root {result['cell']!r} is no longer among the cells. Run scp.tl.potency_root again.")
    row = {name: result[name] for name in ("cell", "index", "score", "n_candidates", "n_connected")}
    return pd.DataFrame([row | {"index": index}])


def potency_pseudotime(adata: AnnData, *, key: str = "dpt") -> pd.DataFrame:
    """Return the results of :func:`scpotency.tl.potency_pseudotime`.

    Parameters
    ----------
    adata
        Cells with pseudotime.
    {key}

    Returns
    -------
    A row per cell: `pseudotime`, the `score` if there is one, and the `branch` if branches were looked for.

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
    return in_memory(adata.obs[list(names)]).rename(columns=names)
