"""Fit each gene's on/off threshold to the corrected states."""

import numpy as np
from anndata import AnnData

from .._core.sorting.columns import best_thresholds
from .._results.writing import writable
from .._sorting.corrections import ffaves_source, sparse_layer
from .._sorting.reading import count_nonzero, read_columns
from .._utils.docs import shared_parameters
from .._utils.lazy import in_memory

__all__ = ["ffaves_thresholds"]


@shared_parameters
def ffaves_thresholds(
    adata: AnnData,
    *,
    layer: str | None = None,
    ffaves_key: str = "ffaves",
    key_added: str = "ffaves_threshold",
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Find the threshold of each corrected gene that agrees best with :func:`~scpotency.pp.ffaves`.

    Parameters
    ----------
    adata
        The object that FFAVES ran on, in memory.
    layer
        The values; by default the matrix that FFAVES read.
    ffaves_key
        The `key_added` of FFAVES.
    key_added
        Name and prefix of the results.
    {n_jobs}
    {copy}

    Returns
    -------
    Sets the following, in a copy if `copy=True`.

    `var["ffaves_threshold"]`
        The smallest observed v for which "on if at least v" disagrees in fewest cells. NaN without corrections.
    `var["ffaves_threshold_cutoff"]`
        The same as a value that on lies *above*, with the old one for other genes, to pass as `threshold=`. Zeros
        stay off.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.entropy_sorting_synthetic()
    >>> scp.pp.ffaves(adata, threshold="threshold")
    >>> scp.pp.ffaves_thresholds(adata)
    >>> scp.pp.ffaves(adata, threshold="ffaves_threshold_cutoff")
    """
    source = ffaves_source(adata, ffaves_key, layer, needed_by="pp.ffaves_thresholds")
    genes = np.unique(sparse_layer(adata, f"{ffaves_key}_corrections").indices)
    n_nonzero = count_nonzero(source, needed_by="pp.ffaves_thresholds", n_jobs=n_jobs)
    values = read_columns(source, genes, n_nonzero, n_jobs=n_jobs)
    thresholds = np.full(adata.n_vars, np.nan)
    thresholds[genes] = best_thresholds(values, sparse_layer(adata, ffaves_key)[:, genes].tocsc())
    cutoffs = in_memory(adata.var)[f"{ffaves_key}_cutoff"].to_numpy(copy=True)
    cutoffs[genes] = np.nextafter(thresholds[genes].astype(values.dtype), 0)

    adata = writable(adata, copy=copy)
    adata.var[key_added] = thresholds
    adata.var[f"{key_added}_cutoff"] = cutoffs
    return adata if copy else None
