"""The table of genes along potency or pseudotime."""

from collections.abc import Sequence

import pandas as pd
from anndata import AnnData

from .._cells import Trends
from .._genes import GeneOptions
from .._matrix import MatrixOptions, ScaleName, TargetSum


def gene_trends(
    adata: AnnData,
    genes: str | Sequence[str],
    *,
    score: str | None = None,
    groupby: str | None = None,
    fates: str | None = None,
    bandwidth: float = 0.08,
    layer: str | None = None,
    use_raw: bool | None = None,
    scale: ScaleName = "auto",
    pseudocount: float = 1,
    target_sum: TargetSum = 1e4,
    gene_symbols: str | None = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Return the curves that :func:`scpotency.pl.gene_trends` draws.

    Parameters
    ----------
    {any_genes}
    {trends}
    {matrix}
    {target_sum}
    {n_jobs}

    Returns
    -------
    For each `gene`, `group` and `position`, the `mean` of log2(x + 1) and its 95% interval from `ci_low` to
    `ci_high`. They are NaN where the group has too few cells.

    {examples_on_intestine}
    >>> scp.tl.potency(adata)
    >>> trend = scp.get.gene_trends(adata, "Alpi").dropna()
    >>> bool(trend["mean"].iloc[0] > trend["mean"].iloc[-1])
    True
    """
    options = (
        MatrixOptions(layer, use_raw, scale, pseudocount, target_sum),
        GeneOptions.of(adata, "auto", gene_symbols, None),
    )
    trends = Trends.read(adata, genes, score, groupby, fates, options, n_jobs)
    return trends.table(bandwidth)
