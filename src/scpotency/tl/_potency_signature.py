"""Derive a signed signature from a gene ranking."""

import numpy as np
import pandas as pd
from anndata import AnnData

from .._genes.signature import SIGNATURE_COLUMNS
from .._results.old import record
from .._results.writing import writable
from .._utils.checks import check_counts
from .._utils.docs import shared_parameters
from .._utils.log import logger, warn
from ._gene_ranking import stored_ranking

__all__ = ["potency_signature"]


@shared_parameters
def potency_signature(
    adata: AnnData,
    *,
    key: str = "rank_genes_potency",
    n_genes: int | None = None,
    key_added: str = "potency_signature",
    copy: bool = False,
) -> AnnData | None:
    """Take the genes that are significantly up with potency, and as many of the most significant down genes.

    Parameters
    ----------
    adata
        Holds the ranking. The expression matrix is not read.
    key
        The result of :func:`~scpotency.tl.rank_genes_potency`.
    n_genes
        Take at most this many up genes, the most significant first.
    {key_added}
    copy
        Write to a copy of `adata` and return it.

    Returns
    -------
    Writes `uns[key_added]`, whose table :func:`scpotency.get.potency_signature` returns. Without a significant up
    gene the signature is empty.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.signalling_entropy(adata)
    >>> scp.tl.rank_genes_potency(adata)
    >>> scp.tl.potency_signature(adata, n_genes=50)
    >>> len(scp.get.potency_signature(adata))
    100
    """
    check_counts(n_genes=n_genes)
    genes = stored_ranking(adata, key)["table"]
    # The statistic breaks ties between p-values too small to tell apart.
    genes = genes.iloc[np.lexsort((-genes["t"].abs(), genes["pvalue"]))]
    up = genes[genes["significant"] & (genes["t"] > 0)][:n_genes]
    down = genes[genes["t"] < 0][: len(up)]
    table = pd.concat([up.assign(sign=np.int8(1)), down.assign(sign=np.int8(-1))], ignore_index=True)
    if table.empty:
        warn(
            f"No gene is significantly up in {key!r}, so the signature is empty. "
            "Ranking with correction='fdr' or a larger alpha is less strict."
        )
    else:
        logger.info(
            "Signature: %d up and %d down genes (%d significant).", len(up), len(down), down["significant"].sum()
        )
    params = {"key": key, "n_up": len(up), "n_down": len(down)}
    adata = writable(adata, copy=copy)
    adata.uns[key_added] = record(params, table=None if table.empty else table[list(SIGNATURE_COLUMNS)])
    return adata if copy else None
