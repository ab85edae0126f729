"""SCENT's choice of genes."""

from typing import Any

import numpy as np
from anndata import AnnData

from .._core.stats.random_matrix import correlation_spectrum, varying_columns
from .._genes import GeneOptions, on_shared_genes
from .._matrix import (
    Expression,
    MatrixOptions,
    ScaleName,
    TargetSum,
    gene_columns,
    gene_mask,
    read_expression,
    sample_cells,
)
from .._results import store
from .._utils import Seed, check_between, logger, warn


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
    """Choose the genes of the principal components that stand out from noise, as SCENT does.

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

    {returns_and_sets}

    `var[key_added]`
        Whether the gene was chosen.
    `uns[key_added]`
        `"genes"`, `"eigenvalues"`, `"edge"`, `"n_significant"` and `"params"`.

    {examples_on_intestine}
    >>> scp.pp.random_matrix_genes(adata)
    >>> chosen = adata.var_names[adata.var["random_matrix_genes"]]
    """
    check_between("top_fraction", top_fraction, 0, 1, allow_high=True)
    matrix_options = MatrixOptions(layer, use_raw, scale, pseudocount, target_sum)
    expression, _ = on_shared_genes(adata, read_expression(adata, matrix_options), GeneOptions(), n_jobs)
    sample = sample_cells(expression.n_cells, max_cells, rng)
    logs = expression.log_matrix(np.arange(len(expression.var)), sample, n_jobs=n_jobs)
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
                "No principal component stands out from noise, so the genes are taken from the first one. "
                "Clusters found on them may be chance."
            )
    logger.info(f"Chose {len(columns):,} genes. Principal components that stand out from noise: {n_significant}.")
    params = {"top_fraction": top_fraction, "max_cells": max_cells, **expression.provenance}
    results = {
        "genes": np.array(expression.var.index[columns].astype(str), dtype=object),
        "eigenvalues": eigenvalues,
        "edge": edge,
        "n_significant": n_significant,
        "n_cells_fitted": logs.shape[0],
    }
    var = {key_added: gene_mask(adata, expression, columns)}
    return store(adata, key_added, "random_matrix_genes", params, results, var=var, copy=copy)


def choose_genes(
    adata: AnnData, mask_var: str | np.ndarray | None, matrix_options: MatrixOptions, rng: Seed, n_jobs: int | None
) -> tuple[Expression, np.ndarray, dict[str, Any]]:
    """Return the expression, the columns of `mask_var`, and the parameters to store with a result.

    The default genes are chosen first if they have not been.
    """
    if mask_var is None:
        mask_var = "random_matrix_genes"
        if mask_var not in adata.var.columns:
            target_sum = matrix_options.target_sum
            random_matrix_genes(adata, **matrix_options.arguments, target_sum=target_sum, rng=rng, n_jobs=n_jobs)
    expression, _ = on_shared_genes(adata, read_expression(adata, matrix_options), GeneOptions(), n_jobs)
    columns = gene_columns(adata, expression, mask_var)
    name = mask_var if isinstance(mask_var, str) else None
    return expression, columns, {"mask_var": name, **expression.provenance}
