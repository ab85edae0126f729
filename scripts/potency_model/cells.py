"""Score cells through `tl.potency`, with a model other than the embedded one."""

from unittest import mock

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

import scpotency as scp
from scpotency._core.scores.draw import mean_weights
from scpotency._core.scores.potency import Model


def score_cells(model: Model, values: sparse.csr_array, *, smoothed: bool = False) -> pd.DataFrame:
    """Return `potency`, `se`, `smoothed` and `molecules` for cells × model genes."""
    values = sparse.csr_array(values, dtype=np.float32)
    adata = AnnData(values, var=pd.DataFrame(index=model.entrez.astype(str)))
    with mock.patch("scpotency._potency.on_model.potency_model", return_value=model):
        scp.tl.potency(adata, n_steps=int(smoothed), scale="linear", organism="human")
    table = adata.obs.rename(columns={"potency_se": "se", "potency_smoothed": "smoothed"}).reset_index(drop=True)
    *_, molecules = mean_weights(values.indptr, values.indices, values.data, model.weights)
    return table[["potency", "se", "smoothed"]].assign(molecules=molecules)
