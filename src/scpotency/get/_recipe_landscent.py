"""The table of LandSCENT's filter."""

import pandas as pd
from anndata import AnnData

from .._results import stored


def recipe_landscent(adata: AnnData, *, key: str = "recipe_landscent") -> pd.DataFrame:
    """Return what :func:`scpotency.pp.recipe_landscent` measured.

    {parameters_holder_and_key}

    Returns
    -------
    A row per cell before the filter: `cell`, `n_genes`, `mito_fraction`, `kept`.

    {examples_on_intestine}
    >>> scp.pp.recipe_landscent(adata, max_mito=0.3)
    >>> len(scp.get.recipe_landscent(adata))
    668
    """
    return stored(adata, key, "recipe_landscent")["table"].reset_index(drop=True)
