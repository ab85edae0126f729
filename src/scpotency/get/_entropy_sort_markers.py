"""Tables of the modules and markers that Entropy Sorting found."""

import numpy as np
import pandas as pd
from anndata import AnnData

from .._results.old import stored
from .._utils.docs import shared_parameters
from .._utils.lazy import in_memory

__all__ = ["combinatorial_markers", "gene_modules", "rank_genes_entropy_sort"]

_MARKER_COLUMNS = {
    "names": "gene",
    "scores": "ess",
    "error_potentials": "ep",
    "logfoldchanges": "logfoldchange",
    "pvals": "pvalue",
    "pvals_adj": "pvalue_adj",
}


@shared_parameters
def gene_modules(adata: AnnData, *, key: str = "gene_module") -> pd.DataFrame:
    """Return the genes that :func:`~scpotency.tl.gene_modules` embedded.

    Parameters
    ----------
    adata
        The object with modules.
    {key}

    Returns
    -------
    `gene`, `module` (missing for a gene in none), `umap1` and `umap2`.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.entropy_sorting_synthetic()
    >>> scp.tl.gene_modules(adata, mask_var="structured")  # doctest: +SKIP
    >>> table = scp.get.gene_modules(adata)  # doctest: +SKIP
    """
    stored(adata, key, made_by="tl.gene_modules")
    first, second = np.asarray(adata.varm[f"{key}_umap"]).T
    columns = {"gene": adata.var_names, "module": in_memory(adata.var)[key].array, "umap1": first, "umap2": second}
    return pd.DataFrame(columns).dropna(subset="umap1").sort_values("module", kind="stable", ignore_index=True)


@shared_parameters
def rank_genes_entropy_sort(
    adata: AnnData, *, group: str | None = None, n_genes: int | None = None, key: str = "rank_genes_entropy_sort"
) -> pd.DataFrame:
    """Return the markers from :func:`~scpotency.tl.rank_genes_entropy_sort`.

    Parameters
    ----------
    adata
        The object with markers.
    group
        One group; by default all.
    n_genes
        Only so many of each group's best genes.
    {key}

    Returns
    -------
    `group`, `gene`, `ess`, `ep`, `logfoldchange`, `pvalue` and `pvalue_adj`, best first within each group.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.entropy_sorting_synthetic()
    >>> scp.tl.rank_genes_entropy_sort(adata, groupby="type")
    >>> len(scp.get.rank_genes_entropy_sort(adata, group="type 3", n_genes=5))
    5
    """
    entry = stored(adata, key, made_by="tl.rank_genes_entropy_sort")
    known = entry["names"].dtype.names
    if group is not None and str(group) not in known:
        raise KeyError(f"No markers are stored for the group {group!r}. Choose from: {', '.join(known)}.")
    tables = [
        pd.DataFrame({"group": name, **{new: entry[old][name][:n_genes] for old, new in _MARKER_COLUMNS.items()}})
        for name in (known if group is None else [str(group)])
    ]
    return pd.concat(tables, ignore_index=True)


@shared_parameters
def combinatorial_markers(adata: AnnData, *, selected: bool = True, key: str = "combinatorial_markers") -> pd.DataFrame:
    """Return the unions of groups from :func:`~scpotency.tl.combinatorial_markers`.

    Parameters
    ----------
    adata
        The object with markers.
    selected
        Only the markers that were picked, or else every gene that was scored.
    {key}

    Returns
    -------
    `gene`, `ess`, `ep`, `selected` and `groups`, the list of groups that the gene marks; best first.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.entropy_sorting_synthetic()
    >>> scp.tl.combinatorial_markers(adata, groupby="type", n_markers=5)
    >>> table = scp.get.combinatorial_markers(adata, selected=False)
    """
    names = np.asarray(stored(adata, key, made_by="tl.combinatorial_markers")["groups"])
    var = in_memory(adata.var)
    table = pd.DataFrame(
        {"gene": var.index, **{name: var[f"{key}_{name}"].array for name in ("ess", "ep", "selected")}}
    )
    table = table[table["selected"] if selected else table["ess"].notna()]
    table = table.assign(groups=[names[members].tolist() for members in np.asarray(adata.varm[key])[table.index]])
    return table.sort_values("ess", ascending=False, kind="stable", ignore_index=True)
