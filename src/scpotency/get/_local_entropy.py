"""The table of local entropies."""

import numpy as np
import pandas as pd
from anndata import AnnData

from .._results import kind_of, stored
from .._utils import loaded


def local_entropy(adata: AnnData, *, key: str = "local_entropy") -> pd.DataFrame:
    """Return the local entropies with their labels.

    {parameters_holder_and_key}

    Returns
    -------
    Cells × genes, the genes by their names in `var`.

    {examples_on_intestine}
    >>> scp.tl.local_entropy(adata, ["Myc", "Ctnnb1", "Apoa1"])
    >>> scp.get.local_entropy(adata).shape
    (668, 3)
    """
    is_joined = key in adata.obsm and kind_of(adata, key) is None
    record = loaded(adata.uns.get(key, {})) if is_joined else stored(adata, key, "local_entropy")
    if "table" not in record:
        raise KeyError(
            f"adata.obsm[{key!r}] has lost the names of its genes, which anndata.concat drops with adata.uns. "
            "Run scp.tl.local_entropy again or, if all parts have the same genes, join with uns_merge='same'."
        )
    genes = record["table"]["gene"]
    return pd.DataFrame(np.array(adata.obsm[key]), index=adata.obs_names, columns=pd.Index(genes), copy=False)
