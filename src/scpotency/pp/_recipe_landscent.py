"""The cell and gene filter of the LandSCENT paper."""

from functools import partial

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.blocks.block import ExpressionBlock
from .._genes import MITOCHONDRIAL, GeneOptions, Orthologs, family_columns
from .._matrix import MatrixOptions, ScaleName, is_gene, read_expression
from .._results import check_key, store
from .._utils import check_between, in_memory, logger, warn


def recipe_landscent(
    adata: AnnData,
    *,
    min_genes: int = 1000,
    max_mito: float = 0.05,
    layer: str | None = None,
    use_raw: bool | None = None,
    scale: ScaleName = "auto",
    pseudocount: float = 1,
    organism: str = "auto",
    gene_symbols: str | None = None,
    orthologs: Orthologs | None = None,
    n_jobs: int | None = None,
    key_added: str = "recipe_landscent",
    copy: bool = False,
) -> AnnData | None:
    """Keep the cells that the LandSCENT paper would, and drop the mitochondrial genes.

    The values stay as they are, since every score normalises for itself. As in scanpy, `raw` keeps all its genes.

    Parameters
    ----------
    adata
        Cells with expression. A backed object needs `copy=True`, which loads the cells that pass.
    min_genes
        Keep cells that express at least this many genes.
    max_mito
        Keep cells with less than this share of mitochondrial reads. The paper has 0.3 for its Fluidigm data.
    {matrix}
    {genes}
    {n_jobs}
    key_added
        Name of the record.
    {copy}

    Returns
    -------
    The filtered copy if `copy=True`, otherwise `None`. Sets `uns[key_added]`, whose `"table"` has the `n_genes`,
    `mito_fraction` and `kept` of every cell before the filter.

    {examples_on_intestine}
    >>> scp.pp.recipe_landscent(adata, max_mito=0.3)
    >>> adata.n_obs < 668
    True
    """
    check_between("max_mito", max_mito, 0, 1, allow_high=True)
    check_key(adata, key_added, "recipe_landscent")
    matrix_options = MatrixOptions(layer, use_raw, scale, pseudocount, target_sum=1)
    expression = read_expression(adata, matrix_options)
    if not copy and (adata.isbacked or not isinstance(adata.obs, pd.DataFrame)):
        raise ValueError("An object on disk cannot lose cells in place. Pass copy=True.")
    gene_options = GeneOptions.of(adata, organism, gene_symbols, orthologs)
    mito = _is_mitochondrial(gene_options, expression.var)
    n_genes, shares = np.hstack(list(expression.map(partial(_measure, mito), n_jobs=n_jobs, description="Filtering")))
    kept = (n_genes >= min_genes) & (shares < max_mito)
    if not kept.any():
        raise ValueError(
            f"No cell would be left: {(n_genes >= min_genes).sum():,} of {len(kept):,} have {min_genes:,} genes "
            f"(median {np.median(n_genes):,.0f}), and {(shares < max_mito).sum():,} have a mitochondrial share under "
            f"{max_mito:g} (median {np.median(shares):.2g}). Lower min_genes or raise max_mito."
        )
    if not mito.any():
        warn("The data has no mitochondrial genes, so cells are filtered by min_genes alone.")
    is_own_var = expression.var.index.equals(adata.var_names)
    dropped = mito if is_own_var else _is_mitochondrial(gene_options, in_memory(adata.var))
    logger.info(f"Kept {kept.sum():,} of {len(kept):,} cells, and dropped {dropped.sum()} mitochondrial genes.")
    params = {"min_genes": min_genes, "max_mito": max_mito, **expression.provenance, "target_sum": None}
    table = {"cell": list(adata.obs_names), "n_genes": n_genes.astype(int), "mito_fraction": shares, "kept": kept}
    results = {"table": pd.DataFrame(table), "n_genes_dropped": int(dropped.sum())}

    if copy:
        adata = adata[kept, ~dropped].to_memory(copy=True) if adata.isbacked else adata[kept, ~dropped].copy()
    else:  # What scanpy's own filters call: anndata has no public way to subset in place.
        adata._inplace_subset_obs(kept)
        adata._inplace_subset_var(~dropped)
    store(adata, key_added, "recipe_landscent", params, results)
    return adata if copy else None


def _is_mitochondrial(options: GeneOptions, var: pd.DataFrame) -> np.ndarray:
    return family_columns(var, MITOCHONDRIAL, options) & is_gene(var)


def _measure(mito: np.ndarray, block: ExpressionBlock) -> np.ndarray:
    return np.array([np.diff(block.indptr), block.to_csr() @ mito.astype(np.float64)])
