"""The table of enriched gene sets."""

import pandas as pd
from anndata import AnnData

from .._results import stored


def enrichment(adata: AnnData, *, key: str = "enrichment") -> pd.DataFrame:
    """Return the gene sets, the most significant first.

    {parameters_holder_and_key}

    Returns
    -------
    A row per set: `gene_set`, `size` (its tested genes), `pvalue`, `pvalue_adj` (Benjamini–Hochberg) and
    `pvalue_genes`, the papers' test, which takes genes to be independent. Fisher's test adds `overlap`, `expected`,
    `odds_ratio` and the overlapping `genes`; the rank test adds `score`, `normalised_score` and the `genes` up to the
    running sum's peak. No rows if no set was large enough.

    {examples_on_intestine}
    >>> scp.tl.potency(adata)
    >>> scp.tl.rank_genes_potency(adata)
    >>> scp.tl.enrichment(adata)
    >>> enriched = scp.get.enrichment(adata).query("pvalue_adj < 0.05")
    """
    empty = pd.DataFrame(columns=["gene_set", "size", "pvalue", "pvalue_genes", "pvalue_adj", "genes"])
    return stored(adata, key, "enrichment").get("table", empty).reset_index(drop=True)
