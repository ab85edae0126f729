"""Tables about genes and gene sets."""

import numpy as np
import pandas as pd
from anndata import AnnData

from .._results.old import stored
from .._utils.docs import shared_parameters

__all__ = ["enrichment", "local_entropy", "rank_genes_entropy", "rank_genes_potency"]


@shared_parameters
def rank_genes_potency(adata: AnnData, *, key: str = "rank_genes_potency") -> pd.DataFrame:
    """Return the genes, from the most positively to the most negatively associated with potency.

    Parameters
    ----------
    adata
        Holds the result of :func:`scpotency.tl.rank_genes_potency`.
    {key}

    Returns
    -------
    A row per gene: `gene` (its name in `var`), `symbol`, `entrez` (human; -1 if unknown), `mean_expression` (of
    log2(v + 1), in the cells fitted), `n_expressing`, `coefficient`, `t`, `pvalue`, `pvalue_adj`, `significant` and
    `transcription_factor`. Genes that were not tested come last, with NaN.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.signalling_entropy(adata)
    >>> scp.tl.rank_genes_potency(adata)
    >>> factors = scp.get.rank_genes_potency(adata).query("significant and transcription_factor")
    """
    return stored(adata, key, made_by="tl.rank_genes_potency")["table"].reset_index(drop=True)


@shared_parameters
def rank_genes_entropy(adata: AnnData, *, key: str = "rank_genes_entropy") -> pd.DataFrame:
    """Return the genes, from the clearest gain of local entropy to the clearest loss.

    Parameters
    ----------
    adata
        Holds the result of :func:`scpotency.tl.rank_genes_entropy`.
    {key}

    Returns
    -------
    A row per gene: `gene` (its name in `var`), `symbol`, `entrez` (human), `degree`, `mean_group`, `mean_reference`,
    `difference`, `t`, `pvalue`, `pvalue_adj`, `significant` and `transcription_factor`.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.rank_genes_entropy(adata, "label", group="Crypt")
    >>> hubs = scp.get.rank_genes_entropy(adata).query("significant and degree > 100")
    """
    return stored(adata, key, made_by="tl.rank_genes_entropy")["table"].reset_index(drop=True)


@shared_parameters
def local_entropy(adata: AnnData, *, key: str = "local_entropy") -> pd.DataFrame:
    """Return the local entropies with their labels.

    Parameters
    ----------
    adata
        Holds the result of :func:`scpotency.tl.local_entropy`.
    {key}

    Returns
    -------
    Cells × genes, the genes by their names in `var`.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.local_entropy(adata, ["Myc", "Ctnnb1", "Apoa1"])
    >>> scp.get.local_entropy(adata).shape
    (668, 3)
    """
    genes = stored(adata, key, made_by="tl.local_entropy")["table"]["gene"]
    return pd.DataFrame(np.array(adata.obsm[key]), index=adata.obs_names, columns=pd.Index(genes), copy=False)


@shared_parameters
def enrichment(adata: AnnData, *, key: str = "enrichment") -> pd.DataFrame:
    """Return the gene sets, the most significant first.

    Parameters
    ----------
    adata
        Holds the result of :func:`scpotency.tl.enrichment`.
    {key}

    Returns
    -------
    A row per set: `gene_set`, `size` (its tested genes), `pvalue` and `pvalue_adj` (Benjamini–Hochberg). Fisher's
    test adds `overlap`, `expected`, `odds_ratio` and the overlapping `genes`; the rank test adds `score`,
    `normalised_score` and the `genes` up to the running sum's peak. No rows if no set was large enough.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.signalling_entropy(adata)
    >>> scp.tl.rank_genes_potency(adata)
    >>> scp.tl.enrichment(adata)
    >>> enriched = scp.get.enrichment(adata).query("pvalue_adj < 0.05")
    """
    empty = pd.DataFrame(columns=["gene_set", "size", "pvalue", "pvalue_adj", "genes"])
    return stored(adata, key, made_by="tl.enrichment").get("table", empty).reset_index(drop=True)
