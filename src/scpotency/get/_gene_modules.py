"""The table of gene modules."""

import numpy as np
import pandas as pd
from anndata import AnnData

from .._results import stored
from .._utils import in_memory


def gene_modules(adata: AnnData, *, key: str = "gene_module") -> pd.DataFrame:
    """Return the genes that :func:`~scpotency.tl.gene_modules` embedded.

    {parameters_holder_and_key}

    Returns
    -------
    `gene`, `module` (missing for a gene in none), `umap1` and `umap2`.

    {examples_on_synthetic}
    >>> scp.tl.gene_modules(adata, mask_var="structured")  # doctest: +SKIP
    >>> table = scp.get.gene_modules(adata)  # doctest: +SKIP
    """
    stored(adata, key, "gene_modules")
    first, second = np.asarray(adata.varm[f"{key}_umap"]).T
    columns = {"gene": adata.var_names, "module": in_memory(adata.var)[key].array, "umap1": first, "umap2": second}
    return pd.DataFrame(columns).dropna(subset="umap1").sort_values("module", kind="stable", ignore_index=True)
