"""Tables of the markers that Entropy Sorting found."""

import numpy as np
import pandas as pd
from anndata import AnnData

from .._results import stored
from .._utils import in_memory

_MARKER_COLUMNS = {
    "names": "gene",
    "scores": "ess",
    "error_potentials": "ep",
    "logfoldchanges": "logfoldchange",
    "pvals": "pvalue",
    "pvals_adj": "pvalue_adj",
}


def rank_genes_entropy_sort(
    adata: AnnData, *, group: str | None = None, n_genes: int | None = None, key: str = "rank_genes_entropy_sort"
) -> pd.DataFrame:
    """Return the markers from :func:`~scpotency.tl.rank_genes_entropy_sort`.

    Parameters
    ----------
    {holder}
    group
        One group; by default all.
    n_genes
        Only so many of each group's best genes.
    {key}

    Returns
    -------
    `group`, `gene`, `ess`, `ep`, `logfoldchange`, `pvalue` and `pvalue_adj`, best first within each group.

    {examples_on_synthetic}
    >>> scp.tl.rank_genes_entropy_sort(adata, groupby="type")
    >>> len(scp.get.rank_genes_entropy_sort(adata, group="type 3", n_genes=5))
    5
    """
    entry = stored(adata, key, "rank_genes_entropy_sort")
    known = entry["names"].dtype.names
    if group is not None and str(group) not in known:
        raise KeyError(f"No markers are stored for the group {group!r}. Choose from: {', '.join(known)}.")
    tables = [
        pd.DataFrame({"group": name, **{new: entry[old][name][:n_genes] for old, new in _MARKER_COLUMNS.items()}})
        for name in (known if group is None else [str(group)])
    ]
    return pd.concat(tables, ignore_index=True)


def combinatorial_markers(adata: AnnData, *, selected: bool = True, key: str = "combinatorial_markers") -> pd.DataFrame:
    """Return the unions of groups from :func:`~scpotency.tl.combinatorial_markers`.

    Parameters
    ----------
    {holder}
    selected
        Only the markers that were picked, or else every gene that was scored.
    {key}

    Returns
    -------
    `gene`, `ess`, `ep`, `selected` and `groups`, the list of groups that the gene marks; best first.

    {examples_on_synthetic}
    >>> scp.tl.combinatorial_markers(adata, groupby="type", n_markers=5)
    >>> table = scp.get.combinatorial_markers(adata, selected=False)
    """
    names = np.asarray(stored(adata, key, "combinatorial_markers")["groups"])
    var = in_memory(adata.var)
    columns = {name: var[f"{key}_{name}"].array for name in ("ess", "ep", "selected")}
    table = pd.DataFrame({"gene": var.index, **columns})
    table = table[table["selected"] if selected else table["ess"].notna()]
    unions = np.asarray(adata.varm[key])[table.index]
    table = table.assign(groups=[names[members].tolist() for members in unions])
    return table.sort_values("ess", ascending=False, kind="stable", ignore_index=True)
