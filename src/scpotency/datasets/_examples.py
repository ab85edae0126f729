"""Example data sets."""

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from ._packing import embedded


def intestine() -> AnnData:
    """Load 668 mouse enterocytes, from the crypt to the tip of the villus (Moor et al. 2018).

    The data are embedded. They were picked because the method works well on them, so they show its use
    and are no evidence of its accuracy.

    Returns
    -------
    UMI counts of 13,312 genes in `X`, the study's t-SNE in `obsm["X_tsne"]`, and its zones in `obs["label"]`,
    ordered from `"Crypt"` (progenitors) through `"V1"` to `"V6"` (the tip).

    Examples
    --------
    >>> import scpotency as scp
    >>> scp.datasets.intestine().shape
    (668, 13312)
    """
    pack = embedded("intestine")
    cells, genes, zones = pack.lines("cells"), pack.lines("genes"), pack.lines("zones")
    counts = sparse.csr_matrix((pack.integers("counts").astype(np.float32), *pack.pattern()), (len(cells), len(genes)))
    return AnnData(
        counts,
        obs=pd.DataFrame({"label": pd.Categorical(zones, sorted(set(zones)), ordered=True)}, index=cells),
        var=pd.DataFrame(index=genes),
        obsm={"X_tsne": np.loadtxt(pack.lines("tsne"), dtype=np.float32)},
    )
