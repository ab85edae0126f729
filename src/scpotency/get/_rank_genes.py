"""Tables of ranked genes."""

import pandas as pd
from anndata import AnnData

from .._results import stored


def rank_genes_potency(adata: AnnData, *, key: str = "rank_genes_potency") -> pd.DataFrame:
    """Return the genes, from the most positively to the most negatively associated with potency.

    {parameters_holder_and_key}

    Returns
    -------
    A row per gene, and per label of `within`: `gene` (its name in `var`), `symbol`, `entrez` (human; -1 if unknown),
    `mean_expression` (of log2(x + 1), in the cells fitted), `n_expressing`, `n_samples` (if samples are the
    replicates), `coefficient`, `relative_effect` (the coefficient divided by 1 + `mean_expression`),
    `coefficient_per_sd` (per standard deviation of the score), `t`, `pvalue`, `pvalue_adj`, `significant` and
    `transcription_factor`. Significant genes are at the top and bottom, sorted by `relative_effect`, and the others
    lie between them, sorted by `t`. After `calibrate=False` all are sorted by `t`. Untested genes come last, with NaN.

    {examples_on_intestine}
    >>> scp.tl.potency(adata)
    >>> scp.tl.rank_genes_potency(adata)
    >>> factors = scp.get.rank_genes_potency(adata).query("significant and transcription_factor")
    """
    return stored(adata, key, "rank_genes_potency")["table"].reset_index(drop=True)


def rank_genes_entropy(adata: AnnData, *, key: str = "rank_genes_entropy") -> pd.DataFrame:
    """Return the genes, from the clearest gain of local entropy to the clearest loss.

    {parameters_holder_and_key}

    Returns
    -------
    A row per gene, and per label of `within`: `gene` (its name in `var`), `symbol`, `entrez` (human), `degree`,
    `samples_group` and `samples_reference` (if samples are the replicates), `mean_group`, `mean_reference`,
    `difference`, `t`, `pvalue`, `pvalue_adj`, `significant` and `transcription_factor`.

    {examples_on_intestine}
    >>> scp.tl.rank_genes_entropy(adata, "label", group="Crypt")
    >>> hubs = scp.get.rank_genes_entropy(adata).query("significant and degree > 100")
    """
    return stored(adata, key, "rank_genes_entropy")["table"].reset_index(drop=True)
