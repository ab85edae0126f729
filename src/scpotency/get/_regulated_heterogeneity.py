"""The table of each group's bulk against its cells."""

import pandas as pd
from anndata import AnnData

from .._results import stored


def regulated_heterogeneity(adata: AnnData, *, key: str = "regulated_heterogeneity") -> pd.DataFrame:
    """Return the results of :func:`scpotency.tl.regulated_heterogeneity`.

    {parameters_holder_and_key}

    Returns
    -------
    A row per group: `group`, `n_cells`, the signalling entropy of its cells (`cell_mean`, `cell_sd`) and of its bulk
    (`bulk_entropy`, and `bulk_sd` between draws or replicates), `z` and the one-sided `pvalue`. Fisher's combination
    of the p-values is in the table's `attrs["combined_pvalue"]`.

    {examples_on_intestine}
    >>> scp.tl.regulated_heterogeneity(adata, groupby="label")
    >>> len(scp.get.regulated_heterogeneity(adata))
    7
    """
    result = stored(adata, key, "regulated_heterogeneity")
    table = result["table"].reset_index(drop=True)
    table.attrs["combined_pvalue"] = float(result["combined_pvalue"])
    return table
