"""The table of local entropies."""

import numpy as np
import pandas as pd
from anndata import AnnData

from .._results import stored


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
    genes = stored(adata, key, "local_entropy")["table"]["gene"]
    return pd.DataFrame(np.array(adata.obsm[key]), index=adata.obs_names, columns=pd.Index(genes), copy=False)
