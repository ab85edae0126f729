"""SCENT's choice of genes."""

import numpy as np
from anndata import AnnData

from .._core.stats.random_matrix import correlation_spectrum, varying_columns
from .._matrix.chosen_genes import sample_cells, store_genes
from .._matrix.expression import read_expression
from .._matrix.options import MatrixOptions, TargetSum
from .._matrix.scale import ScaleName
from .._results.old import record
from .._results.writing import writable
from .._utils.docs import shared_parameters
from .._utils.log import logger, warn
from .._utils.seeds import Seed

__all__ = ["random_matrix_genes"]


@shared_parameters
def random_matrix_genes(
    adata: AnnData,
    *,
    top_fraction: float = 0.05,
    max_cells: int | None = 2000,
    layer: str | None = None,
    use_raw: bool | None = None,
    scale: ScaleName = "auto",
    pseudocount: float = 1,
    target_sum: TargetSum = 1e4,
    rng: Seed = 0,
    n_jobs: int | None = None,
    key_added: str = "random_matrix_genes",
    copy: bool = False,
) -> AnnData | None:
    """Choose the genes that carry the components which stand out from noise, as SCENT does.

    A component of the z-scored log expression is significant if its eigenvalue exceeds the Marchenko–Pastur edge,
    (1 + √(genes / cells))². If none does, the first is used.

    Parameters
    ----------
    adata
        Cells with expression, in memory or not.
    top_fraction
        Share of the genes to take from each component, by absolute loading.
    max_cells
        Fit on a random sample of this many cells. Time grows with its cube. `None` takes all.
    {matrix}
    {target_sum}
    rng
        Seed of the sample.
    {n_jobs}
    {key_added}
    {copy}

    Returns
    -------
    The copy if `copy=True`, otherwise `None`. Sets:

    `var[key_added]`
        Whether the gene was chosen.
    `uns[key_added]`
        `"genes"`, `"eigenvalues"`, `"edge"`, `"n_significant"` and `"params"`.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.pp.random_matrix_genes(adata)
    >>> chosen = adata.var_names[adata.var["random_matrix_genes"]]
    """
    if not 0 < top_fraction <= 1:
        raise ValueError(f"top_fraction is {top_fraction!r}. Give a share above 0 and up to 1, such as 0.05.")
    expression = read_expression(adata, MatrixOptions(layer, use_raw, scale, pseudocount, target_sum))
    logs = expression.log_matrix(
        np.arange(len(expression.var)), sample_cells(expression.n_cells, max_cells, rng), n_jobs=n_jobs
    )
    logs = logs[np.diff(logs.indptr) > 0]
    if logs.shape[0] < 3:
        raise ValueError(f"Only {logs.shape[0]} cells have counts. Choosing genes needs at least 3.")

    varying = varying_columns(logs)
    if len(varying) < 3:
        warn("The cells hardly differ in expression, so all expressed genes are chosen.")
        columns, eigenvalues, edge, n_significant = np.unique(logs.indices), np.zeros(1), np.nan, 0
    else:
        spectrum = correlation_spectrum(logs, varying)
        columns = spectrum.top_genes(top_fraction)
        eigenvalues, edge, n_significant = spectrum.eigenvalues, spectrum.edge, spectrum.n_significant
        if not n_significant:
            warn(
                "No component of the expression stands out from noise, so the genes are those of the first. "
                "Clusters found on them may be chance."
            )
    logger.info("Chose %s genes; significant components: %s.", len(columns), n_significant)
    result = record(
        {"top_fraction": top_fraction, "max_cells": max_cells, **expression.provenance},
        genes=np.array(expression.var.index[columns].astype(str), dtype=object),
        eigenvalues=eigenvalues,
        edge=edge,
        n_significant=n_significant,
        n_cells_fitted=logs.shape[0],
    )

    adata = writable(adata, copy=copy)
    store_genes(adata, expression, columns, key_added)
    adata.uns[key_added] = result
    return adata if copy else None
